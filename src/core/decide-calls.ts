import { approvalNeeded, refusalOf } from "./approval.ts";
import { type Effect, record } from "./effects.ts";
import type { RunningThread } from "./fold.ts";
import { failure, type Observation } from "./observation.ts";
import { approverOf, type CallState, openCalls, type StepState, specOf } from "./state.ts";

/** Moves each call of a step along. All go in parallel but the writes, which go one at a time, in order. */
export function advanceCalls(thread: RunningThread, step: StepState): Effect[] {
  const spoiler = step.calls.find(
    ({ tool, result }) => result?.observation.ok === false && specOf(thread, tool)?.cancelSiblings,
  );
  const effects: Effect[] = [];
  let writeAhead = false;
  for (const call of openCalls(thread.run)) {
    // A write under way is left to finish, so that its outcome is known.
    const doomed = spoiler && !mayHaveWritten(thread, call);
    const effect = doomed ? abandon(thread, call, `${spoiler.tool} failed`) : advance(thread, step, call);
    const writes = specOf(thread, call.tool)?.effect === "write";
    // An approved write is checked in its turn, since a write before it may change what it would do.
    const takesTurn = effect?.type === "runCall" || (effect?.type === "checkCall" && call.approved);
    if (effect && !(takesTurn && writes && writeAhead)) effects.push(effect);
    writeAhead ||= writes;
  }
  return effects;
}

function advance(thread: RunningThread, step: StepState, call: CallState): Effect | undefined {
  const { status, tool, verdict } = call;
  const callId = call.call.id;
  if (status === "running" || status === "waiting") return undefined;
  if (call.settledBy) return observe(call, settlement(call, call.settledBy));
  if (status === "interrupted") {
    const shown = { approver: approverOf(thread, tool), input: call.input, masked: call.shown?.masked };
    return record({ type: "outcome.lost", callId, why: "The process stopped while this write was running.", ...shown });
  }
  const refusal = refusalOf(thread, call);
  if (refusal) return observe(call, refusal);
  if (call.problem) return observe(call, failure(tool, "invalid_input", call.problem));
  const spec = specOf(thread, tool);
  if (status === "requested" || !verdict || !spec) return { type: "checkCall", call };
  if (!verdict.ok) return observe(call, failure(tool, verdict.code, verdict.problem));
  if (spec.kind === "question")
    return record({ type: "question.asked", callId, question: String(call.input.question) });
  const request = approvalNeeded(thread, spec, call, step.taint);
  if (request) return { type: "askApproval", call, request };
  const rehearse = thread.run.policy.dryRun === true && spec.effect === "write" && spec.kind !== "agent";
  return { type: "runCall", call, rehearse };
}

function settlement({ tool, startedAt }: CallState, decision: NonNullable<CallState["settledBy"]>): Observation {
  switch (decision.type) {
    case "answer":
      return { tool, ok: true, data: decision.text };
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

/** Closes every open call without running another. `why` completes "… because". */
export function abandonCalls(thread: RunningThread, why: string): Effect[] {
  return openCalls(thread.run).map((call) => abandon(thread, call, why));
}

function abandon(thread: RunningThread, call: CallState, why: string): Effect {
  if (call.status === "running") return { type: "abortCall", call, why };
  if (call.settledBy) return observe(call, settlement(call, call.settledBy));
  return mayHaveWritten(thread, call)
    ? observe(call, unknownOutcome(call.tool, why))
    : observe(call, failure(call.tool, "not_run", `${call.tool} did not run, because ${why}.`));
}

function mayHaveWritten(thread: RunningThread, call: CallState): boolean {
  if (call.startedAt === undefined) return false;
  return call.repeatable === false || specOf(thread, call.tool)?.effect === "write";
}

export function unknownOutcome(tool: string, why: string): Observation {
  const error = `${tool} had started and was given up, because ${why}. It may or may not have taken effect.`;
  return failure(tool, "outcome_unknown", error, "Check before you repeat it.");
}

function observe({ call }: CallState, observation: Observation): Effect {
  return record({ type: "tool.finished", callId: call.id, observation });
}
