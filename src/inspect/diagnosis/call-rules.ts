import { closest, distance } from "fastest-levenshtein";
import { type CallState, callIn, type Failure, observationText, READ_RESULT_TOOL } from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { offeredTools } from "../../runtime/step/request.ts";
import { ofType, stepOfCall } from "../history.ts";
import { type Case, distinct, groupsOf, type Rule } from "./case.ts";
import { type Sequel, sequelsIn } from "./recovery.ts";
import type { PathEntry, Sighting, TimeSpent } from "./types.ts";

/** About 4,000 tokens of English, and far more of Chinese. */
const LARGE_CHARS = 16_000;
const SLOW_MS = 2000;
const SLOW_SHARE = 0.4;

/** These only follow from something else: a limit, a cancellation, a sibling's failure. */
const CONSEQUENCES: readonly Failure["code"][] = ["not_run", "cancelled", "outcome_unknown"];

export interface Failed {
  readonly call: CallState;
  readonly failure: Failure;
  readonly step: number;
  /** The tool that the call was meant for, if there is one. */
  readonly meant?: string;
  readonly sequel: Sequel;
}

export function failuresOf(run: Case): Failed[] {
  const offered = offeredTools(run.thread.config?.tools ?? [], run.thread.run.policy).map(({ name }) => name);
  let sequelOf: ReturnType<typeof sequelsIn> | undefined;
  return run.calls.flatMap((call) => {
    const failure = call.result?.observation;
    if (failure?.ok !== false || call.problem || CONSEQUENCES.includes(failure.code)) return [];
    const meant = failure.code === "unknown_tool" ? nearestName(call.tool, offered) : call.tool;
    sequelOf ??= sequelsIn(run.calls);
    return [{ call, failure, meant, step: stepOfCall(call.call.id), sequel: sequelOf(call, failure, meant) }];
  });
}

/** The calls above this one, outermost first. */
export function pathTo({ steps }: Case, callId: string): PathEntry[] {
  const parts = callId.split(".");
  return parts.slice(2).flatMap((_, depth) => {
    const above = callIn(steps[stepOfCall(callId) - 1]?.calls ?? [], parts.slice(0, depth + 2).join("."));
    return above ? { callId: above.call.id, tool: above.tool } : [];
  });
}

const failedCalls: Rule = (run) => {
  const stacks = new Map(ofType(run.events, "tool.finished").map(({ callId, stack }) => [callId, stack]));
  // A breaker that opens is the same trouble as the failures that opened it.
  const kindOf = (code: Failure["code"]): string => (code === "unavailable" ? "failed" : code);
  // Those that were made good stand apart, so that what is said of a group is true of each call in it.
  const keyOf = ({ call, failure, sequel }: Failed): string =>
    `${kindOf(failure.code)} ${call.tool} ${sequel.recovered} ${pathTo(run, call.call.id).map(({ tool }) => tool)}`;
  return groupsOf(failuresOf(run), keyOf).map(({ all, first, last }): Sighting => {
    const { call, failure, meant, sequel } = all.findLast((each) => each.failure.code !== "unavailable") ?? last;
    const path = pathTo(run, call.call.id);
    const facts = {
      ...{ tool: call.tool, steps: distinct(all.map(({ step }) => step)), calls: all.length },
      ...{ callId: call.call.id, error: excerpt(failure.error), ...sequel },
      ...{ parent: path.at(-1)?.tool, stack: stacks.get(call.call.id) },
    };
    const severity = sequel.recovered ? "note" : "warning";
    const common = { severity, step: first.step, phase: "acting", path: path.length > 0 ? path : undefined } as const;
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
  });
};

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
      stack: last.stack,
    },
  }));
};

const largeObservations: Rule = ({ calls, steps }) => {
  const reads = calls.filter(({ tool, result }) => tool === READ_RESULT_TOOL && result?.observation.ok);
  const reread = new Set(reads.map(({ input }) => Number(input.ref)));
  // A search goes through every earlier result, whole.
  const searchedAt = reads.findLast(({ input }) => input.ref === undefined)?.seq ?? 0;
  const large = calls.flatMap(({ tool, call, result, parentId }) => {
    // No request followed the last step, so the model was shown none of it.
    if (!result || parentId || tool === READ_RESULT_TOOL || stepOfCall(call.id) === steps.length) return [];
    const chars = observationText(result.observation).length;
    const shownChars = (result.shownChars ?? chars) < chars ? result.shownChars : undefined;
    if (shownChars === undefined && chars < LARGE_CHARS) return [];
    return [{ tool, callId: call.id, chars, shownChars, readOn: reread.has(result.seq) || searchedAt > result.seq }];
  });
  const isUnread = ({ shownChars, readOn }: (typeof large)[number]): boolean => shownChars !== undefined && !readOn;
  large.sort((left, right) => right.chars - left.chars);
  return groupsOf(large, (each) => `${each.tool} ${isUnread(each)}`).map(({ first: facts }) => ({
    code: "observation_too_large",
    severity: isUnread(facts) ? "warning" : "note",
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
