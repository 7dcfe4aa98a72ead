import { isJournalled, type JournalEvent, type RunEvent, type Store } from "../core/index.ts";
import type { Dispatcher, RunRef } from "../dispatch/dispatcher.ts";
import { Mailbox } from "./mailbox.ts";
import { Shared } from "./shared.ts";

/** A reader holds one page of the journal at a time. */
const PAGE = { limit: 200, maxBytes: 256 * 1024 };
/** After this long a silence the store is read, in case another process wrote to it. */
const SILENCE_MS = 2000;
/** The same for a run that is driven here. Thousands may be silent at once, while their models think. */
const OWN_SILENCE_MS = 10_000;

/** A place in a run's events. */
export interface Position extends RunRef {
  /** The last `seq` that the reader has. */
  readonly after: number;
}

/** Joins the journal with live events, so that each reader gets every stored event once and in order. */
export class Followers {
  readonly #store: Store;
  readonly #dispatcher: Dispatcher;
  /** By run id. */
  readonly #waiting = new Map<string, Set<Mailbox>>();
  readonly #shared = new Shared<JournalEvent>();
  #closed = false;

  constructor(store: Store, dispatcher: Dispatcher) {
    this.#store = store;
    this.#dispatcher = dispatcher;
  }

  /**
   * Batches of events, until the run is at rest, the signal aborts or the server closes. An empty batch marks a
   * silence. Nothing is read ahead of the reader. `rejoining` says that it may hold text of the step under way.
   */
  async *follow(from: Position, signal: AbortSignal, rejoining = false): AsyncGenerator<RunEvent[]> {
    const reader = new Reader(from.after);
    for (let again = rejoining; !signal.aborted; again = true) {
      const mailbox = new Mailbox();
      const nudge = (): void => mailbox.nudge();
      const unwatch = await this.#dispatcher.watch(from.runId, mailbox);
      const waiting = this.#waiting.get(from.runId) ?? new Set();
      this.#waiting.set(from.runId, waiting.add(mailbox));
      signal.addEventListener("abort", nudge);
      reader.mustReset ||= again;
      try {
        yield* this.#catchUp(from.runId, reader);
        while (!reader.atRest && !this.#closed && !mailbox.broken && !signal.aborted) {
          const patienceMs = this.#dispatcher.drives?.(from.runId) ? OWN_SILENCE_MS : SILENCE_MS;
          const heard = await mailbox.take(patienceMs);
          yield* this.#relay(from.runId, reader, heard);
          if (heard.length === 0) yield* this.#catchUp(from.runId, reader, mailbox);
        }
        if (this.#closed) yield* this.#catchUp(from.runId, reader);
        if (reader.atRest || this.#closed) return;
      } finally {
        signal.removeEventListener("abort", nudge);
        if (waiting.delete(mailbox) && waiting.size === 0) this.#waiting.delete(from.runId);
        unwatch();
      }
    }
  }

  /** This process wrote to the run without driving it. */
  nudge(runId: string): void {
    for (const mailbox of this.#waiting.get(runId) ?? []) mailbox.nudge();
  }

  has(runId: string): boolean {
    return this.#waiting.has(runId);
  }

  /** Each reader gets what is stored by now, and then its stream ends. */
  close(): void {
    this.#closed = true;
    for (const runId of this.#waiting.keys()) this.nudge(runId);
  }

  async *#relay(runId: string, reader: Reader, heard: readonly RunEvent[]): AsyncGenerator<RunEvent[]> {
    let batch: RunEvent[] = [];
    for (const event of heard) {
      if (isJournalled(event) && event.seq > reader.seq + 1) {
        yield batch;
        batch = [];
        yield* this.#catchUp(runId, reader);
      }
      batch.push(...reader.pass(event));
    }
    yield batch;
  }

  /** Gives way to what reaches the mailbox meanwhile: a stored reply that overtook its own text would leave that out. */
  async *#catchUp(runId: string, reader: Reader, mailbox?: Mailbox): AsyncGenerator<RunEvent[]> {
    const givesWay = (): boolean => {
      if (!mailbox || mailbox.isEmpty) return false;
      reader.atRest = false;
      mailbox.nudge();
      return true;
    };
    // The summary is read first, so the events can only be newer than it.
    const summary = await this.#store.getRun(runId);
    if (givesWay()) return;
    reader.atRest = summary?.status !== "running";
    reader.replied = Math.max(reader.replied, summary?.steps ?? 0);
    for (;;) {
      const page = await this.#readPage(runId, reader.seq);
      if (page.length === 0 || givesWay()) return;
      yield page.flatMap((event) => reader.pass(event));
    }
  }

  /** One event may be far larger than a page. All the readers that hold it share one copy. */
  async #readPage(runId: string, after: number): Promise<JournalEvent[]> {
    const page = await this.#store.readRun(runId, { after, ...PAGE });
    // A deleted run's id may be used again, but not in the same millisecond.
    return page.map((event) => this.#shared.get(`${event.seq} ${event.at} ${runId}`, () => event));
  }
}

/** What one reader has been given. */
class Reader {
  seq: number;
  atRest = false;
  /** Text of steps up to this one is stale: the reader has the whole reply. */
  replied = 0;
  /** The next text starts its step afresh. */
  mustReset = false;
  #step = 0;
  #holdsText = false;

  constructor(after: number) {
    this.seq = after;
  }

  /** What to send for this event: nothing, when the reader has it already. */
  pass(event: RunEvent): RunEvent[] {
    if (event.type === "subagent.relayed" || event.type === "tool.progressed") return [event];
    if (!isJournalled(event)) {
      if (event.step <= this.replied) return [];
      const { threadId, runId, step } = event;
      const reset: RunEvent[] = this.mustReset ? [{ type: "stream.reset", threadId, runId, step }] : [];
      this.mustReset = false;
      this.#holdsText = true;
      return [...reset, event];
    }
    if (event.seq <= this.seq) return [];
    this.seq = event.seq;
    if (event.type === "step.started") this.#step = event.step;
    else if (event.type === "run.finished") this.atRest = true;
    else if (event.type === "run.forked") this.atRest = false;
    else if (event.type === "run.resumed") {
      this.atRest = false;
      this.mustReset ||= this.#holdsText;
    } else if (event.type === "model.replied") {
      this.replied = Math.max(this.replied, this.#step);
      this.mustReset = this.#holdsText = false;
    }
    return [event];
  }
}
