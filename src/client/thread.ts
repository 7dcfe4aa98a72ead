import type { JournalEvent, RunEvent } from "../core/events.ts";
import { connect } from "./connection.ts";
import { type ClientError, type ClientOptions, path, pause, sendForJson } from "./http.ts";
import { SeamlessText } from "./seamless-text.ts";

export interface ThreadListener {
  /** Each event once and in order. A sub-agent's come here too, under its own `threadId`. */
  onEvent(event: RunEvent): void;
  /** A thread has been read to its end, or could not be. */
  onRead?(threadId: string, error?: ClientError): void;
  /** While it is true, as in a hidden tab, a thread at rest is not asked for news. */
  isIdle?(): boolean;
  readonly signal?: AbortSignal;
}

const EVENTS_A_PAGE = 10_000;
const RECONNECT_MS = 1000;
/** How often a thread at rest is asked whether someone else has moved it on. */
const POLL_MS = 3000;
const HOPELESS = ["not_found", "forbidden", "unauthorized"];

/** A whole thread from its first event, across its runs, whoever starts or resumes them. */
export class ThreadFeed {
  readonly threadId: string;
  readonly #client: ClientOptions;
  readonly #listener: ThreadListener;
  /** Shared by a thread and its sub-agents at any depth. */
  readonly #family: Map<string, ThreadFeed>;
  readonly #text = new SeamlessText();
  #seq = 0;
  #runningId?: string;
  #error?: ClientError;
  #fillingGap = false;
  #wake?: () => void;

  constructor(
    client: ClientOptions,
    threadId: string,
    listener: ThreadListener,
    family = new Map<string, ThreadFeed>(),
  ) {
    this.threadId = threadId;
    this.#client = client;
    this.#listener = listener;
    this.#family = family.set(threadId, this);
  }

  /** A sub-agent's thread. Its events come relayed in this one's stream, so it needs no connection of its own. */
  child(threadId: string): ThreadFeed {
    return this.#family.get(threadId) ?? new ThreadFeed(this.#client, threadId, this.#listener, this.#family);
  }

  /** Keeps up through lost connections and restarts, until the signal aborts. Rejects if the thread is gone or forbidden. */
  async follow(): Promise<void> {
    const { signal, isIdle } = this.#listener;
    while (!signal?.aborted) {
      if (!isIdle?.() || this.#seq === 0) await this.#catchUp();
      if (HOPELESS.includes(this.#error?.code ?? "")) throw this.#error;
      const runId = this.#runningId;
      if (runId) await this.#stream(runId);
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        void pause(runId ? RECONNECT_MS : POLL_MS, signal).then(resolve);
      });
    }
  }

  /** Reads what is new at once, as after asking the server to do something. */
  async refresh(): Promise<void> {
    await this.#catchUp();
    this.#wake?.();
  }

  async #stream(runId: string): Promise<void> {
    try {
      for await (const events of connect(this.#client, runId, this.#seq, this.#listener.signal)) {
        for (const event of events) this.#take(event);
      }
    } catch {
      // The next read tells whether the server is gone.
    }
  }

  async #catchUp(): Promise<void> {
    const { signal, onRead } = this.#listener;
    try {
      for (let more = true; more; ) {
        const { events, next } = await sendForJson<{ events: JournalEvent[]; next?: number }>(
          this.#client,
          path`threads/${this.threadId}/events`,
          { query: { after: this.#seq, limit: EVENTS_A_PAGE }, signal },
        );
        for (const event of events) this.#take(event);
        more = next !== undefined;
      }
      this.#error = undefined;
    } catch (error) {
      this.#error = error as ClientError;
    }
    if (!signal?.aborted) onRead?.(this.threadId, this.#error);
  }

  #take(event: RunEvent): void {
    if (event.type === "subagent.relayed") {
      this.child(event.event.threadId).#take(event.event);
      return;
    }
    if ("seq" in event) {
      if (event.seq > this.#seq + 1) void this.#fillGap();
      if (event.seq !== this.#seq + 1) return;
      this.#seq = event.seq;
      if (event.type === "run.finished") this.#runningId = undefined;
      else if (event.type === "run.started" || event.type === "run.resumed") this.#runningId = event.runId;
    }
    for (const each of this.#text.pass(event)) this.#listener.onEvent(each);
  }

  async #fillGap(): Promise<void> {
    if (this.#fillingGap) return;
    this.#fillingGap = true;
    await this.#catchUp();
    this.#fillingGap = false;
  }
}
