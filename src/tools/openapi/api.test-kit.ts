import type { IncomingMessage, RequestListener } from "node:http";
import { join } from "node:path";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { JsonObject, Tool } from "../../core/index.ts";
import { call } from "../builtin/call.test-kit.ts";
import { type Loopback, serveOnLoopback } from "../builtin/loopback.test-kit.ts";
import type { WrappedResult } from "../tool.ts";
import { type OpenapiOptions, openapiTools } from "./index.ts";

/** ReadMe's example documents. */
export const EXAMPLES = join(import.meta.dirname, "../../../node_modules/@readme/oas-examples");

type Seen = Pick<IncomingMessage, "method" | "url" | "headers"> & { readonly body: Buffer };
type Recording = Loopback & { readonly seen: readonly Seen[] };

interface Api extends Recording {
  readonly tools: Tool[];
  named(name: string): Tool;
  run(name: string, input?: JsonObject): Promise<WrappedResult>;
  sent(name: string, input?: JsonObject): Promise<Seen | undefined>;
}

export async function recording(answer: RequestListener = (_request, response) => response.end()): Promise<Recording> {
  const seen: Seen[] = [];
  const server = await serveOnLoopback(async (request, response) => {
    const { method, url, headers } = request;
    seen.push({ method, url, headers, body: await buffer(request) });
    answer(request, response);
  });
  onTestFinished(server.close);
  return { ...server, seen };
}

/** The tools of an example's name, or of a document, pointed at a server that records what it gets. */
export async function api(spec: string | object, options?: OpenapiOptions, answer?: RequestListener): Promise<Api> {
  const server = await recording(answer);
  const document = typeof spec === "string" ? join(EXAMPLES, spec) : { openapi: "3.0.3", ...spec };
  const tools = await openapiTools(document, { baseURL: `${server.url}/v1`, ...options });
  const named: Api["named"] = (name) => tools.find(({ spec }) => spec.name === name) as Tool;
  const run: Api["run"] = (name, input = {}) => call(named(name), input);
  return { ...server, tools, named, run, sent: (name, input) => run(name, input).then(() => server.seen.at(-1)) };
}
