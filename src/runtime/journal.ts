import {
  type AgentConfig,
  type Claim,
  type Ending,
  type Evidence,
  isStoreError,
  type JournalEvent,
  type NewEvent,
  type Observed,
  type RunEvent,
  type RunningThread,
  type RunResult,
  resultOf,
  type Store,
  type ThreadState,
  Transcript,
} from "../core/index.ts";
import { asCall } from "../tools/stray-errors.ts";
import { pagesOf, readObserved } from "./earlier-events.ts";

export type Listener = (event: RunEvent) => void;

/**
 * A claimed thread. A recorded event changes the state at once and reaches the store with its neighbours;
 * listeners hear it only when it is stored. Whoever is about to touch the world awaits `flush` first.
 */
export class Journal {
  readonly claim: Claim;
  readonly threadId: string;
  /** Why nothing more can be stored, once that is so. */
  failure?: unknown;
  closed = false;
  /** Resolves when the thread has been let go. */
  released?: Promise<unknown>;
  /** Called after each event, and with none when something else may let the driver go on. */
  onChange?: (event?: JournalEvent) => void;
  /** Of the claim's tail and all since. */
  readonly #transcript: Transcript;
  /** Unset for a journal that stands in for a stored one. */
  readonly #store?: Store;
  /** Of the whole thread, once something has asked for it. It is brought up to date from `#recorded`. */
  #whole?: Promise<Transcript>;
  readonly #recorded: JournalEvent[] = [];
  /** Of the run that was the latest at the claim. */
  readonly #claimedStart?: JournalEvent<"run.started">;
  #memo?: Readonly<Record<string, unknown>>;
  #isMemoUrgent = false;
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
    source: Store | Transcript,
  ) {
    const transcript = source instanceof Transcript ? source : new Transcript(claim.events, claim.from);
    this.#store = source instanceof Transcript ? undefined : source;
    this.#memo = claim.memo;
    this.#claimedStart = claim.events.findLast((event) => event.type === "run.started");
    this.claim = claim;
    this.threadId = threadId;
    this.#transcript = transcript;
    this.#stored = transcript.thread;
    this.#listeners = listeners;
  }

  get state(): ThreadState {
    return this.#transcript.thread;
  }

  /** The latest run's. */
  get steps(): Transcript["steps"] {
    return this.#transcript.steps;
  }

  /** What was said since the snapshot. */
  get tailEvidence(): readonly Evidence[] {
    return this.#transcript.evidence;
  }

  /** The latest run's result as it stands, or as it would with an ending that could not be stored. */
  result(ending: Ending | undefined = this.thread.run.ending): RunResult<unknown> {
    return resultOf({ ...this.thread.run, ending }, this.steps);
  }

  /** For the few things that look further back than the window. The first call reads all that the snapshot covers. */
  async transcript(): Promise<Transcript> {
    if (!this.#store || !this.claim.from) return this.#transcript;
    this.#whole ??= this.#readWhole().catch((error) => {
      this.#whole = undefined;
      throw error;
    });
    const whole = await this.#whole;
    for (const event of this.#recorded.splice(0)) whole.add(event);
    return whole;
  }

  /** The result that the model reads back by this `ref`. */
  async observed(ref: number): Promise<Observed | undefined> {
    if (this.#store && ref <= (this.claim.from?.seq ?? 0)) return readObserved(this.#store, this.threadId, ref);
    return (this.#store ? this.#transcript : await this.transcript()).observations.get(ref);
  }

  /** The events after a `seq`, as far as they were stored at the claim. By default they end before the latest run. */
  async *earlierEvents(
    after: number,
    through = this.#transcript.beforeRun?.seq ?? 0,
  ): AsyncGenerator<readonly JournalEvent[]> {
    const { from, events } = this.claim;
    if (this.#store && from) yield* pagesOf(this.#store, this.threadId, after, Math.min(through, from.seq));
    const page = events.filter(({ seq }) => seq > after && seq <= through);
    if (page.length > 0) yield page;
  }

  /** What was last given to `keep` under this name and reached a snapshot. It may be from any earlier run. */
  recall<Value>(name: string): Value | undefined {
    return this.#memo?.[name] as Value | undefined;
  }

  /** Caches JSON with the next snapshot, which `now` brings forward to the next commit. */
  keep(name: string, value: object, { now }: { readonly now: boolean }): void {
    this.#memo = { ...this.#memo, [name]: value };
    this.#isMemoUrgent ||= now;
  }

  /** The state, once a run has started. */
  get thread(): RunningThread {
    return this.state as RunningThread;
  }

  /** Puts an equal object in place of the configuration that was read from the store. */
  shareConfig(config: AgentConfig): void {
    this.#transcript.thread = { ...this.state, config };
  }

  record(event: NewEvent, { runId = this.thread.run.runId, sync = false } = {}): void {
    if (this.closed) return;
    const stamped = { ...event, threadId: this.threadId, runId, seq: this.state.seq + 1, at: Date.now() };
    this.#transcript.add(stamped);
    this.#unwritten.push(stamped);
    if (this.claim.from) this.#recorded.push(stamped);
    this.#mustSync ||= sync;
    this.#flushSoon ??= setImmediate(() => this.flush().catch(() => {}));
    this.onChange?.(stamped);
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
    const journal = new Journal(this.claim, this.threadId, this.#listeners, new Transcript([], this.#stored));
    return { lost: this.#unwritten, journal };
  }

  async #readWhole(): Promise<Transcript> {
    const whole = new Transcript();
    for await (const page of this.earlierEvents(0)) for (const event of page) whole.add(event);
    for (const event of this.claim.events) if (event.seq > whole.thread.seq) whole.add(event);
    return whole;
  }

  async #write(): Promise<void> {
    const [events, sync, state] = [this.#unwritten, this.#mustSync, this.state];
    if (events.length === 0) return;
    this.#unwritten = [];
    this.#mustSync = false;
    const from = this.#store && this.#transcript.beforeRun;
    const snapshot = from?.run && { from, memo: this.#memo, urgent: this.#isMemoUrgent };
    this.#isMemoUrgent = false;
    const notify = this.#claimedStart?.runId === events[0]?.runId ? this.#claimedStart?.outbox : undefined;
    try {
      await this.claim.append(events, { sync, snapshot, notify });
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
    journal = new Journal(claim, threadId, listeners, store);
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

export function isBusy(error: unknown): boolean {
  return isStoreError(error) && (error.code === "thread_busy" || error.code === "claim_lost");
}
