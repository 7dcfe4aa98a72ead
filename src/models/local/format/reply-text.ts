import type { ModelDelta } from "../../../core/index.ts";

const THINKING_TAGS: ReadonlyMap<string, string> = new Map([
  ["<think>", "</think>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["<|channel>thought", "<channel|>"],
]);

export interface ReplyMarkers {
  /** Texts with which calls begin. */
  readonly callOpeners: readonly string[];
  readonly stop: readonly string[];
}

/** Sorts generated text into reasoning, answer and calls as it comes, holding back what may be the start of a marker. */
export class ReplyText {
  phase: "start" | "reasoning" | "text" | "calls" | "stopped" = "start";
  reasoning = "";
  text = "";
  calls = "";
  /** What ends the reasoning that is under way. */
  closer = "";
  #held = "";
  readonly #markers: ReplyMarkers;
  readonly #onDelta: (delta: ModelDelta) => void;

  /** Some templates open the reasoning themselves, at the end of the prompt. */
  constructor(prompt: string, markers: ReplyMarkers, onDelta: (delta: ModelDelta) => void) {
    this.#markers = markers;
    this.#onDelta = onDelta;
    for (const [opener, closer] of THINKING_TAGS) if (prompt.trimEnd().endsWith(opener)) this.#think(closer);
  }

  write(text: string): void {
    this.#held += text;
    if (this.phase === "start") this.#readStart();
    if (this.phase === "reasoning" && this.#passUpTo([this.closer])) {
      this.#held = this.#held.slice(this.closer.length);
      this.phase = "text";
    }
    if (this.phase === "text") {
      const { callOpeners, stop } = this.#markers;
      const marker = this.#passUpTo([...stop, ...callOpeners]);
      if (marker) this.phase = stop.includes(marker) ? "stopped" : "calls";
    }
    if (this.phase === "calls") this.calls += this.#takeHeld(this.#held.length);
  }

  /** Passes on what was held back. */
  end(): void {
    if (this.phase !== "stopped") this.#pass(this.#takeHeld(this.#held.length));
  }

  #think(closer: string): void {
    this.phase = "reasoning";
    this.closer = closer;
  }

  #readStart(): void {
    const start = this.#held.trimStart();
    for (const [opener, closer] of THINKING_TAGS) {
      if (!start.startsWith(opener)) continue;
      this.#held = start.slice(opener.length);
      this.#think(closer);
      return;
    }
    if (![...THINKING_TAGS.keys()].some((opener) => opener.startsWith(start))) this.phase = "text";
  }

  /** Passes text on up to the first of the markers, and gives that marker if it is whole. */
  #passUpTo(markers: readonly string[]): string | undefined {
    for (let at = 0; at < this.#held.length; at++) {
      const rest = this.#held.slice(at);
      const whole = markers.find((marker) => rest.startsWith(marker));
      if (!whole && !markers.some((marker) => marker.startsWith(rest))) continue;
      this.#pass(this.#takeHeld(at));
      return whole;
    }
    this.#pass(this.#takeHeld(this.#held.length));
    return undefined;
  }

  #takeHeld(length: number): string {
    const taken = this.#held.slice(0, length);
    this.#held = this.#held.slice(length);
    return taken;
  }

  #pass(given: string): void {
    const type = this.phase === "reasoning" ? "reasoning" : "text";
    const text = this[type] ? given : given.trimStart();
    this[type] += text;
    if (text) this.#onDelta({ type, text });
  }
}
