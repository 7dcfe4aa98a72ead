/** Where in a text a match may start. A huge text is searched a range at a time, with the whole as its context. */
export interface Range {
  readonly from: number;
  readonly to: number;
}

interface Node {
  label: string;
  ends: boolean;
  next?: Map<number, Node>;
}

/** After a near miss longer than this the search skips ahead, which keeps it linear on repetitive text. */
const NEAR_MISS = 32;

/** Finds any of many strings in a text, at a cost that does not grow with their number. A radix tree. */
export class TextSet {
  readonly #root: Node = { label: "", ends: false };
  /** By the low byte of a first character. Most positions are ruled out here. */
  readonly #starts = new Uint8Array(256);

  add(text: string): void {
    this.#starts[text.charCodeAt(0) & 0xff] = 1;
    let node = this.#root;
    for (let at = 0; at < text.length; ) {
      node.next ??= new Map();
      const child = node.next.get(text.charCodeAt(at)) ?? { label: text.slice(at), ends: false };
      node.next.set(text.charCodeAt(at), child);
      const shared = sharedLength(child.label, text, at);
      if (shared < child.label.length) {
        const rest: Node = { ...child, label: child.label.slice(shared) };
        child.label = child.label.slice(0, shared);
        child.ends = false;
        child.next = new Map([[rest.label.charCodeAt(0), rest]]);
      }
      node = child;
      at += shared;
    }
    node.ends = true;
  }

  /** The longest member at each place that `accepts` agrees to, left to right, without overlaps. */
  findIn(
    text: string,
    accepts: (start: number, end: number) => boolean,
    range?: Range,
  ): [start: number, end: number][] {
    const found: [number, number][] = [];
    for (let start = range?.from ?? 0, to = range?.to ?? text.length; start < to; start++) {
      if (!this.#starts[text.charCodeAt(start) & 0xff]) continue;
      let at = start;
      let end = 0;
      for (let node = this.#root.next?.get(text.charCodeAt(at)); node; node = node.next?.get(text.charCodeAt(at))) {
        const shared = sharedLength(node.label, text, at);
        at += shared;
        if (shared < node.label.length) break;
        if (node.ends && accepts(start, at)) end = at;
      }
      if (end) found.push([start, end]);
      start = Math.max(start, end - 1, at - NEAR_MISS);
    }
    return found;
  }
}

function sharedLength(label: string, text: string, from: number): number {
  let length = 0;
  while (length < label.length && label.charCodeAt(length) === text.charCodeAt(from + length)) length++;
  return length;
}
