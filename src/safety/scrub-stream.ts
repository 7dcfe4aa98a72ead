import type { Redactor } from "./redact.ts";

/** Removes provider keys from text that comes in pieces. It holds back only what could be the start of a key. */
export class StreamScrubber {
  readonly #redactor: Redactor;
  #held = "";

  constructor(redactor: Redactor) {
    this.#redactor = redactor;
  }

  /** What can be shown now, which may be nothing. */
  push(piece: string): string {
    const { keys } = this.#redactor.rules();
    const text = this.#held + piece;
    let cut = text.length;
    for (const key of keys) {
      let at = text.indexOf(key.charAt(0), text.length - key.length + 1);
      while (at >= 0 && !key.startsWith(text.slice(at))) at = text.indexOf(key.charAt(0), at + 1);
      if (at >= 0) cut = Math.min(cut, at);
    }
    // The end of a whole key may also be the start of another, and a cut there would let both halves through.
    for (let parted = true; parted; ) {
      parted = keys.some((key) => {
        const at = cut > 0 ? text.lastIndexOf(key, cut - 1) : -1;
        if (at < 0 || at + key.length <= cut) return false;
        cut = at;
        return true;
      });
    }
    this.#held = text.slice(cut);
    return this.#redactor.scrub(text.slice(0, cut));
  }

  /** What was still held back, once the stream has ended. */
  end(): string {
    const rest = this.#held;
    this.#held = "";
    return this.#redactor.scrub(rest);
  }
}
