import type { LiveEvent, RunEvent } from "../../core/index.ts";
import type { Watcher } from "../dispatcher.ts";
import { LiveRuns } from "../in-process/live-runs.ts";
import type { Chunk } from "./wire.ts";

/** One run as a server hears it: puts chunks together again, and shares the events among the run's watchers. */
export class Feed {
  readonly runId: string;
  readonly #live = new LiveRuns();
  readonly #watchers = new Set<Watcher>();
  #epoch = 0;
  #expected = 0;
  #unfinishedLine = "";
  /** Set while the watchers hold text of a step under way. */
  #reset: LiveEvent | undefined;

  constructor(runId: string) {
    this.runId = runId;
  }

  get isWatched(): boolean {
    return this.#watchers.size > 0;
  }

  watch(watcher: Watcher): () => void {
    this.#watchers.add(watcher);
    const unwatch = this.#live.watch(this.runId, watcher);
    return () => {
      this.#watchers.delete(watcher);
      unwatch();
    };
  }

  /** False when an earlier chunk is missing, so that the feed must be started afresh. */
  take({ epoch, index, text }: Chunk): boolean {
    if (epoch < this.#epoch) return true;
    if (index === 0) this.#restart(epoch);
    else if (epoch !== this.#epoch || index !== this.#expected) return false;
    this.#expected = index + 1;
    const lines = text.split("\n");
    lines[0] = this.#unfinishedLine + lines[0];
    this.#unfinishedLine = lines.pop() ?? "";
    const events = parsed(lines);
    for (const event of events ?? []) this.#pass(event);
    return events !== undefined;
  }

  gap(): void {
    this.#expected = 0;
    for (const watcher of this.#watchers) watcher.gap();
  }

  /** The sender begins with all the text of the step so far. */
  #restart(epoch: number): void {
    this.#epoch = epoch;
    this.#unfinishedLine = "";
    if (this.#reset) this.#pass(this.#reset);
  }

  #pass(event: RunEvent): void {
    if (event.type === "text.streamed" || event.type === "reasoning.streamed") {
      this.#reset = { type: "stream.reset", threadId: event.threadId, runId: event.runId, step: event.step };
    } else if (event.type === "stream.reset" || event.type === "model.replied") this.#reset = undefined;
    this.#live.publish(event);
  }
}

/** Undefined when a sender started afresh and its first chunk was lost, so that two lines have run together. */
function parsed(lines: readonly string[]): RunEvent[] | undefined {
  try {
    return lines.map((line) => JSON.parse(line));
  } catch {
    return undefined;
  }
}
