import {
  foldAll,
  type JournalEvent,
  type Json,
  mayHaveMessage,
  type RunState,
  type Store,
  sameJson,
  type Tail,
} from "../core/index.ts";
import { type Caller, requireOperator } from "./auth.ts";
import { HttpError } from "./errors.ts";
import type { Position } from "./follow.ts";
import type { Task } from "./schemas.ts";

/** All that waits goes into the next request at once. */
const MOST_WAITING_PARTS = 100;

export interface MessagePosition extends Position {
  /** The run was waiting, so the words are kept for its next step. */
  readonly kept?: boolean;
}

/** The thread's tail, or all of it if an earlier run may hold a message whose id starts so. */
export async function readForMessage(store: Store, threadId: string, idPrefix: string | undefined): Promise<Tail> {
  const tail = await store.readTail(threadId);
  const mayBeEarlier = idPrefix !== undefined && tail.from !== undefined && mayHaveMessage(tail.from, idPrefix);
  return mayBeEarlier ? { events: await store.readThread(threadId) } : tail;
}

/** Where the reply to a message begins; undefined when the thread has no such message. */
export function positionOfMessage(thread: readonly JournalEvent[], id: string): MessagePosition | undefined {
  const at = thread.findLastIndex((event) => event.type === "message.received" && event.id === id);
  const message = thread[at];
  if (!message) return undefined;
  const { threadId } = message;
  const taker = thread.slice(at).find(({ type }) => type === "step.started" || type === "run.started");
  if (taker?.type === "run.started") return { runId: taker.runId, threadId, after: 0 };
  const before = thread.slice(0, at).findLast(({ type }) => type.startsWith("run."));
  const kept = before?.type === "run.finished";
  // A waiting run adds nothing more, so its stream repeats the event that says what it waits for.
  return { runId: message.runId, threadId, after: (kept ? before : message).seq - 1, kept };
}

/** Refuses words that the thread's latest run should not take from this caller. Gives that run. */
export function checkMessage(caller: Caller, { events, from }: Tail, terms: Partial<Task>): RunState {
  const { run, inbox } = foldAll(events, from);
  if (!run) throw new HttpError("not_found", "The thread was deleted.");
  // The rules were given for the operator's own task, and would approve whatever these words ask for.
  if (run.policy.autoApprove?.length) requireOperator(caller, "add words to a run that approves calls by rule");
  const changed = changedTerm(run, terms);
  if (changed) {
    const advice = "Settle or cancel it first, or send the message alone.";
    throw new HttpError("conflict", `The run ${run.runId} is waiting, and its ${changed} cannot change. ${advice}`);
  }
  if (inbox.length >= MOST_WAITING_PARTS) {
    throw new HttpError("conflict", `Too many messages wait for the run ${run.runId} to take its next step.`);
  }
  return run;
}

/** Words that were sent with `readOnly` must not join a run that may write. */
function changedTerm({ policy, limits, userId, context }: RunState, terms: Partial<Task>): string | undefined {
  const { readOnly = false, dryRun = false, allowTools, autoApprove = [] } = policy;
  const has = { readOnly, dryRun, allowTools, autoApprove, userId, context, ...limits };
  const wanted: Record<string, unknown> = { ...terms, ...terms.limits };
  const names = [...Object.keys(has), ...Object.keys(terms.limits ?? {})];
  return names.find((name) => wanted[name] !== undefined && !sameJson(wanted[name] as Json, Reflect.get(has, name)));
}
