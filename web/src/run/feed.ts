import { shallowRef } from "vue";
import { type ApiError, asApiError } from "../api/http.ts";
import { api } from "../api/routes.ts";
import { isJournalled, type RunEvent } from "../core.ts";
import { advance, type Trace } from "./trace.ts";

/** Tokens come faster than they are worth drawing. */
const DRAW_MS = 50;
const RECONNECT_MS = 1000;
/** How often a thread at rest is asked whether someone else has moved it on. */
const POLL_MS = 3000;
const HOPELESS = ["not_found", "forbidden", "unauthorized"];

/** One thread's journal, read from the server and folded. */
export class Feed {
  readonly threadId: string;
  readonly traces = shallowRef<readonly Trace[]>([]);
  readonly error = shallowRef<ApiError>();
  readonly #signal: AbortSignal;
  /** Shared by a thread and its sub-agents at any depth. */
  readonly #family: Map<string, Feed>;
  #folded: readonly Trace[] = [];
  #drawing?: ReturnType<typeof setTimeout>;
  #fillingGap = false;
  #wake?: () => void;

  constructor(threadId: string, signal: AbortSignal, family: Map<string, Feed> = new Map()) {
    this.threadId = threadId;
    this.#signal = signal;
    this.#family = family.set(threadId, this);
  }

  get #seq(): number {
    return this.#folded.at(-1)?.thread.seq ?? 0;
  }

  /** A sub-agent's thread. Its events come relayed in this one's stream, so it needs no connection of its own. */
  child(runId: string): Feed {
    return this.#family.get(runId) ?? new Feed(runId, this.#signal, this.#family);
  }

  /** Keeps up with the thread until the signal aborts, through lost connections and restarts of the server. */
  async follow(): Promise<void> {
    while (!this.#signal.aborted && !HOPELESS.includes(this.error.value?.code ?? "")) {
      if (!document.hidden || this.#seq === 0) await this.#catchUp();
      const runId = this.#runningId();
      // A stream that breaks needs no report: the next read tells whether the server is gone.
      if (runId) await api.stream(runId, this.#seq, this.#signal, (event) => this.#take(event)).catch(() => {});
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, runId ? RECONNECT_MS : POLL_MS);
      });
    }
  }

  /** Reads what is new at once, as after asking the server to do something. */
  async refresh(): Promise<void> {
    await this.#catchUp();
    this.#wake?.();
  }

  #runningId(): string | undefined {
    const run = this.#folded.at(-1)?.thread.run;
    return run?.ending ? undefined : run?.runId;
  }

  async #catchUp(): Promise<void> {
    try {
      for (let more = true; more; ) {
        const { events, next } = await api.events(this.threadId, this.#seq, this.#signal);
        for (const event of events) this.#take(event);
        more = next !== undefined;
      }
      this.error.value = undefined;
    } catch (thrown) {
      this.error.value = asApiError(thrown);
    }
    this.#draw();
  }

  #take(event: RunEvent): void {
    if (event.type === "subagent.relayed") {
      this.child(event.event.threadId).#take(event.event);
    } else if (!isJournalled(event) || event.seq === this.#seq + 1) {
      this.#folded = advance(this.#folded, event);
      this.#drawing ??= setTimeout(() => this.#draw(), DRAW_MS);
    } else if (event.seq > this.#seq) void this.#fillGap();
  }

  async #fillGap(): Promise<void> {
    if (this.#fillingGap) return;
    this.#fillingGap = true;
    await this.#catchUp();
    this.#fillingGap = false;
  }

  #draw(): void {
    clearTimeout(this.#drawing);
    this.#drawing = undefined;
    this.traces.value = this.#folded;
  }
}
