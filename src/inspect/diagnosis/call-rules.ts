import { closest, distance } from "fastest-levenshtein";
import { type CallState, type Failure, observationText, READ_RESULT_TOOL } from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { ofType, stepOfCall } from "../history.ts";
import { type Case, distinct, groupsOf, type Rule } from "./case.ts";
import type { Sighting, TimeSpent } from "./types.ts";

/** About 4,000 tokens of English, and far more of Chinese. */
const LARGE_CHARS = 16_000;
const SLOW_MS = 2000;
const SLOW_SHARE = 0.4;

/** These only follow from something else: a limit, a cancellation, a sibling's failure. */
const CONSEQUENCES: readonly Failure["code"][] = ["not_run", "cancelled", "outcome_unknown"];

const failedCalls: Rule = (run) => {
  const failed = run.calls.flatMap((call) => {
    const observation = call.result?.observation;
    const counts = observation?.ok === false && !call.problem && !CONSEQUENCES.includes(observation.code);
    return counts ? [{ call, failure: observation, step: stepOfCall(call.call.id) }] : [];
  });
  const offered = offeredTools(run.thread.config?.tools ?? [], run.thread.run.policy).map(({ name }) => name);
  const lastSuccess = lastSuccesses(run);
  // A breaker that opens is the same trouble as the failures that opened it.
  const kindOf = (code: Failure["code"]): string => (code === "unavailable" ? "failed" : code);
  return groupsOf(failed, ({ call, failure }) => `${kindOf(failure.code)} ${call.tool}`).map(
    ({ all, first, last }): Sighting => {
      const { call, failure } = all.findLast((each) => each.failure.code !== "unavailable") ?? last;
      const meant = failure.code === "unknown_tool" ? nearestName(call.tool, offered) : call.tool;
      const recovered = (lastSuccess.get(meant ?? "") ?? 0) > last.step;
      const facts = {
        ...{ tool: call.tool, steps: distinct(all.map(({ step }) => step)), calls: all.length },
        ...{ callId: call.call.id, error: excerpt(failure.error), recovered },
        parent: run.calls.find((each) => each.call.id === call.parentId)?.tool,
      };
      const common = { severity: recovered ? "note" : "warning", step: first.step, phase: "acting" } as const;
      switch (failure.code) {
        case "unknown_tool":
          return { ...common, code: "unknown_tool", facts: { ...facts, closest: meant } };
        case "invalid_input":
          return { ...common, code: "invalid_arguments", facts };
        case "denied":
        case "not_allowed":
        case "out_of_order":
          return { ...common, code: "call_refused", facts: { ...facts, refusal: failure.code } };
        case "expired":
          if (call.startedAt !== undefined) return { ...common, code: "tool_timeout", facts };
          return { ...common, code: "call_refused", facts: { ...facts, refusal: failure.code } };
        case "timeout":
          return { ...common, code: "tool_timeout", facts };
        default:
          return { ...common, code: "tool_failed", facts: { ...facts, childRunId: call.subagent?.runId } };
      }
    },
  );
};

function lastSuccesses({ calls }: Case): Map<string, number> {
  const succeeded = calls.filter(({ result }) => result?.observation.ok);
  return new Map(succeeded.map(({ tool, call }) => [tool, stepOfCall(call.id)]));
}

function nearestName(name: string, names: readonly string[]): string | undefined {
  if (names.length === 0) return undefined;
  const near = names.find((each) => each.includes(name) || name.includes(each)) ?? closest(name, names);
  return distance(name, near) <= Math.max(name.length, near.length) / 2 ? near : undefined;
}

/** Failures that the model never saw, since the tool's fallback took the call over. */
const replacedCalls: Rule = ({ events, calls }) => {
  const byId = new Map(calls.map((call) => [call.call.id, call]));
  return groupsOf(ofType(events, "tool.replaced"), ({ tool }) => tool).map(({ all, first, last }) => ({
    code: "tool_failed",
    severity: "note",
    step: stepOfCall(first.callId),
    phase: "acting",
    facts: {
      tool: byId.get(last.callId)?.call.tool ?? last.tool,
      steps: distinct(all.map(({ callId }) => stepOfCall(callId))),
      ...{ calls: all.length, callId: last.callId, error: excerpt(last.error), recovered: false, fallback: last.tool },
    },
  }));
};

const largeObservations: Rule = ({ calls }) => {
  const reread = new Set(calls.filter(({ tool }) => tool === READ_RESULT_TOOL).map(({ input }) => input.ref));
  const large = calls.flatMap(({ tool, call, result, parentId }) => {
    if (!result || parentId || tool === READ_RESULT_TOOL) return [];
    const chars = observationText(result.observation).length;
    const shownChars = (result.shownChars ?? chars) < chars ? result.shownChars : undefined;
    if (shownChars === undefined && chars < LARGE_CHARS) return [];
    return [{ tool, callId: call.id, chars, shownChars, readOn: reread.has(result.seq) }];
  });
  large.sort((left, right) => right.chars - left.chars);
  return groupsOf(large, ({ tool }) => tool).map(({ first: facts }) => ({
    code: "observation_too_large",
    severity: facts.shownChars !== undefined && !facts.readOn ? "warning" : "note",
    step: stepOfCall(facts.callId),
    phase: "observing",
    facts,
  }));
};

const suspiciousText: Rule = ({ events }) =>
  groupsOf(ofType(events, "tool.finished"), ({ flagged, observation }) =>
    flagged?.length ? observation.tool : undefined,
  ).map(({ first: { callId, observation, flagged } }) => ({
    code: "suspicious_text",
    severity: "warning",
    step: stepOfCall(callId),
    phase: "observing",
    facts: { tool: observation.tool, callId, passage: excerpt(flagged?.[0] ?? "") },
  }));

export const CALL_RULES: readonly Rule[] = [failedCalls, replacedCalls, largeObservations, suspiciousText];

/** Tools that took much of the run's working time. `callMs` is each call's. */
export function slowTools({ calls }: Case, time: TimeSpent, callMs: ReadonlyMap<string, number>): Sighting[] {
  const msOf = ({ call }: CallState): number => callMs.get(call.id) ?? 0;
  // A time-out has a finding of its own, a sub-agent's time is a whole run's, and a parent's is its children's.
  const slow = calls.filter(
    (call) => call.result?.observation.ok && !call.subagent && call.children.length === 0 && msOf(call) >= SLOW_MS,
  );
  slow.sort((left, right) => msOf(right) - msOf(left));
  return groupsOf(slow, ({ tool }) => tool).flatMap(({ all, first }): Sighting[] => {
    // Calls of one step run side by side, so the slowest of each is what the run waited for.
    const waited = groupsOf(all, ({ call }) => String(stepOfCall(call.id))).map((step) => msOf(step.first));
    const share = waited.reduce((sum, ms) => sum + ms, 0) / (time.totalMs - time.waitingMs);
    if (share < SLOW_SHARE) return [];
    const facts = { tool: first.tool, callId: first.call.id, ms: msOf(first), share: Math.round(share * 100) / 100 };
    return [{ code: "tool_slow", severity: "note", step: stepOfCall(facts.callId), phase: "acting", facts }];
  });
}
