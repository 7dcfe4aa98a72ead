import { shallowRef } from "vue";
import type { ThreadFeed } from "../../../src/client/index.ts";
import { asClientError, type ClientError, client } from "../api/http.ts";
import type { RunEvent } from "../core.ts";
import { advance, type Trace } from "./trace.ts";

/** Tokens come faster than they are worth drawing. */
const DRAW_MS = 50;

/** One thread's journal, folded for drawing. */
export class Feed {
  readonly threadId: string;
  readonly traces = shallowRef<readonly Trace[]>([]);
  readonly error = shallowRef<ClientError>();
  readonly #source: ThreadFeed;
  /** Shared by a thread and its sub-agents at any depth. */
  readonly #family: Map<string, Feed>;
  #folded: readonly Trace[] = [];
  #drawing?: ReturnType<typeof setTimeout>;

  private constructor(source: ThreadFeed, family: Map<string, Feed>) {
    this.threadId = source.threadId;
    this.#source = source;
    this.#family = family.set(source.threadId, this);
  }

  /** Keeps up with a thread until the signal aborts. */
  static following(threadId: string, signal: AbortSignal): Feed {
    const source = client.thread(threadId, {
      signal,
      isIdle: () => document.hidden,
      onEvent: (event) => feed.child(event.threadId).#take(event),
      onRead(read, error) {
        feed.child(read).error.value = error && asClientError(error);
        feed.child(read).#draw();
      },
    });
    const feed: Feed = new Feed(source, new Map());
    // Why it ended is in `error` already.
    source.follow().catch(() => {});
    return feed;
  }

  child(runId: string): Feed {
    return this.#family.get(runId) ?? new Feed(this.#source.child(runId), this.#family);
  }

  /** Reads what is new at once, as after asking the server to do something. */
  refresh(): Promise<void> {
    return this.#source.refresh();
  }

  #take(event: RunEvent): void {
    this.#folded = advance(this.#folded, event);
    this.#drawing ??= setTimeout(() => this.#draw(), DRAW_MS);
  }

  #draw(): void {
    clearTimeout(this.#drawing);
    this.#drawing = undefined;
    this.traces.value = this.#folded;
  }
}
