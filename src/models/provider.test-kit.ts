import { createServer, type IncomingHttpHeaders, type Server } from "node:http";
import type { AddressInfo } from "node:net";
import { setImmediate } from "node:timers/promises";
import { onTestFinished } from "vitest";
import type { Json, JsonObject, Message, Model, ModelReply, ModelRequest, RunEvent, Tool } from "../core/index.ts";
import { Agent, type AgentOptions, type RunResult, tool } from "../index.ts";
import { type ModelSettings, resolveModel } from "./resolve.ts";

export const KEY = "sk-test-0123456789";
export const signal = new AbortController().signal;

export interface Response {
  readonly status?: number;
  readonly headers?: Readonly<Record<string, string>>;
  /** Each is read by the client before the next is written. */
  readonly pieces?: readonly (string | Uint8Array)[];
  /** In place of a clean end: silence, a reset socket, or comments or single letters for ever. */
  readonly ending?: "hang" | "reset" | "keep-alives" | "dribble";
}

export type Reply = string | Response;
/** Replies in order, of which the last repeats; or a function of the request. */
export type Script = readonly Reply[] | ((body: JsonObject, path: string) => Reply);

export interface FakeProvider {
  readonly baseURL: string;
  readonly model: Model;
  readonly bodies: JsonObject[];
  readonly requests: { readonly path: string; readonly headers: IncomingHttpHeaders; readonly at: number }[];
}

let served = 0;

/** Listens on loopback until the test ends, and returns the port. */
export async function listen(server: Server): Promise<number> {
  await new Promise<void>((done) => server.listen(0, "127.0.0.1", done));
  onTestFinished(() => server.close().closeAllConnections());
  return (server.address() as AddressInfo).port;
}

/** A loopback server, and the model `spec` pointed at it. */
export async function serve(script: Script, spec = "m", settings: ModelSettings = {}): Promise<FakeProvider> {
  const bodies: JsonObject[] = [];
  const requests: FakeProvider["requests"] = [];
  // Lessons and rate limits are remembered by address, and a port may come round again.
  const prefix = `/${++served}`;
  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()).toString() || "{}");
    const path = request.url?.slice(prefix.length) ?? "";
    const reply = typeof script === "function" ? script(body, path) : (script[bodies.length] ?? script.at(-1) ?? "");
    bodies.push(body);
    requests.push({ path, headers: request.headers, at: Date.now() });
    const {
      status = 200,
      headers,
      pieces = [],
      ending,
    }: Response = typeof reply === "string" ? { pieces: [reply] } : reply;
    response.writeHead(status, headers);
    for (const piece of pieces) await new Promise((done) => response.write(piece, done)).then(() => setImmediate());
    if (ending === "keep-alives" || ending === "dribble") {
      const timer = setInterval(() => response.write(ending === "dribble" ? "x" : ": keep-alive\n\n"), 5);
      response.on("close", () => clearInterval(timer));
    } else if (ending === "reset") response.destroy();
    else if (!ending) response.end();
  });
  const baseURL = `http://127.0.0.1:${await listen(server)}${prefix}/v1`;
  return { baseURL, bodies, requests, model: resolveModel(spec, { baseURL, apiKey: KEY, ...settings }, {}) };
}

export function events(...chunks: readonly unknown[]): string {
  return chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join("");
}

export function delta(fields: object, reason: string | null = null): object {
  return { choices: [{ index: 0, delta: fields, finish_reason: reason }] };
}

export const STOP = delta({}, "stop");

export function callDelta(index: number | undefined, id: Json, name: Json, input: Json | undefined, more = {}): object {
  return delta({ tool_calls: [{ index, id, function: { name, arguments: input }, ...more }] });
}

export function says(content: string, usage?: object): string {
  return events(delta({ content }), STOP, { choices: [], usage });
}

/** One whole call to `find_train`. */
export function calls(to: string, id = "call_t"): string {
  return events(callDelta(0, id, "find_train", JSON.stringify({ to })), delta({}, "tool_calls"));
}

export function fails(status: number, body: unknown, headers?: Response["headers"]): Response {
  return { status, headers, pieces: [JSON.stringify(body)] };
}

export function refuses(status: number, message: string, more = {}, headers?: Response["headers"]): Response {
  return fails(status, { error: { message, ...more } }, headers);
}

export const TRAIN = {
  name: "find_train",
  description: "The next train to a city, with its platform and its free seats. ".repeat(4),
  inputSchema: { type: "object", properties: { to: { type: "string" }, seats: { type: "integer" } } },
} as const;
export const TASK: Message = { role: "user", parts: [{ type: "text", text: "下一班车几点？" }], seq: 1 };

/** One request, with no loop around it. */
export function ask(model: Model, request: Partial<ModelRequest> = {}): Promise<ModelReply> {
  return model.stream(
    { instructions: "Help.", messages: [TASK], tools: [TRAIN], ...request },
    { signal, onDelta() {} },
  );
}

export type Outcome = RunResult & {
  /** The arguments of each call that really ran. */
  readonly ran: unknown[];
  readonly seen: RunEvent[];
  readonly repairs: string[];
  /** The text that a reader of the stream is left with. */
  readonly shown: string;
};

/** A tool that only a finished reply can start, so that `ran` never holds an early start that was thrown away. */
export function trainTool(ran: unknown[], name: string = TRAIN.name): Tool {
  const run = (input: unknown): string => `G${ran.push(input)} 08:15`;
  const { description, inputSchema: input } = TRAIN;
  return tool({ name, description, input, effect: "write", approval: "never", trusted: true, run });
}

/** A whole run on these models, with `find_train` under the given name. */
export async function run(
  model: AgentOptions["model"],
  { toolName, ...options }: AgentOptions & { readonly toolName?: string } = {},
): Promise<Outcome> {
  const ran: unknown[] = [];
  const seen: RunEvent[] = [];
  let shown = "";
  const onEvent = (event: RunEvent): void => {
    seen.push(event);
    if (event.type === "text.streamed") shown += event.text;
    if (event.type === "stream.reset") shown = "";
  };
  const agent = new Agent({ model, instructions: "Help.", tools: [trainTool(ran, toolName)], ...options });
  const result = await agent.run("下一班车几点？", { onEvent });
  return { ...result, ran, seen, shown, repairs: result.steps.flatMap((step) => step.repairs.map(({ code }) => code)) };
}
