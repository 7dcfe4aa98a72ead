import { type JournalEvent, type RunSummary, type Store, UsageError } from "../core/index.ts";

/** A run, with all that its thread held before it. */
export interface History {
  readonly summary: RunSummary;
  readonly earlier: readonly JournalEvent[];
  readonly own: readonly JournalEvent[];
}

export async function readHistory(store: Store, runId: string): Promise<History> {
  const summary = await store.getRun(runId);
  const events = summary ? await store.readThread(summary.threadId) : [];
  const start = events.findIndex((event) => event.runId === runId);
  if (!summary || start < 0) throw new UsageError(`There is no run ${runId} in this store.`, "not_found");
  return { summary, earlier: events.slice(0, start), own: events.filter((event) => event.runId === runId) };
}

export function ofType<Type extends JournalEvent["type"]>(
  events: readonly JournalEvent[],
  type: Type,
): JournalEvent<Type>[] {
  return events.filter((event) => event.type === type) as JournalEvent<Type>[];
}

/** A call's id begins with its step, as in "3.1". */
export function stepOfCall(callId: string): number {
  return Number.parseInt(callId, 10);
}
