import { query, type Script, sql } from "../sql.ts";
import type { Sketch, Sketches } from "./index.ts";

// SQLite takes longer to step through a row than we take to compare a sketch, so a row holds a page of them.
// An entry is its place in the page, then its bits, in little-endian words of 32.

const PAGE_SIZE = 256;

interface Page {
  readonly space: number;
  readonly page: number;
  /** The bytes of one entry. */
  readonly width: number;
  readonly entries: Uint8Array;
}

const pageOf = (seq: number): number => Math.floor(seq / PAGE_SIZE);

export const sqliteSketches: Sketches = {
  *add({ owner, space }, sketches) {
    for (const page of new Set(sketches.map(({ seq }) => pageOf(seq)))) {
      const entries = sketches.filter(({ seq }) => pageOf(seq) === page).map(entryOf);
      yield sql`
        INSERT INTO glassloop_memory_sketches (owner, page, space, width, entries)
        VALUES (${owner}, ${page}, ${space}, ${entries[0]?.length}, ${Buffer.concat(entries)})
        ON CONFLICT DO UPDATE SET entries = CAST(entries || excluded.entries AS BLOB)`;
    }
  },

  *remove(owner, seqs) {
    const gone = new Set(seqs);
    for (const number of new Set(seqs.map(pageOf))) {
      const mine = sql`owner = ${owner} AND page = ${number}`;
      for (const page of yield* query<Page>(sql`SELECT * FROM glassloop_memory_sketches WHERE ${mine}`)) {
        const all = Buffer.from(page.entries);
        const kept: Buffer[] = [];
        for (let at = 0; at < all.length; at += page.width) {
          if (!gone.has(number * PAGE_SIZE + all.readUInt32LE(at))) kept.push(all.subarray(at, at + page.width));
        }
        if (kept.length * page.width === all.length) continue;
        const row = sql`${mine} AND space = ${page.space}`;
        yield kept.length === 0
          ? sql`DELETE FROM glassloop_memory_sketches WHERE ${row}`
          : sql`UPDATE glassloop_memory_sketches SET entries = ${Buffer.concat(kept)} WHERE ${row}`;
      }
    }
  },

  *nearest({ owner, space }, bits, limit, among): Script<number[]> {
    const [listed] = among
      ? yield* query<{ seqs: string }>(sql`SELECT json_group_array(seq) AS seqs FROM (${among})`)
      : [];
    const allowed = listed && new Set<number>(JSON.parse(listed.seqs));
    const pages = yield* query<Pick<Page, "page" | "entries">>(
      sql`SELECT page, entries FROM glassloop_memory_sketches WHERE owner = ${owner} AND space = ${space} ORDER BY page DESC`,
    );
    const wanted = new Int32Array(Uint8Array.from(entryOf({ seq: 0, bits })).buffer);
    const nearest = new Nearest(limit, bits.length);
    for (const { page, entries } of pages)
      scan(
        new Int32Array(entries.buffer, entries.byteOffset, entries.length / 4),
        page * PAGE_SIZE,
        wanted,
        allowed,
        nearest,
      );
    return nearest.seqs();
  },
};

/** Keeps the nearest of what it is offered. Distances are small whole numbers, so each has a bucket. */
class Nearest {
  /** Nothing farther than this can be among them any more. */
  farthest: number;
  readonly #limit: number;
  readonly #buckets: number[][];
  #count = 0;

  constructor(limit: number, farthest: number) {
    this.farthest = farthest;
    this.#limit = limit;
    this.#buckets = Array.from({ length: farthest + 1 }, () => []);
  }

  offer(seq: number, distance: number): void {
    this.#buckets[distance]?.push(seq);
    this.#count++;
    while (this.#count - (this.#buckets[this.farthest]?.length ?? 0) >= this.#limit) {
      this.#count -= this.#buckets.pop()?.length ?? 0;
      this.farthest--;
    }
  }

  seqs(): number[] {
    return this.#buckets.flat().slice(0, this.#limit);
  }
}

/** Apart from the generator that calls it, so that the engine compiles it after the first few pages. */
function scan(
  words: Int32Array,
  firstSeq: number,
  wanted: Int32Array,
  allowed: Set<number> | undefined,
  nearest: Nearest,
): void {
  for (let at = words.length - wanted.length; at >= 0; at -= wanted.length) {
    const distance = differingBits(words, at, wanted);
    if (distance > nearest.farthest) continue;
    const seq = firstSeq + (words[at] as number);
    if (!allowed || allowed.has(seq)) nearest.offer(seq, distance);
  }
}

function entryOf({ seq, bits }: Sketch): Buffer {
  const entry = Buffer.alloc(4 + 4 * Math.ceil(bits.length / 32));
  entry.writeUInt32LE(seq % PAGE_SIZE);
  bits.forEach((bit, index) => {
    (entry[4 + (index >> 3)] as number) |= bit << (index & 7);
  });
  return entry;
}

function differingBits(words: Int32Array, start: number, wanted: Int32Array): number {
  let total = 0;
  for (let index = 1; index < wanted.length; index++) {
    // Counts the set bits of a word in pairs, then fours, then bytes.
    let word = (words[start + index] as number) ^ (wanted[index] as number);
    word = (word - ((word >>> 1) & 0x55555555)) | 0;
    word = (word & 0x33333333) + ((word >>> 2) & 0x33333333);
    total += Math.imul((word + (word >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
  }
  return total;
}
