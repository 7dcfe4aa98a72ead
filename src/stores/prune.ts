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
  runs: number;
  isOld: boolean;
  /** Set while every run seen is a sub-agent's. */
  parentRunId: string | undefined;
}

/** Deletes the threads whose runs all ended before a time. A sub-agent's thread goes, or stays, with its parent's. */
export async function prune(store: Store, { before, dryRun = false, memory }: PruneOptions): Promise<Pruned> {
  if (!(before instanceof Date) || Number.isNaN(before.getTime())) throw new UsageError("before must be a valid Date.");
  if (memory) store.linkMemory?.(memory);
  const isOld = (run: RunSummary): boolean =>
    run.status !== "running" && run.status !== "waiting" && run.updatedAt < before.getTime();

  const roots = (await rootThreads(store, isOld)).filter((thread) => thread.isOld);
  const gone: Thread[] = [];
  for (let start = 0; start < roots.length; start += AT_ONCE) {
    const group = roots.slice(start, start + AT_ONCE);
    const deleted = await Promise.all(group.map((root) => dryRun || deleteIfStillOld(store, root, isOld)));
    for (const thread of group.filter((_, index) => deleted[index]).flatMap(familyOf)) gone.push(thread);
  }
  if (!dryRun) await store.erase?.();
  return { threadIds: gone.map((thread) => thread.id), runs: gone.reduce((sum, thread) => sum + thread.runs, 0) };
}

async function rootThreads(store: Store, isOld: (run: RunSummary) => boolean): Promise<Thread[]> {
  const threads = new Map<string, Thread>();
  for await (const run of everyRun(store)) {
    const parentRunId = run.forkedFrom === undefined ? run.parentRunId : undefined;
    const thread = threads.get(run.threadId) ?? { id: run.threadId, subAgents: [], runs: 0, isOld: true, parentRunId };
    threads.set(thread.id, thread);
    thread.runs += 1;
    thread.isOld &&= isOld(run);
    if (parentRunId === undefined) thread.parentRunId = undefined;
  }
  const roots: Thread[] = [];
  for (const thread of threads.values()) {
    const parent = thread.parentRunId === undefined ? undefined : await store.getRun(thread.parentRunId);
    if (parent) threads.get(parent.threadId)?.subAgents.push(thread);
    else roots.push(thread);
  }
  return roots;
}

async function* everyRun(store: Store): AsyncGenerator<RunSummary> {
  let page: RunSummary[] = [];
  do {
    page = await store.listRuns({ limit: PAGE, before: page.at(-1)?.runId });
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
