import { type Memory, type RunSummary, type Store, StoreError, UsageError } from "../core/index.ts";

const PAGE = 1000;
const AT_ONCE = 50;

export interface PruneOptions {
  readonly before: Date;
  /** Reports what would go, and deletes nothing. */
  readonly dryRun?: boolean;
  /** A memory in another database, which no `Agent` in this process has linked to the store. */
  readonly memory?: Memory;
}

export interface Pruned {
  readonly threadIds: string[];
  /** How many runs those threads held. */
  readonly runs: number;
}

interface Thread {
  readonly id: string;
  readonly subAgents: Thread[];
  readonly runs: number;
  readonly isOld: boolean;
  /** Set if every run is a sub-agent's. */
  readonly parentRunId: string | undefined;
}

/** Deletes the threads whose runs all ended before a time. A sub-agent's thread goes, or stays, with its parent's. */
export async function prune(store: Store, { before, dryRun = false, memory }: PruneOptions): Promise<Pruned> {
  if (!(before instanceof Date) || Number.isNaN(before.getTime())) throw new UsageError("before must be a valid Date.");
  if (memory) store.linkMemory?.(memory);
  const isOld = (run: RunSummary): boolean =>
    run.status !== "running" && run.status !== "waiting" && run.updatedAt < before.getTime();

  const roots = (await rootThreads(store, before, isOld)).filter((thread) => thread.isOld);
  const gone: Thread[] = [];
  for (let start = 0; start < roots.length; start += AT_ONCE) {
    const group = roots.slice(start, start + AT_ONCE);
    const deleted = await Promise.all(group.map((root) => dryRun || deleteIfStillOld(store, root, isOld)));
    for (const thread of group.filter((_, index) => deleted[index]).flatMap(familyOf)) gone.push(thread);
  }
  if (!dryRun) await store.erase?.({ rebuild: true });
  return { threadIds: gone.map((thread) => thread.id), runs: gone.reduce((sum, thread) => sum + thread.runs, 0) };
}

/** Of the threads that began before the time. */
async function rootThreads(store: Store, before: Date, isOld: (run: RunSummary) => boolean): Promise<Thread[]> {
  const threads = new Map<string, Thread>();
  for await (const { threadId: id } of runsBefore(store, before)) {
    if (threads.has(id)) continue;
    const runs = await store.listRuns({ threadId: id, limit: Infinity });
    const isSubAgent = runs.every((run) => run.forkedFrom === undefined && run.parentRunId !== undefined);
    const parentRunId = isSubAgent ? runs[0]?.parentRunId : undefined;
    threads.set(id, { id, subAgents: [], runs: runs.length, isOld: runs.every(isOld), parentRunId });
  }
  const roots: Thread[] = [];
  for (const thread of threads.values()) {
    const parent = thread.parentRunId === undefined ? undefined : await store.getRun(thread.parentRunId);
    if (parent) threads.get(parent.threadId)?.subAgents.push(thread);
    else roots.push(thread);
  }
  return roots;
}

async function* runsBefore(store: Store, before: Date): AsyncGenerator<RunSummary> {
  let page: RunSummary[] = [];
  do {
    const last = page.at(-1);
    // Both bounds move, because an index serves only one of them.
    const startedBefore = last ? last.startedAt + 1 : before.getTime();
    page = await store.listRuns({ startedBefore, limit: PAGE, before: last?.runId });
    yield* page;
  } while (page.length === PAGE);
}

/** Sub-agents come first, so that a prune that is cut short leaves none without its parent. */
function familyOf(thread: Thread): Thread[] {
  return [...thread.subAgents.flatMap(familyOf), thread];
}

/** The claim keeps a new run from starting between the second look and the deletion. */
async function deleteIfStillOld(store: Store, root: Thread, isOld: (run: RunSummary) => boolean): Promise<boolean> {
  const claim = await store.claim(root.id).catch((error: unknown) => {
    if (!(error instanceof StoreError && error.code === "thread_busy")) throw error;
  });
  if (!claim) return false;
  try {
    if (!(await store.listRuns({ threadId: root.id, limit: Number.MAX_SAFE_INTEGER })).every(isOld)) return false;
    for (const thread of familyOf(root)) await store.deleteThread(thread.id, { eraseLater: true });
    return true;
  } finally {
    await claim.release();
  }
}
