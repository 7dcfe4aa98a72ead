import type { RunEvent } from "../core/events.ts";

const KINDS = ["reasoning", "text"] as const;

type Kind = (typeof KINDS)[number];
type Written = Record<Kind, string>;

/**
 * Hides a lost connection from whoever reads the text. The server then starts the step's text again, or has only the
 * stored reply. This passes on just what is new, so `stream.reset` is left for when the model really starts again.
 */
export class SeamlessText {
  #step = 0;
  /** What the reader has been given of this step. */
  #given: Written = { reasoning: "", text: "" };
  /** What the server has sent since it last started the step's text. */
  #heard: Written = { reasoning: "", text: "" };

  pass(event: RunEvent): RunEvent[] {
    if ("step" in event && event.type !== "run.forked" && event.step !== this.#step) this.#begin(event.step);
    switch (event.type) {
      case "stream.reset":
        this.#heard = { reasoning: "", text: "" };
        return [];
      case "text.streamed":
        return this.#hear(event, "text", event.text);
      case "reasoning.streamed":
        return this.#hear(event, "reasoning", event.text);
      case "model.failed":
      case "model.requested":
      case "run.resumed":
        this.#heard = { reasoning: "", text: "" };
        return [...this.#startAgain(event), event];
      case "model.replied":
      case "model.interrupted": {
        const rest = this.#step > 0 ? this.#complete(event, event) : [];
        this.#begin(0);
        return [...rest, event];
      }
      default:
        return [event];
    }
  }

  #begin(step: number): void {
    this.#step = step;
    this.#given = { reasoning: "", text: "" };
    this.#heard = { ...this.#given };
  }

  #hear(at: RunEvent, kind: Kind, piece: string): RunEvent[] {
    const [offset, given] = [this.#heard[kind].length, this.#given[kind]];
    const repeated = offset < given.length ? given.slice(offset, offset + piece.length) : "";
    this.#heard[kind] += piece;
    return piece.startsWith(repeated) ? this.#give(at, kind, piece.slice(repeated.length)) : this.#startAgain(at);
  }

  /** A stored reply is trimmed, and what was streamed may not be. */
  #complete(
    at: RunEvent,
    { text, reasoning = this.#given.reasoning }: { text: string; reasoning?: string },
  ): RunEvent[] {
    const whole = { text, reasoning };
    this.#heard = whole;
    const agrees = (kind: Kind): boolean => whole[kind].trimStart().startsWith(this.#given[kind].trim());
    if (!KINDS.every(agrees)) return this.#startAgain(at);
    return KINDS.flatMap((kind) =>
      this.#give(at, kind, whole[kind].trim().slice(this.#given[kind].trimStart().length)),
    );
  }

  #startAgain(at: RunEvent): RunEvent[] {
    const { threadId, runId } = at;
    const isVoid = this.#given.text || this.#given.reasoning;
    this.#given = { reasoning: "", text: "" };
    const reset: RunEvent[] = isVoid ? [{ type: "stream.reset", threadId, runId, step: this.#step }] : [];
    return [...reset, ...KINDS.flatMap((kind) => this.#give(at, kind, this.#heard[kind]))];
  }

  #give({ threadId, runId }: RunEvent, kind: Kind, text: string): RunEvent[] {
    this.#given[kind] += text;
    return text ? [{ type: `${kind}.streamed`, threadId, runId, step: this.#step, text }] : [];
  }
}
