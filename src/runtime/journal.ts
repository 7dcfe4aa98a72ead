import {
  type Claim,
  fold,
  foldAll,
  type JournalEvent,
  type NewEvent,
  type RunEvent,
  type RunningThread,
  type Store,
  type ThreadState,
} from "../core/index.ts";
import { asCall } from "../tools/stray-errors.ts";

export type Listener = (event: RunEvent) => void;

/**
 * A claimed thread. A recorded event changes the state at once and reaches the store with its neighbours;
 * listeners hear it only when it is stored. Whoever is about to touch the world awaits `flush` first.
 */
export class Journal {
  readonly claim: Claim;
  readonly threadId: string;
  state: ThreadState;
  /** Why nothing more can be stored, once that is so. */
  failure?: unknown;
  closed = false;
  /** Resolves when the thread has been let go. */
  released?: Promise<unknown>;
  /** Called after each event, and when the store fails. */
  onChange?: () => void;
  readonly #listeners: readonly (Listener | undefined)[];
  #stored: ThreadState;
  #unwritten: JournalEvent[] = [];
  #mustSync = false;
  #written: Promise<void> = Promise.resolve();
  #flushSoon?: NodeJS.Immediate;

  constructor(
    claim: Claim,
    threadId: string,
    listeners: readonly (Listener | undefined)[],
    state: ThreadState = foldAll(claim.events),
  ) {
    this.claim = claim;
    this.threadId = threadId;
    this.state = state;
    this.#stored = state;
    this.#listeners = listeners;
  }

  /** The state, once a run has started. */
  get thread(): RunningThread {
    return this.state as RunningThread;
  }

  record(event: NewEvent, { runId = this.thread.run.runId, sync = false } = {}): void {
    if (this.closed) return;
    const stamped = { ...event, threadId: this.threadId, runId, seq: this.state.seq + 1, at: Date.now() };
    this.state = fold(this.state, stamped);
    this.#unwritten.push(stamped);
    this.#mustSync ||= sync;
    this.#flushSoon ??= setImmediate(() => this.flush().catch(() => {}));
    this.onChange?.();
  }

  /** Resolves when all that was recorded is stored. After one failure it always rejects. */
  flush(): Promise<void> {
    clearImmediate(this.#flushSoon);
    this.#flushSoon = undefined;
    this.#written = this.#written.then(() => this.#write());
    return this.#written;
  }

  broadcast(event: RunEvent): void {
    const { runId, threadId } = event;
    for (const listener of this.#listeners) {
      try {
        if (listener) asCall({ runId, threadId }, () => listener(event));
      } catch (error) {
        // Watching a run must never break it.
        process.emitWarning(error instanceof Error ? error : String(error));
      }
    }
  }

  /** After a failure: the events that were not stored, and a journal that goes on from the last one that was. */
  fromStored(): { lost: readonly JournalEvent[]; journal: Journal } {
    return { lost: this.#unwritten, journal: new Journal(this.claim, this.threadId, this.#listeners, this.#stored) };
  }

  async #write(): Promise<void> {
    const [events, sync, state] = [this.#unwritten, this.#mustSync, this.state];
    if (events.length === 0) return;
    this.#unwritten = [];
    this.#mustSync = false;
    try {
      await this.claim.append(events, { sync });
    } catch (error) {
      this.#unwritten = [...events, ...this.#unwritten];
      this.failure = error;
      this.onChange?.();
      throw error;
    }
    this.#stored = state;
    for (const event of events) this.broadcast(event);
  }
}

export interface ClaimOptions {
  readonly takeOver?: boolean;
  readonly listeners?: readonly (Listener | undefined)[];
}

/** Holds the thread for as long as `work` takes. */
export async function withJournal<Result>(
  store: Store,
  threadId: string,
  { takeOver, listeners = [] }: ClaimOptions,
  work: (journal: Journal) => Promise<Result>,
): Promise<Result> {
  const claim = await store.claim(threadId, { takeOver });
  let journal: Journal | undefined;
  let release = (): void => {};
  try {
    journal = new Journal(claim, threadId, listeners);
    journal.released = new Promise<void>((resolve) => {
      release = resolve;
    });
    return await work(journal);
  } finally {
    if (journal) journal.closed = true;
    // `work` has flushed what it must know to be stored; a claim that cannot be released dies with the process.
    await journal?.flush().catch(() => {});
    await claim.release().catch(() => {});
    release();
  }
}
