import { type Effect, record } from "../effects.ts";
import type { NewEvent } from "../events.ts";
import { failure, type Observation } from "../observation.ts";
import { approvalNeeded, refusalOf, writesItself } from "../policy/approval.ts";
import { approverOf, findCall, type RunningThread, specOf } from "../state.ts";
import { mayWrite, type ToolSpec } from "../tool-spec.ts";
import { noteQueued, tallyOf, wasQueued } from "./siblings.ts";
import { type CallState, isOpen } from "./state.ts";
import { withChildren } from "./writes.ts";

/**
 * Moves siblings along: the model's calls, or one call's children. All go in parallel but those that may write, which
 * go one at a time, in order. A model cannot await a call, so its reads also keep their place among those: each sees the
 * writes before it, and none after. `asIfRejoined` asks what dormant calls would do once their parent's code is back.
 */
export function advanceCalls(thread: RunningThread, calls: readonly CallState[], asIfRejoined = false): Effect[] {
  const tally = tallyOf(calls);
  const { open, atWork, failures } = tally;
  const spoilers = failures.filter(({ tool }) => specOf(thread, tool)?.cancelSiblings);
  if (atWork === open.length && spoilers.length === 0) return [];
  const effects: Effect[] = [];
  let room = thread.run.limits.callsPerStep;
  let [writeAhead, readAhead] = [false, false];
  let unqueuedLeft = open.length - tally.queued;
  for (const call of open) {
    if (!wasQueued(call)) unqueuedLeft--;
    else if (writeAhead && spoilers.length === 0) {
      if (unqueuedLeft === 0) break;
      continue;
    }
    const spec = call.kind ? undefined : specOf(thread, call.tool);
    const writes = mayWrite(spec);
    // A question is put to the person at once, with the approvals.
    const reads = !writes && !call.parentId && spec?.kind !== "question";
    const isStarting = call.status === "requested" || call.status === "checked";
    const isHeld = (call.dormant && !asIfRejoined && call.status !== "running") || (isStarting && room <= 0);
    // A call that was made after the failure was made in spite of it.
    const spoiler = spoilers.find(({ seq }) => seq > call.seq);
    // A write under way is left to finish, so that its outcome is known.
    const isDoomed = spoiler && !(writes && call.startedAt !== undefined);
    const own = isHeld ? [] : isDoomed ? abandon(thread, call, `${spoiler.tool} failed`) : advance(thread, call);
    const isBehind = writes ? writeAhead || readAhead : reads && writeAhead;
    const isQueued = isBehind && own.some((effect) => takesTurn(effect, call));
    if (isQueued) noteQueued(tally, call);
    else effects.push(...own);
    if (call.status === "running" || (own.length > 0 && !isQueued)) room--;
    writeAhead ||= writes;
    readAhead ||= reads;
  }
  return effects;
}

/** An approved write is checked in its turn, since a write before it may change what it would do. */
function takesTurn(effect: Effect, call: CallState): boolean {
  if (effect.type === "runCall") return effect.call === call;
  if (effect.type === "askApproval")
    return effect.call === call && call.verdict?.ok === true && !!call.verdict.asksInTurn;
  return effect.type === "checkCall" && effect.call === call && call.approved === true;
}

/** Whether a sibling before this call may yet write. */
export function isBehindWrite(thread: RunningThread, { call, parentId }: CallState): boolean {
  const siblings = (parentId ? findCall(thread.run, parentId)?.children : thread.run.step?.calls) ?? [];
  const first = tallyOf(siblings).open.find(
    (each) => each.call.id === call.id || (!each.kind && mayWrite(specOf(thread, each.tool))),
  );
  return first !== undefined && first.call.id !== call.id;
}

function advance(thread: RunningThread, call: CallState): Effect[] {
  const { status, children, closing, settledBy } = call;
  const isDue = call.wakeAt !== undefined && call.wakeAt <= thread.run.updatedAt;
  if (status === "running") {
    return closing ? abandonCalls(thread, children, closing, { sparingWrites: true }) : advanceCalls(thread, children);
  }
  // What was under way below it when its code stopped is seen to its end first.
  const running = tallyOf(children).open.filter((child) => child.status === "running");
  if (running.length > 0) return running.flatMap((child) => advance(thread, child));
  if (status === "waiting") return isDue ? close(thread, call, expiry(thread, call)) : [];
  if (status === "suspended" && !isDue && advanceCalls(thread, children, true).length === 0) return [];
  if (settledBy?.type === "input") return [{ type: "runCall", call, dryRun: false }];
  if (settledBy) return close(thread, call, settlement(call, settledBy));
  return start(thread, call);
}

/** The one path of every call: checked, approved, started. */
function start(thread: RunningThread, call: CallState): Effect[] {
  const { status, tool, verdict } = call;
  if (call.kind === "once") return close(thread, call, { tool, ok: true, data: call.input.value ?? null });
  if (call.kind) return [{ type: "runCall", call, dryRun: false }];
  if (status === "interrupted") {
    const doubt = { code: "process_stopped", why: "The process stopped while this write was running." } as const;
    const shown = { approver: approverOf(thread, tool), input: call.input, masked: call.shown?.masked };
    return [record({ type: "outcome.lost", callId: call.call.id, ...doubt, ...shown })];
  }
  const refusal = refusalOf(thread, call);
  if (refusal?.code === "unknown_tool" && isHalfDone(call))
    return [record(cannotGoOn(call, refusal.code, refusal.error))];
  if (refusal) return close(thread, call, refusal);
  const spec = specOf(thread, tool);
  if (call.problem) return close(thread, call, failure(tool, "invalid_input", call.problem, schemaHint(call, spec)));
  if (status !== "checked" || !verdict || !spec) return [{ type: "checkCall", call }];
  if (!verdict.ok) {
    if (verdict.code === "invalid_input" && isHalfDone(call))
      return [record(cannotGoOn(call, verdict.code, verdict.problem))];
    const hint = verdict.code === "invalid_input" ? schemaHint(call, spec) : undefined;
    return close(thread, call, failure(tool, verdict.code, verdict.problem, hint));
  }
  const request = approvalNeeded(thread, spec, call);
  if (request) return [{ type: "askApproval", call, request }];
  return [{ type: "runCall", call, dryRun: thread.run.policy.dryRun === true && writesItself(spec) }];
}

export function isHalfDone({ children, firstChild = 0 }: CallState): boolean {
  return children.length > firstChild;
}

/** Failing a call that is half done would invite the model to mend it, and so to make its writes again. */
export function cannotGoOn(
  { call, tool }: CallState,
  change: "unknown_tool" | "invalid_input",
  problem: string,
): NewEvent<"tool.diverged"> {
  return {
    type: "tool.diverged",
    callId: call.id,
    why: `${tool} is half done, and cannot run again. ${problem}`,
    facts: { change },
  };
}

/** The model may never have seen a deferred tool's schema, or may have lost it to a compaction. */
function schemaHint({ parentId }: CallState, spec: ToolSpec | undefined): string | undefined {
  if (!spec?.deferred || parentId) return undefined;
  return `The input of ${spec.name} is: ${JSON.stringify({ ...spec.inputSchema, $schema: undefined })}`;
}

/** How a wait ends when its time has come. */
function expiry(thread: RunningThread, { tool, kind, pending: [asked] }: CallState): Observation {
  if (!asked) return { tool, ok: true, data: null };
  if (asked.type === "input") {
    const isWrite = !kind && writesItself(specOf(thread, tool));
    const hint = isWrite ? "It may have taken effect. Check before you repeat it." : undefined;
    return failure(tool, "expired", `No input for ${asked.name} came in time.`, hint);
  }
  return failure(
    tool,
    "expired",
    `Nobody approved this call in time, so ${tool} did not run.`,
    "Say that it was not done.",
  );
}

function settlement({ tool, startedAt }: CallState, decision: NonNullable<CallState["settledBy"]>): Observation {
  switch (decision.type) {
    case "answer":
      return { tool, ok: true, data: decision.text };
    case "input":
      return { tool, ok: true, data: decision.data };
    case "happened":
      return { tool, ok: true, data: decision.result ?? "A person confirmed that this took effect." };
    case "deny": {
      const [what, report] =
        startedAt === undefined
          ? [`A person denied this call, so ${tool} did not run.`, "not done"]
          : [`${tool} had started, and a person gave it up. It is not known to have taken effect.`, "not confirmed"];
      const error = decision.reason ? `${what} Their reason: ${decision.reason}` : what;
      return failure(tool, "denied", error, `Do not call it again unless asked to. Say that it was ${report}.`);
    }
  }
}

/** Closes every open call among siblings without running another. `why` completes "… because". */
export function abandonCalls(
  thread: RunningThread,
  calls: readonly CallState[],
  why: string,
  { sparingWrites = false } = {},
): Effect[] {
  return tallyOf(calls).open.flatMap((call) => abandon(thread, call, why, sparingWrites));
}

function abandon(thread: RunningThread, call: CallState, why: string, sparingWrites = false): Effect[] {
  const { tool, status, startedAt, children, settledBy } = call;
  const spec = call.kind ? undefined : specOf(thread, tool);
  const below = abandonCalls(thread, children, why, { sparingWrites });
  if (status === "running") {
    const waits = children.some(({ kind, result }) => kind !== "once" && !result?.observation.ok);
    const isSpared = sparingWrites && writesItself(spec) && !spec?.uses && !waits;
    return isSpared ? advanceCalls(thread, children) : [{ type: "abortCall", call, why }, ...below];
  }
  if (children.some(isOpen)) return below;
  if (settledBy) return close(thread, call, settlement(call, settledBy));
  if (startedAt !== undefined && (call.repeatable === false || spec?.effect === "write")) {
    return close(thread, call, unknownOutcome(tool, why));
  }
  const hasBegun = children.length > 0 || call.subagent !== undefined;
  return close(
    thread,
    call,
    hasBegun ? stopped(tool, why) : failure(tool, "not_run", `${tool} did not run, because ${why}.`),
  );
}

export function unknownOutcome(tool: string, why: string): Observation {
  const error = `${tool} had started and was given up, because ${why}. It may or may not have taken effect.`;
  return failure(tool, "outcome_unknown", error, "Check before you repeat it.");
}

export function stopped(tool: string, why: string): Observation {
  return failure(tool, "cancelled", `${tool} was stopped, because ${why}.`);
}

/** Gives a call its one observation, once each of its children has theirs. */
function close(thread: RunningThread, call: CallState, observation: Observation): Effect[] {
  if (call.children.some(isOpen)) {
    return abandonCalls(thread, call.children, `${call.tool} had ended`, { sparingWrites: true });
  }
  const outcome = withChildren(thread, call, { observation, untrusted: call.settledBy?.type === "input" || undefined });
  return [record({ type: "tool.finished", callId: call.call.id, ...outcome })];
}
