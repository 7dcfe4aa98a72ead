import type { Claim, EventRange, JournalEvent, Notice, Store } from "../core/index.ts";
import { claimOf } from "./claim.ts";
import { jsonOf } from "./entries.ts";
import { claimLost, storeClosed, threadBusy } from "./errors.ts";
import { Watchers } from "./inbox.ts";
import { MemoryLedger } from "./ledger/memory.ts";
import { withLinkedMemories } from "./linked-memories.ts";
import { boundsOf } from "./queries.ts";
import { RunIndex } from "./run-index.ts";

/** Events and messages are kept as JSON, so that they read back just as they would from a database. */
interface Thread {
  readonly events: { readonly runId: string; readonly json: string }[];
  readonly runIds: Set<string>;
  letters: { readonly id: number; readonly json: string }[];
  secrets: Map<string, string>;
  epoch: number;
  held: boolean;
}

/** A journal that lasts as long as the process. */
export function memoryStore(): Store {
  const threads = new Map<string, Thread>();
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
      thread = { events: [], runIds: new Set(), letters: [], secrets: new Map(), epoch: 0, held: false };
      threads.set(threadId, thread);
    }
    return thread;
  }

  function read(threadId: string, range?: EventRange, runId?: string): JournalEvent[] {
    const { after, limit, maxBytes } = boundsOf(range);
    const events: JournalEvent[] = [];
    let bytes = 0;
    for (const event of (threads.get(threadId)?.events ?? []).slice(after)) {
      if (events.length === limit || bytes > maxBytes) break;
      if (runId !== undefined && event.runId !== runId) continue;
      events.push(JSON.parse(event.json));
      bytes += event.json.length;
    }
    return events;
  }

  function remove(threadId: string): void {
    for (const runId of threads.get(threadId)?.runIds ?? []) runs.delete(runId);
    threads.delete(threadId);
    if (notices.length > 0) notices = notices.filter((notice) => notice.threadId !== threadId);
  }

  function hold(threadId: string, thread: Thread): Claim {
    thread.held = true;
    const epoch = ++thread.epoch;
    const isHeld = (): boolean => threads.get(threadId) === thread && thread.epoch === epoch;
    const checkHeld = (): void => {
      checkOpen();
      if (!isHeld()) throw claimLost(threadId);
    };
    return claimOf(threadId, {
      epoch,
      events: read(threadId),
      async write({ events, summaries, texts, notices: added, charges }) {
        checkHeld();
        const rows = events.map((event) => ({ runId: event.runId, json: jsonOf(event) }));
        notices.push(...added);
        ledger.add(charges);
        for (const row of rows) thread.events.push(row);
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
