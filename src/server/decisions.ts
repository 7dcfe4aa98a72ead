import type { z } from "zod";
import {
  type Decision,
  foldAll,
  type JournalEvent,
  type Json,
  pendingOf,
  type Store,
  sameJson,
  type Tail,
} from "../core/index.ts";
import { decryptSecrets, placeholdersIn, restore, Vault } from "../safety/index.ts";
import { type Caller, requireOperator } from "./auth.ts";
import { HttpError } from "./errors.ts";
import type * as schemas from "./schemas.ts";

export type GivenDecisions = Readonly<Record<string, z.infer<typeof schemas.decision>>>;

export interface SortedDecisions {
  /** Those that have yet to be journalled. */
  readonly fresh: Record<string, Decision>;
  /** The requests that the caller was found to have the right to settle. */
  readonly requests: Record<string, number>;
  /** The `seq` before the first event that these decisions caused, or will cause. */
  readonly after: number;
}

/**
 * Checks that the caller may make these decisions, and sets apart those that the journal has already, as it does
 * when a request is retried. `mayBeRetry` says that the request has an Idempotency-Key.
 */
export function sortDecisions(
  caller: Caller,
  runId: string,
  { events: thread, from }: Tail,
  given: GivenDecisions,
  mayBeRetry: boolean,
): SortedDecisions {
  const { run, seq } = foldAll(thread, from);
  const pending = run?.runId === runId ? pendingOf(run) : [];
  const made = thread.filter((event) => event.type === "decision.made").filter((event) => event.runId === runId);
  const fresh: Record<string, Decision> = {};
  let after = seq;
  for (const [callId, { request, ...decision }] of Object.entries(given)) {
    const asked = pending.find(({ id }) => id === callId);
    const earlier = made.findLast(
      (event) => event.callId === callId && mayRepeat(caller, event) && sameJson(event.decision, decision as Json),
    );
    if (!asked || (request !== undefined && request !== asked.request)) {
      const open = pending.map(({ id, request }) => `${id} (request ${request})`).join(", ") || "nothing";
      if (!earlier) throw new HttpError("conflict", `${callId} is not pending as given. The run waits for ${open}.`);
      after = Math.min(after, earlier.seq - 1);
      continue;
    }
    if (asked.approver !== "user") requireOperator(caller, `settle a call of ${asked.tool}`);
    // A host is remembered for every tool, not just for those that are marked for users.
    if (decision.type === "approve" && decision.remember === "host") requireOperator(caller, "allow a host");
    // Taking a retried "retry" for a new one would repeat a write.
    if (earlier && mayBeRetry && request === undefined) {
      const advice = `To decide the same again, add "request": ${asked.request}.`;
      throw new HttpError("conflict", `${callId} was decided so before, and asks anew. ${advice}`);
    }
    fresh[callId] = decision;
  }
  return { fresh, after, requests: Object.fromEntries(pending.map(({ id, request }) => [id, request])) };
}

/** Being told "you sent this before" would let a user guess at input that is hidden from them. */
export function mayRepeat({ role, userId }: Caller, { decision, by }: JournalEvent<"decision.made">): boolean {
  return decision.type !== "input" || role === "operator" || by === userId;
}

/** Input is journalled redacted. To tell a repeat from other input of the same shape, this puts its values back. */
export async function withRealInputs(store: Store, events: readonly JournalEvent[]): Promise<readonly JournalEvent[]> {
  const hiddenIn = (event: JournalEvent): string[] =>
    event.type === "decision.made" && event.decision.type === "input" ? placeholdersIn(event.decision.data) : [];
  const first = events.find((event) => hiddenIn(event).length > 0);
  if (!first) return events;
  const vault = new Vault(decryptSecrets(await store.readSecrets(first.threadId)));
  return events.map((event) => {
    const values = new Map(hiddenIn(event).map((each) => [each, vault.valueBehind(each) ?? each]));
    if (event.type !== "decision.made" || values.size === 0) return event;
    return { ...event, decision: restore(event.decision, values) as Decision };
  });
}
