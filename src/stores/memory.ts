import type { Claim, EventRange, JournalEvent, Notice, Store } from "../core/index.ts";
import { claimOf } from "./claim.ts";
import { type Entry, type Loaded, load, readEvents } from "./entries.ts";
import { claimLost, storeClosed, threadBusy } from "./errors.ts";
import { Watchers } from "./inbox.ts";
import { MemoryLedger } from "./ledger/memory.ts";
import { withLinkedMemories } from "./linked-memories.ts";
import { boundsOf } from "./queries.ts";
import { RunIndex } from "./run-index.ts";
import { type SnapshotRow, tailOf } from "./snapshots.ts";

/** Events and messages are kept as JSON, so that they read back just as they would from a database. */
interface Thread {
  readonly entries: Entry[];
  snapshot?: SnapshotRow;
  readonly parts: Set<string>;
  readonly runIds: Set<string>;
  letters: { readonly id: number; readonly json: string }[];
  secrets: Map<string, string>;
  epoch: number;
  held: boolean;
}

/** A journal that lasts as long as the process. */
export function memoryStore(): Store {
  const threads = new Map<string, Thread>();
  const parts = new Map<string, { readonly json: string; threads: number }>();
  const runs = new RunIndex();
  const ledger = new MemoryLedger();
  const watchers = new Watchers();
  let notices: Notice[] = [];
  let lastLetterId = 0;
  let closed = false;

  function checkOpen(): void {
    if (closed) throw storeClosed();
  }

  function threadOf(threadId: string): Thread {
    let thread = threads.get(threadId);
    if (!thread) {
      thread = {
        entries: [],
        parts: new Set(),
        runIds: new Set(),
        letters: [],
        secrets: new Map(),
        epoch: 0,
        held: false,
      };
      threads.set(threadId, thread);
    }
    return thread;
  }

  const readPart = async (hash: string): Promise<string | undefined> => parts.get(hash)?.json;

  function entriesAfter(threadId: string, after: number): Entry[] {
    const entries = threads.get(threadId)?.entries ?? [];
    return entries.slice(entries.findLastIndex(({ lastSeq }) => lastSeq <= after) + 1);
  }

  function read(threadId: string, range?: EventRange, runId?: string): Promise<JournalEvent[]> {
    const { after, limit } = boundsOf(range);
    const select = async (): Promise<string[]> =>
      entriesAfter(threadId, after)
        .filter((entry) => runId === undefined || entry.runId === runId)
        .slice(0, limit)
        .map(({ json }) => json);
    return readEvents(select, readPart, range);
  }

  function readTail(threadId: string): Promise<Loaded> {
    return load(async () => {
      const snapshot = threads.get(threadId)?.snapshot;
      return [snapshot ?? [], entriesAfter(threadId, snapshot?.seq ?? 0)].flat().map(({ json }) => json);
    }, readPart);
  }

  function addPart(thread: Thread, hash: string, json: string): void {
    const part = parts.get(hash) ?? { json, threads: 0 };
    if (!thread.parts.has(hash)) part.threads++;
    thread.parts.add(hash);
    parts.set(hash, part);
  }

  function remove(threadId: string): void {
    for (const runId of threads.get(threadId)?.runIds ?? []) runs.delete(runId);
    for (const hash of threads.get(threadId)?.parts ?? []) {
      const part = parts.get(hash);
      if (part && --part.threads === 0) parts.delete(hash);
    }
    threads.delete(threadId);
    if (notices.length > 0) notices = notices.filter((notice) => notice.threadId !== threadId);
  }

  function hold(threadId: string, thread: Thread): Promise<Claim> {
    thread.held = true;
    const epoch = ++thread.epoch;
    const isHeld = (): boolean => threads.get(threadId) === thread && thread.epoch === epoch;
    const checkHeld = (): void => {
      checkOpen();
      if (!isHeld()) throw claimLost(threadId);
    };
    return claimOf(threadId, {
      epoch,
      readTail: () => readTail(threadId),
      async write({ entries, parts: newParts, snapshot, summaries, texts, notices: added, charges }) {
        checkHeld();
        notices.push(...added);
        ledger.add(charges);
        for (const entry of entries) thread.entries.push(entry);
        for (const [hash, json] of newParts) addPart(thread, hash, json);
        thread.snapshot = snapshot ?? thread.snapshot;
        for (const summary of summaries) {
          thread.runIds.add(summary.runId);
          runs.set(summary);
        }
        for (const text of texts) runs.addText(text);
      },
      inbox: {
        async peek() {
          const letter = isHeld() ? thread.letters[0] : undefined;
          return letter && { id: letter.id, message: JSON.parse(letter.json) };
        },
        async remove(id) {
          thread.letters = thread.letters.filter((letter) => letter.id !== id);
        },
        watch: (wake) => watchers.add(threadId, wake),
      },
      readSecrets: async () => (threads.get(threadId) === thread ? Object.fromEntries(thread.secrets) : {}),
      async addSecrets(secrets) {
        checkHeld();
        for (const [placeholder, value] of Object.entries(secrets)) thread.secrets.set(placeholder, value);
      },
      async release() {
        if (isHeld()) thread.held = false;
      },
    });
  }

  const placeOf = ({ threadId, seq }: Notice): number =>
    notices.findIndex((each) => each.threadId === threadId && each.seq === seq);

  return withLinkedMemories({
    async claim(threadId, options) {
      checkOpen();
      const thread = threadOf(threadId);
      if (thread.held && !options?.takeOver) throw threadBusy(threadId);
      return hold(threadId, thread);
    },
    async readThread(threadId, range) {
      checkOpen();
      return read(threadId, range);
    },
    async readRun(runId, range) {
      checkOpen();
      const run = runs.get(runId);
      return run ? read(run.threadId, range, runId) : [];
    },
    async readTail(threadId) {
      checkOpen();
      return tailOf(await readTail(threadId));
    },
    async getRun(runId) {
      checkOpen();
      return structuredClone(runs.get(runId));
    },
    async listRuns(query = {}) {
      checkOpen();
      return structuredClone(runs.list(query, (threadId) => threads.get(threadId)?.held === true));
    },
    async usage(query = {}) {
      checkOpen();
      return ledger.usage(query);
    },
    async send(threadId, message) {
      checkOpen();
      threadOf(threadId).letters.push({ id: ++lastLetterId, json: JSON.stringify(message) });
      watchers.tell(threadId);
    },
    async readSecrets(threadId) {
      checkOpen();
      return Object.fromEntries(threads.get(threadId)?.secrets ?? []);
    },
    notices: {
      async list(agent, limit) {
        checkOpen();
        const mine = notices.filter((notice) => notice.agent === agent);
        return mine.sort((left, right) => left.dueAt - right.dueAt).slice(0, limit);
      },
      async postpone(notice, dueAt) {
        const place = placeOf(notice);
        if (notices[place]?.attempts !== notice.attempts) return false;
        notices[place] = { ...notice, attempts: notice.attempts + 1, dueAt };
        return true;
      },
      async remove(notice) {
        const place = placeOf(notice);
        if (place >= 0) notices.splice(place, 1);
      },
    },
    check: async () => checkOpen(),
    async deleteThread(threadId) {
      checkOpen();
      remove(threadId);
    },
    async deleteUser(userId) {
      checkOpen();
      for (const run of runs.list({ userId, limit: Infinity }, () => false)) remove(run.threadId);
      ledger.forget(userId);
    },
    async close() {
      closed = true;
    },
  });
}
