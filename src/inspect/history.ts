import {
  type JournalEvent,
  type Json,
  type NewEvent,
  type RunSummary,
  type Store,
  Transcript,
  UsageError,
} from "../core/index.ts";
import { placeholdersIn } from "../safety/index.ts";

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

/** The thread as the run left it, or as it stood after the event `through`. */
export function transcriptOf({ earlier, own }: Omit<History, "summary">, through = Infinity): Transcript {
  return new Transcript([...earlier, ...own.filter(({ seq }) => seq <= through)]);
}

export function ofType<Event extends NewEvent, Type extends Event["type"]>(
  events: readonly Event[],
  type: Type,
): Extract<Event, { readonly type: Type }>[] {
  return events.filter((event): event is Extract<Event, { readonly type: Type }> => event.type === type);
}

/** A call's id begins with its step, as in "3.1". */
export function stepOfCall(callId: string): number {
  return Number.parseInt(callId, 10);
}

/** A sub-agent's run and thread are named after the parent and its call, as in "abc-3.1". */
export function isSubagentId(id: string): boolean {
  return /-\d+(\.\d+)+$/.test(id);
}

export function placeholdersOf(events: readonly JournalEvent[]): string[] {
  return placeholdersIn(events as unknown as Json);
}

/** The thread's redacted values, if these events need them. */
export async function secretsOf(
  store: Store,
  threadId: string,
  events: readonly JournalEvent[],
): Promise<Record<string, string>> {
  const [first] = events;
  // A sub-agent's values are kept with its parent's, and may not have reached the parent's events.
  const isChild = first?.type === "run.started" && first.parent !== undefined;
  const delegates = ofType(events, "tool.started").some(({ childRunId }) => childRunId !== undefined);
  if (isChild || (!delegates && placeholdersOf(events).length === 0)) return {};
  return store.readSecrets(threadId);
}
