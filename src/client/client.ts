import type { Decision, Limits, Pending } from "../core/events.ts";
import type { Json } from "../core/json.ts";
import type { ImagePart, TextPart } from "../core/messages.ts";
import type { RunStatus, RunSummary } from "../core/summary.ts";
import { type ClientOptions, path, type RequestOptions, send, sendForJson, sendUntilHeard } from "./http.ts";
import { type Position, RemoteRun, type ServedRun } from "./run.ts";
import { ThreadFeed, type ThreadListener } from "./thread.ts";

export interface FilePart {
  readonly type: "file";
  readonly name: string;
  readonly mediaType: string;
  /** Base64. */
  readonly data: string;
}

export type Input = string | readonly (Omit<TextPart, "note"> | ImagePart | FilePart)[];

export interface CallOptions {
  /** Stops the request and the reading of its run. It cancels no run. */
  readonly signal?: AbortSignal;
}

export interface SendOptions extends CallOptions {
  /** A message that is sent again with the same key counts once. The default is a new one, kept across this call's retries. */
  readonly idempotencyKey?: string;
  /** The default is the browser's, and none elsewhere. */
  readonly timeZone?: string;
}

export interface ChatOptions extends SendOptions {
  readonly threadId?: string;
  readonly limits?: Partial<Limits>;
  readonly allowTools?: readonly string[];
  readonly readOnly?: boolean;
  readonly dryRun?: boolean;
  readonly labels?: readonly string[] | Readonly<Record<string, string>>;
  readonly background?: boolean;
  /** These three are for operators. */
  readonly userId?: string;
  readonly context?: Json;
  readonly autoApprove?: readonly string[];
}

export interface ForkChanges {
  readonly step: number;
  readonly model?: string;
  readonly instructions?: string;
  readonly observation?: { readonly callId: string; readonly data: Json };
}

export type RunFilter = {
  readonly search?: string;
  readonly status?: RunStatus;
  readonly label?: string;
  readonly topLevel?: boolean;
  readonly threadId?: string;
  readonly userId?: string;
  readonly before?: string;
  readonly limit?: number;
};

/** A glassloop server, from a browser or any other runtime that has `fetch`. `Output` is the type of its agent's answer. */
export class Client<Output = string> {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  /** Starts a run. Resolves once the server has journalled it. */
  chat(input: Input, { signal, idempotencyKey, ...options }: ChatOptions = {}): Promise<RemoteRun<Output>> {
    const body = { input, timeZone: browserTimeZone(), background: false, ...options };
    return this.#drive("chat", body, { signal, idempotencyKey });
  }

  /** Adds words to a run that is under way or waiting, or starts its thread's next. */
  steer(runId: string, input: Input, options: SendOptions = {}): Promise<RemoteRun<Output>> {
    const { timeZone = browserTimeZone() } = options;
    return this.#drive(path`runs/${runId}/messages`, { input, timeZone }, options);
  }

  /** Settles the very request that was shown, and never a later one of the same call. */
  decide(
    runId: string,
    { id, request }: Pick<Pending, "id" | "request">,
    decision: Decision,
    options?: CallOptions,
  ): Promise<RemoteRun<Output>> {
    return this.#drive(path`runs/${runId}/decisions`, { decisions: { [id]: { ...decision, request } } }, options);
  }

  /** Gives input by its name. If the run does not wait for it yet, it is sent again until the run does. */
  async giveInput(
    runId: string,
    name: string,
    data: Json,
    options?: CallOptions & { readonly request?: number },
  ): Promise<void> {
    const { signal, request } = options ?? {};
    const sending = { method: "POST", body: data, query: { request }, signal } as const;
    await sendUntilHeard(this.#options, path`runs/${runId}/input/${name}`, sending);
  }

  /** Carries on a run that stopped or failed. It is sent once, since a second could resume a run that had failed again. */
  async resume(
    runId: string,
    options?: CallOptions & { readonly limits?: Partial<Limits> },
  ): Promise<RemoteRun<Output>> {
    return this.#drive(path`runs/${runId}/resume`, { limits: options?.limits }, options, sendForJson);
  }

  fork(runId: string, changes: ForkChanges, options?: CallOptions): Promise<RemoteRun<Output>> {
    return this.#drive(path`runs/${runId}/fork`, changes, options);
  }

  cancel(runId: string, { signal }: CallOptions = {}): Promise<RunSummary> {
    return sendUntilHeard(this.#options, path`runs/${runId}/cancel`, { method: "POST", body: {}, signal });
  }

  /** A run that has been started already, from its first event or from the one after `after`. */
  async watch(runId: string, options: CallOptions & { readonly after?: number } = {}): Promise<RemoteRun<Output>> {
    const { threadId } = await this.run(runId, options);
    return new RemoteRun(this.#options, { runId, threadId, after: options.after ?? 0 }, options.signal);
  }

  /** Nothing is read until `follow` or `refresh` is called. */
  thread(threadId: string, listener: ThreadListener): ThreadFeed {
    return new ThreadFeed(this.#options, threadId, listener);
  }

  run(runId: string, { signal }: CallOptions = {}): Promise<ServedRun<Output>> {
    return this.json(path`runs/${runId}`, { signal });
  }

  /** Newest first. `next` is the next page's `before`. */
  runs(query: RunFilter = {}, { signal }: CallOptions = {}): Promise<{ runs: RunSummary[]; next?: string }> {
    return this.json("runs", { query, signal });
  }

  async attachment(runId: string, callId: string, index: number, { signal }: CallOptions = {}): Promise<Blob> {
    return (await send(this.#options, path`runs/${runId}/calls/${callId}/attachments/${index}`, { signal })).blob();
  }

  /** Any other route, by its address relative to the server's. Only a GET is tried again. */
  json<Reply>(address: string, options?: RequestOptions): Promise<Reply> {
    return (options?.method ? sendForJson : sendUntilHeard)(this.#options, address, options);
  }

  async #drive(
    address: string,
    body: object,
    { signal, idempotencyKey = newKey() }: SendOptions = {},
    sending = sendUntilHeard,
  ): Promise<RemoteRun<Output>> {
    const headers = { prefer: "respond-async", "idempotency-key": idempotencyKey };
    const position = await sending<Position>(this.#options, address, { method: "POST", body, headers, signal });
    return new RemoteRun(this.#options, position, signal);
  }
}

/** Not `randomUUID`, which a page served over plain HTTP lacks. */
function newKey(): string {
  return Array.from(crypto.getRandomValues(new Uint32Array(4)), (part) => part.toString(36)).join("-");
}

/** A back end's own zone says nothing of its user's. A browser that does not know says "Etc/Unknown", which is refused. */
export function browserTimeZone(): string | undefined {
  const zone = "document" in globalThis ? Intl.DateTimeFormat().resolvedOptions().timeZone : undefined;
  return zone === "Etc/Unknown" ? undefined : zone;
}
