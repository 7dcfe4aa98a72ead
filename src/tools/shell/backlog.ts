import { stripVTControlCharacters } from "node:util";
import { grouped } from "../../core/index.ts";
import { type FindHidden, LeadIn, safeAlone, within } from "../builtin/files/redact-excerpt.ts";

/** Kept beyond each cut and not shown, so that a secret which the cut parts is still known for one. */
const MARGIN = 4000;

/** Output that nobody has read yet. Past its size it keeps the start and the end. No piece of it holds part of a secret. */
export class Backlog {
  readonly #half: number;
  readonly #find: FindHidden;
  readonly #leadIn = new LeadIn();
  #head = "";
  #tail = "";
  #dropped = 0;
  #isFirst = true;

  constructor(chars: number, find: FindHidden) {
    this.#half = chars / 2 + MARGIN;
    this.#find = find;
  }

  /** What is taken next will lack its middle. */
  get isCut(): boolean {
    return this.#dropped > 0 || this.#tail.length > this.#half;
  }

  add(text: string): void {
    const room = this.#half - this.#head.length;
    this.#head += text.slice(0, room);
    this.#tail += text.slice(room);
    // Only now and then, since each cut copies what is kept.
    if (this.#tail.length > 2 * this.#half) this.#cut();
  }

  /** Until the output has ended, an unfinished line is held back: the rest of a secret may be on its way. */
  take(hasEnded: boolean): string {
    if (this.#tail.length > this.#half) this.#cut();
    const [head, dropped] = [this.#head, this.#dropped];
    const last = dropped > 0 ? this.#tail : head + this.#tail;
    const end = hasEnded ? last.length : Math.max(last.lastIndexOf("\n"), last.lastIndexOf("\r")) + 1;
    if (end === 0) return "";
    [this.#head, this.#tail, this.#dropped] = ["", "", 0];
    this.add(last.slice(end));
    if (dropped === 0) return this.#piece(last.slice(0, end));
    return this.#piece(head, 0, -MARGIN) + gap(dropped + 2 * MARGIN) + this.#piece(last.slice(0, end), MARGIN);
  }

  #cut(): void {
    this.#dropped += this.#tail.length - this.#half;
    this.#tail = this.#tail.slice(-this.#half);
  }

  #piece(raw: string, from = 0, to = Infinity): string {
    // A colour code in the middle of a secret would hide it from redaction.
    const text = stripVTControlCharacters(raw);
    // A first piece that is whole has lost nothing that redaction goes by, and may be too long to search twice.
    const hidden = this.#isFirst && to === Infinity ? [] : this.#leadIn.hiddenIn(text, this.#find);
    this.#isFirst = false;
    this.#leadIn.add(text);
    const piece = text.slice(from, to);
    return safeAlone(piece, within(hidden, from, from + piece.length), this.#find).toWellFormed();
  }
}

/** The start and the end of a text, in about `chars` characters. The end gets more, since a verdict comes last. */
export function bothEnds(text: string, chars: number, find: FindHidden): string {
  const [headEnd, tailStart] = [Math.floor(chars / 4), text.length - Math.floor((chars * 3) / 4)];
  if (headEnd >= tailStart) return text;
  const piece = (from: number, to: number): string => {
    const leadIn = new LeadIn();
    leadIn.add(text.slice(0, from));
    const hidden = within(leadIn.hiddenIn(text.slice(from, to + MARGIN), find), 0, to - from);
    return safeAlone(text.slice(from, to), hidden, find).toWellFormed();
  };
  return piece(0, headEnd) + gap(tailStart - headEnd) + piece(tailStart, text.length);
}

function gap(chars: number): string {
  return `\n[… ${grouped(chars)} characters left out …]\n`;
}
