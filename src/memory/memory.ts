import { type Embedder, type Memory, sliceText, UsageError } from "../core/index.ts";
import { Embedding } from "./embedding.ts";
import { checkedKind, checkedLimit, checkedName, entryOf, storable, topicKey } from "./entries.ts";
import { findOwner, listMemories, listUsers } from "./rows.ts";
import { searchMemories } from "./search.ts";
import type { MemoryDatabase } from "./sql.ts";
import { addMemories, deleteOwner, forgetMemory, trustMemory } from "./writes.ts";

/** A task can be a whole pasted file. Its two ends say what it is about. */
const QUERY_CHARACTERS = 2000;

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
  const isEmpty = async (userId: string): Promise<boolean> =>
    !(await database.read(() => findOwner(user(userId))))?.memories;
  return {
    async add(userId, memories, options = {}) {
      const now = Date.now();
      const entries = memories.map((memory) => entryOf(memory, now));
      if (options.replaceSource !== undefined) checkedName(options.replaceSource, "A source");
      const { stored, inserted } = await database.write(() => addMemories(dialect, user(userId), entries, options));
      await embedding?.embedNew(userId, inserted, options.onProgress);
      return stored;
    },
    async search(userId, whole, { kind, limit = 10 } = {}) {
      const search = { text: endsOf(whole.trim()), kind: kind && checkedKind(kind), limit: checkedLimit(limit) };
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
    async forget(userId, id) {
      const forgotten = await database.write(() => forgetMemory(dialect, user(userId), storable(id)));
      if (forgotten) database.scrub?.();
      return forgotten;
    },
    trust: (userId, id) => database.write(() => trustMemory(user(userId), storable(id))),
    async reindex(userId, onProgress) {
      if (!embedding) throw new UsageError("There is no embedder, so there is nothing to index. Configure one first.");
      if (!(await isEmpty(userId))) await embedding.reindex(userId, onProgress);
    },
    users: () => database.read(listUsers),
    async deleteUser(userId) {
      await database.write(() => deleteOwner(user(userId)));
      database.scrub?.();
    },
    close: () => database.close(),
  };
}

function endsOf(text: string): string {
  if (text.length <= QUERY_CHARACTERS) return text;
  return `${sliceText(text, 0, QUERY_CHARACTERS / 2)}\n${sliceText(text, text.length - QUERY_CHARACTERS / 2)}`;
}

function emitWarning(message: string): void {
  process.emitWarning(message, "GlassloopMemoryWarning");
}
