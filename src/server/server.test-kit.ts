import { once } from "node:events";
import { createServer, type RequestListener } from "node:http";
import type { AddressInfo } from "node:net";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { onTestFinished } from "vitest";
import { type AgentOptions, type ModelRequest, memoryStore } from "../index.ts";
import { scripted } from "../runtime/agent.test-kit.ts";
import type { Script } from "../testing/index.ts";
import { type ServeOptions, serve } from "./index.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests read replies as raw JSON
export type Raw = any;

export const KEYS = { ann: "ann-key-0123456789", bob: "bob-key-0123456789", ops: "ops-key-0123456789" };

export const auth: ServeOptions["auth"] = {
  keys: [
    { key: KEYS.ann, userId: "ann", role: "user" },
    { key: KEYS.bob, userId: "bob", role: "user" },
    { key: KEYS.ops, userId: "ops", role: "operator" },
  ],
};

export interface Reply {
  readonly status: number;
  readonly headers: Headers;
  readonly body: Raw;
}

type HeaderMap = Record<string, string>;

export class Client {
  readonly url: string;
  readonly #headers: HeaderMap;

  constructor(url: string, token?: string) {
    this.url = url;
    this.#headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  request(method: string, path: string, body?: unknown, headers?: HeaderMap): Promise<Response> {
    const all = { "content-type": "application/json", ...this.#headers, ...headers };
    return fetch(this.url + path, { method, body: JSON.stringify(body), headers: all });
  }

  async json(method: string, path: string, body?: unknown, headers?: HeaderMap): Promise<Reply> {
    const response = await this.request(method, path, body, { accept: "application/json", ...headers });
    const text = await response.text();
    return { status: response.status, headers: response.headers, body: text && JSON.parse(text) };
  }

  get(path: string): Promise<Reply> {
    return this.json("GET", path);
  }

  post(path: string, body?: unknown, headers?: HeaderMap): Promise<Reply> {
    return this.json("POST", path, body, headers);
  }

  /** Starts a run without waiting for it, and gives its id. */
  async begin(input: string, more?: object): Promise<string> {
    return (await this.post("/chat", { input, ...more }, { prefer: "respond-async" })).body.runId;
  }

  async watch(runId: string, after?: number): Promise<Stream> {
    const headers = { accept: "text/event-stream", ...(after && { "last-event-id": String(after) }) };
    return new Stream(await this.request("GET", `/runs/${runId}/events`, undefined, headers as HeaderMap));
  }
}

export class Stream {
  readonly events: Raw[] = [];
  readonly ids: number[] = [];
  readonly #reader: ReadableStreamDefaultReader<{ id?: string; data: string }> | undefined;

  constructor({ body }: Response) {
    this.#reader = body?.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  }

  /** Reads up to the next event of this type, or to the end, and gives all events so far. */
  async until(type?: string): Promise<Raw[]> {
    for (let read = await this.#reader?.read(); read?.value; read = await this.#reader?.read()) {
      if (read.value.id) this.ids.push(Number(read.value.id));
      this.events.push(JSON.parse(read.value.data));
      if (this.events.at(-1).type === type) break;
    }
    return this.events;
  }

  async hangUp(): Promise<void> {
    await this.#reader?.cancel();
  }
}

/** A scripted agent on a loopback port, closed when the test ends. */
export async function served(
  script: Script<ModelRequest>,
  agentOptions: AgentOptions<Raw> = {},
  options: ServeOptions = {},
) {
  const { agent, model } = scripted(script, { store: memoryStore(), ...agentOptions });
  const { url, close } = await serve(agent, { port: 0, log: false, drainSeconds: 0, ...options });
  onTestFinished(close);
  const [ann, bob, ops] = [new Client(url, KEYS.ann), new Client(url, KEYS.bob), new Client(url, KEYS.ops)];
  return { agent, model, url, close, api: new Client(url), ann, bob, ops };
}

/** A plain server on loopback for one test. Gives its URL. */
export async function listening(listener: RequestListener): Promise<string> {
  const server = createServer(listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** The text that a page would show for the deltas among these events. */
export function shownText(events: readonly Raw[]): string {
  const since = events.slice(events.findLastIndex(({ type }) => type === "stream.reset") + 1);
  return since.map((event) => (event.type === "text.streamed" ? event.text : "")).join("");
}

export function recordingLog() {
  const lines: Raw[] = [];
  const at = (level: string) => (fields: object, message: string) => void lines.push({ level, message, ...fields });
  return { lines, log: { info: at("info"), warn: at("warn"), error: at("error") } };
}
