import { isJournalled, type RunEvent } from "../../core/index.ts";
import type { Watcher } from "../dispatcher.ts";
import { whatFits } from "./wire.ts";

/** Tokens that come within this time share a notification. */
const GATHER_MS = 20;
/** A larger event is left out. The reader sees a hole in `seq` and reads it from the journal, unless it is a tool's progress. */
const LARGEST_LINE_CHARS = 256_000;

/** What a worker has to tell one feed. */
export class Outbox implements Watcher {
  readonly #send: (index: number, text: string) => void;
  #events: RunEvent[] = [];
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(send: (index: number, text: string) => void) {
    this.#send = send;
  }

  event(event: RunEvent): void {
    const last = this.#events.at(-1);
    const joined = last && join(last, event);
    if (joined) this.#events.pop();
    this.#events.push(joined ?? event);
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }

  /** A worker misses none of its own events. */
  gap(): void {}

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    let rest = this.#events.splice(0).map(serialise).join("");
    while (rest !== "") {
      const piece = whatFits(rest);
      this.#send(this.#sent++, piece);
      rest = rest.slice(piece.length);
    }
  }
}

function join(first: RunEvent, second: RunEvent): RunEvent | undefined {
  if (first.type !== "text.streamed" && first.type !== "reasoning.streamed") return undefined;
  const continues = second.type === first.type && second.step === first.step;
  return continues ? { ...first, text: first.text + second.text } : undefined;
}

function serialise(event: RunEvent): string {
  const json = JSON.stringify(event);
  // These two go whatever their size, because they end a step's text and a stream.
  const canWait = isJournalled(event) && event.type !== "model.replied" && event.type !== "run.finished";
  return (canWait || isProgress(event)) && json.length > LARGEST_LINE_CHARS ? "" : `${json}\n`;
}

function isProgress(event: RunEvent): boolean {
  return event.type === "subagent.relayed" ? isProgress(event.event) : event.type === "tool.progressed";
}
