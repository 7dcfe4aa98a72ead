import { type DeleteOptions, type Embedder, type Memory, messageOf, sliceText, UsageError } from "../core/index.ts";
import type { MemoryDatabase } from "./dialect.ts";
import { replaceEdition } from "./editions.ts";
import { Embedding } from "./embedding.ts";
import { checkedKind, checkedLimit, checkedName, entryOf, isName, storable, topicKey } from "./entries.ts";
import { forgetInTurns } from "./forgetting.ts";
import { notingOldExchanges, upgradeExchanges } from "./old-exchanges.ts";
import { findOwner, listMemories, listUsers } from "./rows.ts";
import { searchMemories } from "./search.ts";
import type { AddOptions } from "./transfer.ts";
import { inTurns, sizeOfText } from "./write-batches.ts";
import { addMemories, deleteOwner, trustMemory } from "./writes.ts";

/** A task can be a whole pasted file. Its two ends say what it is about. */
const QUERY_CHARACTERS = 2000;
const MOST_FOUND = 1000;
/** Finding a thread's exchanges costs about as much as writing this many characters. */
const THREAD_SIZE = 400;

export interface MemoryOptions {
  /** Without one, search is by keywords alone. */
  readonly embedder?: Embedder;
  /** Told when the embedder fails or lags behind. The default is `process.emitWarning`. */
  readonly onWarning?: (message: string) => void;
}

/** Long-term memory on either database. */
export function memoryOn(database: MemoryDatabase, { embedder, onWarning = emitWarning }: MemoryOptions): Memory {
  const { dialect } = database;
  const embedding = embedder && new Embedding(database, embedder, onWarning);
  const user = (userId: string): string => checkedName(userId, "A user's id");
  // Also when nothing was found, which is how a deletion is repeated after its erasure failed.
  const erase = async (options?: DeleteOptions): Promise<void> => {
    if (!options?.eraseLater) await database.erase?.();
  };
  const isEmpty = async (userId: string): Promise<boolean> =>
    !(await database.read(() => findOwner(user(userId))))?.memories;
  let closed = false;
  let upgrading: Promise<void> | undefined;
  return {
    async add(userId, memories, { replaceSource, keepEarlier = false, imported, onProgress }: AddOptions = {}) {
      const now = Date.now();
      const entries = memories.map((memory) => entryOf(memory, now));
      const added =
        replaceSource === undefined
          ? await inTurns(entries, sizeOfText, (turn) =>
              database.write(() => {
                const adding = addMemories(dialect, user(userId), turn, { keepEarlier });
                return imported ? notingOldExchanges(dialect, adding) : adding;
              }),
            )
          : await replaceEdition(database, user(userId), checkedName(replaceSource, "A source"), {
              memories,
              entries,
              keepEarlier,
            });
      const seqs = added.flatMap(({ inserted }) => inserted.map(({ seq }) => seq));
      await embedding?.embedNew(userId, seqs, onProgress);
      return added.flatMap(({ stored }) => stored);
    },
    async search(userId, whole, { kind, limit = 10, timeZone } = {}) {
      const search = {
        text: endsOf(whole.trim()),
        kind: kind && checkedKind(kind),
        limit: checkedLimit(limit, MOST_FOUND),
        timeZone,
      };
      // A new user's first run need not wait for an embedder to load.
      if ((await isEmpty(userId)) || search.text === "") return [];
      const probe = await embedding?.probe(userId, search.text);
      return database.read(() => searchMemories(dialect, userId, { ...search, probe }));
    },
    async list(userId, { before, id, kind, topic, tainted, limit = 50 } = {}) {
      const wanted = {
        before: before && storable(before),
        id: id && storable(id),
        kind: kind && checkedKind(kind),
        topic: topic && topicKey(topic),
        limit: checkedLimit(limit),
        tainted,
      };
      return database.read(() => listMemories(user(userId), wanted));
    },
    async forget(userId, id, options) {
      const forgotten = await forgetInTurns(database, user(userId), { ids: [storable(id)] });
      await erase(options);
      return forgotten;
    },
    async forgetThreads(userId, threadIds, options) {
      // The journal takes ids that no memory can have.
      const mayHaveAny = isName(userId) && !(await isEmpty(userId));
      const forgotten = await inTurns(
        mayHaveAny ? threadIds.filter(isName) : [],
        () => THREAD_SIZE,
        (turn) => forgetInTurns(database, userId, { threadIds: turn }),
      );
      await erase(options);
      return forgotten.includes(true);
    },
    erase: database.erase,
    trust: (userId, id) => database.write(() => trustMemory(user(userId), storable(id))),
    async reindex(userId, onProgress) {
      if (!embedding) throw new UsageError("There is no embedder, so there is nothing to index. Configure one first.");
      if (!(await isEmpty(userId))) await embedding.reindex(userId, onProgress);
    },
    users: () => database.read(listUsers),
    async deleteUser(userId, options) {
      await (database.deleteUser?.(user(userId)) ?? database.write(() => deleteOwner(user(userId))));
      await erase(options);
    },
    upgrade(redact) {
      // Any process may import more, so each run looks again, unless that has failed.
      upgrading ??= upgradeExchanges(database, redact).then(
        () => {
          upgrading = undefined;
        },
        (error) => onWarning(`Exchanges from an earlier release could not be redacted: ${messageOf(error)}`),
      );
      return upgrading;
    },
    salvage: database.salvage,
    get closed() {
      return closed;
    },
    close() {
      closed = true;
      return database.close();
    },
  };
}

function endsOf(text: string): string {
  if (text.length <= QUERY_CHARACTERS) return text;
  return `${sliceText(text, 0, QUERY_CHARACTERS / 2)}\n${sliceText(text, text.length - QUERY_CHARACTERS / 2)}`;
}

function emitWarning(message: string): void {
  process.emitWarning(message, "GlassloopMemoryWarning");
}
