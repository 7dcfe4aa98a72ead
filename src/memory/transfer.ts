import type { AddMemoryOptions, Memory, StoredMemory } from "../core/index.ts";

const PAGE = 500;

export interface AddOptions extends AddMemoryOptions {
  /** They come from another store, where exchanges may have been saved unredacted. */
  readonly imported?: boolean;
}

const IMPORTING: AddOptions = { keepEarlier: true, imported: true };

/** A memory on its way between stores: plain JSON, without its vector, which the new store makes for itself. */
export interface ExportedMemory extends StoredMemory {
  readonly userId: string;
}

/** Every user's memories, each user's oldest first. With `onUnreadable`, a damaged file gives what it can. */
export async function* exportMemories(
  memory: Memory,
  onUnreadable?: (what: string) => void,
): AsyncGenerator<ExportedMemory> {
  if (onUnreadable && memory.salvage) return yield* memory.salvage(onUnreadable);
  for (const userId of await memory.users()) {
    const all: StoredMemory[] = [];
    for (let more = true; more; ) {
      const page = await memory.list(userId, { limit: PAGE, before: all.at(-1)?.id });
      all.push(...page);
      more = page.length === PAGE;
    }
    for (const each of all.reverse()) yield { userId, ...each };
  }
}

/** Keeps ids, dates and taint, so importing again changes nothing. Resolves with how many were read. */
export async function importMemories(
  memory: Memory,
  memories: AsyncIterable<ExportedMemory> | Iterable<ExportedMemory>,
): Promise<number> {
  let batch: ExportedMemory[] = [];
  let count = 0;
  const flush = async (): Promise<void> => {
    if (batch[0]) await memory.add(batch[0].userId, batch, IMPORTING);
    count += batch.length;
    batch = [];
  };
  for await (const each of memories) {
    if (batch.length === PAGE || batch[0]?.userId !== each.userId) await flush();
    batch.push(each);
  }
  await flush();
  return count;
}
