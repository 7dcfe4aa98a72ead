import { isJournalled, type RunEvent } from "../../core/index.ts";
import type { Watcher } from "../dispatcher.ts";
import { type Line, whatFits } from "./wire.ts";

/** Tokens that come within this time share a notification. */
const GATHER_MS = 20;
/** A larger event is cheaper to read from the journal. */
const LARGEST_LINE_CHARS = 256_000;

/** What a worker has to tell one feed. */
export class Outbox implements Watcher {
  readonly #send: (index: number, text: string) => void;
  #lines: Line[] = [];
  #sent = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(send: (index: number, text: string) => void) {
    this.#send = send;
  }

  event(event: RunEvent): void {
    const last = this.#lines.at(-1);
    const joined = typeof last === "object" ? join(last, event) : undefined;
    if (joined) this.#lines.pop();
    this.#add(joined ?? event);
  }

  gap(): void {
    this.#add("gap");
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    let rest = this.#lines.splice(0).map(serialise).join("");
    while (rest !== "") {
      const piece = whatFits(rest);
      this.#send(this.#sent++, piece);
      rest = rest.slice(piece.length);
    }
  }

  #add(line: Line): void {
    this.#lines.push(line);
    this.#timer ??= setTimeout(() => this.flush(), GATHER_MS);
  }
}

function join(first: RunEvent, second: RunEvent): RunEvent | undefined {
  if (first.type !== "text.streamed" && first.type !== "reasoning.streamed") return undefined;
  const continues = second.type === first.type && second.step === first.step;
  return continues ? { ...first, text: first.text + second.text } : undefined;
}

function serialise(line: Line): string {
  const json = JSON.stringify(line);
  // A reply goes whatever its size, because it is what ends a step's text.
  const canWait = line !== "gap" && isJournalled(line) && line.type !== "model.replied";
  return `${canWait && json.length > LARGEST_LINE_CHARS ? '"gap"' : json}\n`;
}
