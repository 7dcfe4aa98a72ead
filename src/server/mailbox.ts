import type { RunEvent } from "../core/index.ts";
import type { Watcher } from "../dispatch/dispatcher.ts";

/** About how many characters of events may wait for one reader. */
const BACKLOG_LIMIT = 256 * 1024;
const EVENT_OVERHEAD = 128;

/** The live events that one reader has yet to take. One who falls behind loses them, and catches up from the store. */
export class Mailbox implements Watcher {
  /** Events were lost, so this mailbox takes no more. */
  broken = false;
  #events: RunEvent[] = [];
  #size = 0;
  #nudged = false;
  #wake?: () => void;

  get isEmpty(): boolean {
    return this.#events.length === 0;
  }

  event(event: RunEvent): void {
    if (this.broken) return;
    // Weighing the earlier event lets one of any size through, and costs nothing while the reader keeps up.
    const earlier = this.#events.at(-1);
    if (earlier) this.#size += sizeOf(earlier);
    this.#events.push(event);
    if (this.#size > BACKLOG_LIMIT) this.gap();
    this.#wake?.();
  }

  gap(): void {
    this.broken = true;
    this.#events = [];
    this.nudge();
  }

  /** Ends the reader's wait, or its next one. */
  nudge(): void {
    this.#nudged = true;
    this.#wake?.();
  }

  /** Empty after a nudge or a silence. */
  async take(patienceMs: number): Promise<RunEvent[]> {
    if (this.#events.length === 0 && !this.#nudged) {
      let timer: NodeJS.Timeout | undefined;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
        timer = setTimeout(resolve, patienceMs);
      });
      clearTimeout(timer);
    }
    const events = this.#events;
    this.#events = [];
    this.#size = 0;
    if (events.length === 0) this.#nudged = false;
    return events;
  }
}

function sizeOf(event: RunEvent): number {
  return event.type.endsWith(".streamed") && "text" in event
    ? event.text.length + EVENT_OVERHEAD
    : JSON.stringify(event).length;
}
