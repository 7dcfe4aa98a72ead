import { stat } from "node:fs/promises";
import { type JournalEvent, type Memory, type Store, sameJson } from "../../core/index.ts";
import { placeholdersIn } from "../../safety/index.ts";
import { ofType, placeholdersOf } from "../history.ts";
import { badLine, type ExportSource, type FileRecord, type ThreadRecord } from "./format.ts";
import { MemoryAdder } from "./memories.ts";
import { addSecrets, reserveForParents } from "./placeholders.ts";

export interface Imported {
  /** Threads that were new to the store, or had grown since it got them. */
  readonly threads: number;
  /** Threads that the store had already. */
  readonly unchanged: number;
  /** Memories that were new. One that is there already stays as it is, with any trust that it was given since. */
  readonly memories: number;
  /** Runs that can still be resumed, and whose threads came without their redacted values. */
  readonly withoutSecrets: readonly string[];
}

type Thread = ThreadRecord & { readonly line: number };

/**
 * Adds an export to a store, each thread whole or not at all. A file is checked to its end before anything is written.
 * A stream can be read only once, so the threads before a bad line stay.
 */
export async function importJournal(
  store: Store,
  source: ExportSource,
  { memory }: { readonly memory?: Memory } = {},
): Promise<Imported> {
  const { readExport } = await import("./read.ts");
  const check = async (record: FileRecord): Promise<void> => {
    if ("memory" in record && !memory) throw badLine(record.line, "the file holds memories. Give a `memory` for them.");
    if (!("memory" in record)) await checkFits(store, record);
  };
  if (await isPlainFile(source)) for await (const record of readExport(source)) await check(record);

  const imported = { threads: 0, unchanged: 0 };
  const memories = memory && new MemoryAdder(memory);
  const unrestorable = new Map<string, string[]>();
  for await (const record of readExport(source)) {
    await check(record);
    if ("memory" in record) {
      await memories?.add(record.memory);
      continue;
    }
    const { grew, reserved } = await addThread(store, record);
    imported[grew ? "threads" : "unchanged"]++;
    if (reserved.length > 0) unrestorable.set(record.events.at(-1)?.runId ?? "", reserved);
  }
  await memories?.flush();
  const withoutSecrets = await reserveForParents(store, unrestorable);
  return { ...imported, memories: memories?.added ?? 0, withoutSecrets };
}

async function isPlainFile(source: ExportSource): Promise<boolean> {
  if (typeof source !== "string" && !(source instanceof URL)) return false;
  return (await stat(source).catch(() => undefined))?.isFile() === true;
}

async function checkFits(store: Store, thread: Thread): Promise<void> {
  let isKnown = false;
  for (const { runId } of ofType(thread.events, "run.started")) {
    const known = await store.getRun(runId);
    if (known && known.threadId !== thread.threadId) {
      throw badLine(thread.line, `the store has a run ${runId} in another thread, ${known.threadId}.`, "conflict");
    }
    isKnown ||= known !== undefined;
  }
  checkAgrees(thread, await store.readThread(thread.threadId, isKnown ? undefined : { limit: 1 }));
}

/** Either may be the longer, as long as the shorter is its beginning. */
function checkAgrees(thread: Thread, stored: readonly JournalEvent[]): void {
  const other = thread.events.find(
    (event, index) => index < stored.length && !isSameEvent(event, stored[index] as JournalEvent),
  );
  if (!other) return;
  const problem = `the store has a thread ${thread.threadId} already, which differs from event ${other.seq} on.`;
  throw badLine(thread.line, problem, "conflict");
}

/** An export without secrets has erased parts of some events, which are then known by their stamps. */
function isSameEvent(left: JournalEvent, right: JournalEvent): boolean {
  const [one, other] = [JSON.stringify(left), JSON.stringify(right)];
  if (one === other) return true;
  const mayBeErased = placeholdersIn([one, other]).length > 0 || /"(attachments|keyProof)":/.test(one + other);
  if (!mayBeErased) return sameJson(left, right);
  return left.type === right.type && left.runId === right.runId && left.at === right.at;
}

async function addThread(store: Store, thread: Thread): Promise<{ grew: boolean; reserved: string[] }> {
  const { threadId, events, secrets = {} } = thread;
  const isThere = (await store.readThread(threadId, { after: events.length - 1, limit: 1 })).length > 0;
  if (isThere && Object.keys(secrets).length === 0) return { grew: false, reserved: [] };
  const claim = await store.claim(threadId);
  try {
    const stored = claim.from ? await store.readThread(threadId) : claim.events;
    checkAgrees(thread, stored);
    const reserved = await addSecrets(claim, placeholdersOf(events), secrets);
    await claim.append(events.slice(stored.length));
    return { grew: events.length > stored.length, reserved };
  } finally {
    await claim.release();
  }
}
