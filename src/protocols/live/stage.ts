import { anyOf } from "../leaked/markers.ts";

/** One step on the way from a model's text to the screen. None looks at a character more than a few times. */
export interface Stage {
  write(text: string): void;
}

export interface Screen {
  text(text: string): void;
  reasoning(text: string): void;
}

const TAG_START = /[<[]/;

/** Finds the first of some tags, each starting with "<" or "[", in text that comes in pieces. */
export class TagWatch {
  private readonly pattern: RegExp;
  private readonly starts: ReadonlySet<string>;
  private readonly longest: number;

  constructor(tags: readonly string[]) {
    this.pattern = new RegExp(anyOf(tags));
    this.starts = new Set(tags.flatMap((tag) => Array.from(tag, (_, index) => tag.slice(0, index + 1))));
    this.longest = Math.max(...tags.map((tag) => tag.length));
  }

  /** Where a whole tag starts, or else the start of one that the text ends in, or else the text's length. */
  find(text: string): { readonly at: number; readonly tag?: string } {
    if (!TAG_START.test(text)) return { at: text.length };
    const found = this.pattern.exec(text);
    if (found) return { at: found.index, tag: found[0] };
    const tail = text.slice(-this.longest);
    const begun = tail.slice(Math.max(0, tail.lastIndexOf("<"), tail.lastIndexOf("[")));
    return { at: text.length - (this.starts.has(begun) ? begun.length : 0) };
  }
}
