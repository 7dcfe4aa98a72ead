import { setTimeout as sleep } from "node:timers/promises";

const CHARACTERS_A_TURN = 40_000;
/** What a memory costs apart from its text. */
const OVERHEAD = 50;
const PAUSE_SHARE = 0.15;

export function sizeOfText({ text }: { readonly text: { readonly length: number } }): number {
  return text.length + OVERHEAD;
}

/**
 * Does a large write in short batches with pauses between. SQLite has one lock for the whole file, and a run that
 * cannot reach its journal for some seconds fails.
 */
export async function inTurns<Item, Result>(
  items: readonly Item[],
  sizeOf: (item: Item) => number,
  write: (turn: Item[]) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  let turn: Item[] = [];
  let size = 0;
  for (const item of items) {
    if (size >= CHARACTERS_A_TURN) {
      const started = performance.now();
      results.push(await write(turn));
      await sleep((performance.now() - started) * PAUSE_SHARE);
      turn = [];
      size = 0;
    }
    turn.push(item);
    size += sizeOf(item);
  }
  if (turn.length > 0) results.push(await write(turn));
  return results;
}
