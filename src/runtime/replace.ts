import {
  EMPTY_THREAD,
  excerpt,
  fold,
  foldAll,
  type JournalEvent,
  observationText,
  pendingOf,
  type RunPolicy,
  type StandingWrite,
  type Store,
  UsageError,
  type Withdrawal,
  writesIn,
} from "../core/index.ts";

const RESULT_CHARS = 500;

/** The starts of a thread's runs, without those that were replaced. */
export function standingRuns(events: readonly JournalEvent[]): JournalEvent<"run.started">[] {
  const standing: JournalEvent<"run.started">[] = [];
  for (const event of events) {
    if (event.type !== "run.started") continue;
    const cut = event.replaces ? standing.findIndex(({ runId }) => runId === event.replaces?.runId) : -1;
    if (cut >= 0) standing.length = cut;
    standing.push(event);
  }
  return standing;
}

/** What goes when a run is replaced: it and all later turns. `events` are the thread's, with no call left open. */
export function withdrawalOf(events: readonly JournalEvent[], runId: string): Withdrawal {
  const start = events.filter((event) => event.type === "run.started").find((event) => event.runId === runId);
  if (!start) throw new UsageError(`replaces names ${runId}, which is not a run of this thread.`, "not_found");
  if (!standingRuns(events).includes(start)) {
    throw new UsageError(`The run ${runId} has been replaced already.`, "conflict");
  }

  const from = taskSeqOf(events, start);
  const isSummary = (event: JournalEvent): boolean =>
    event.type === "context.compacted" && event.strategy !== "mask" && event.through >= from;
  const summarised = start.replaces?.summarised || events.some(isSummary) || undefined;
  return { runId, from, writes: writesSince(events, start), summarised };
}

/** What a new thread must ask about when it does a run of another thread again. It learns nothing else of that run. */
export async function cautionAfter(store: Store, runId: string, userId: string | undefined): Promise<RunPolicy> {
  const earlier = await store.getRun(runId);
  const events = earlier && earlier.userId === userId ? await store.readThread(earlier.threadId) : [];
  const start = events.filter((event) => event.type === "run.started").find((event) => event.runId === runId);
  if (!start) throw new UsageError(`replaces names ${runId}, which is not a run of this user.`, "not_found");
  const { run } = foldAll(events);
  // Nobody can say yet what such a run writes.
  const isUnsettled = !run?.ending || pendingOf(run).some(({ type }) => type === "unknown_outcome");
  const tools = [...(start.policy?.confirmTools ?? []), ...writesSince(events, start).map(({ tool }) => tool)];
  return {
    confirmTools: tools.length > 0 ? [...new Set(tools)] : undefined,
    confirmWrites: isUnsettled || start.policy?.confirmWrites,
  };
}

function writesSince(events: readonly JournalEvent[], start: JournalEvent<"run.started">): StandingWrite[] {
  const byCall = new Map<string, StandingWrite[]>();
  let thread = EMPTY_THREAD;
  for (const event of events) {
    thread = fold(thread, event);
    if (event.seq < start.seq || (event.type !== "tool.finished" && event.type !== "tool.reported")) continue;
    const call = thread.run?.step?.calls.find(({ call }) => call.id === event.callId);
    if (!call?.result) continue;
    const result = excerpt(observationText(call.result.observation), RESULT_CHARS);
    const writes = writesIn(thread, [call]).map((write, index, all) => {
      return { ...write, call: call.call.key, result: index === all.length - 1 ? result : undefined };
    });
    byCall.set(call.call.key, writes);
  }
  // The model was told of these with the task that now goes.
  const inherited = start.replaces?.writes ?? [];
  return [...inherited, ...[...byCall.values()].flat()];
}

/** A first run's task follows its `history`, which stays. */
function taskSeqOf(events: readonly JournalEvent[], { runId, seq }: JournalEvent<"run.started">): number {
  return events.find((event) => event.type === "history.ended" && event.runId === runId)?.seq ?? seq;
}
