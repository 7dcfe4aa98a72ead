import {
  allCalls,
  findCall,
  findLoop,
  type Limits,
  openCalls,
  pendingOf,
  phaseOf,
  type RunState,
  type StepState,
  withDigest,
} from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { changesBetween } from "../agent-changes.ts";
import { ofType, stepOfCall } from "../history.ts";
import { type Case, distinct, groupsOf, type Rule } from "./case.ts";
import type { Sighting } from "./types.ts";

const LIMITS: readonly (keyof Limits)[] = [
  "steps",
  "callsPerStep",
  "childCalls",
  "tokens",
  "cost",
  "costUsd",
  "seconds",
];
/** The runtime's warnings that can change an answer. */
const GRAVE_WARNINGS: readonly string[] = [
  "prompt_truncated",
  "summary_failed",
  "memory_unavailable",
  "image_omitted",
  "stray_error",
];

const loop: Rule = ({ events, thread, steps, endedBy, stepAt }) => {
  const noticed = ofType(events, "loop.noticed").at(-1);
  const seenAt = thread.run.imported ? lastLoopIn(thread.run, steps) : noticed && stepAt(noticed);
  const through = endedBy === "loop" ? steps.length : seenAt;
  if (!through) return [];
  const recent = steps.slice(0, through).reduce(withDigest, []);
  const found = findLoop({ ...thread.run, freshFrom: 0, step: steps[through - 1], recent });
  if (!found) return [];
  const round = steps.slice(Math.max(0, through - found.repeats - found.period), through);
  const failure = round.at(-1)?.calls.find(({ result }) => result?.observation.ok === false)?.result?.observation;
  const error = failure?.ok === false ? excerpt(failure.error) : undefined;
  const facts = { tools: found.tools, steps: round.map(({ number }) => number), error };
  const severity = endedBy === "loop" ? "cause" : thread.run.imported ? "warning" : "note";
  return [{ code: "loop", severity, step: facts.steps[0] ?? 0, phase: "observing", facts }];
};

/** Nothing watched another program's run for loops. */
function lastLoopIn(run: RunState, steps: readonly StepState[]): number | undefined {
  let recent: RunState["recent"] = [];
  const looping = steps.filter((step) => {
    recent = withDigest(recent, step);
    return findLoop({ ...run, freshFrom: 0, step, recent });
  });
  return looping.at(-1)?.number;
}

const limit: Rule = ({ thread, calls, steps, endedBy }) => {
  const name = LIMITS.find((each) => each === endedBy);
  if (!name) return [];
  const counted =
    name === "callsPerStep"
      ? (steps.at(-1)?.calls ?? [])
      : calls.filter(({ parentId }) => !!parentId === (name === "childCalls"));
  const [busiest] = groupsOf(counted, ({ tool }) => tool).sort((left, right) => right.all.length - left.all.length);
  const facts = { limit: name, value: thread.run.limits[name], busiest: busiest?.first.tool };
  const phase = openCalls(thread.run).length > 0 ? "acting" : "reasoning";
  const common = { code: "limit", severity: "cause", step: steps.length, phase } as const;
  return [{ ...common, facts: { ...facts, calls: busiest?.all.length ?? 0 } }];
};

const waiting: Rule = ({ thread }) =>
  (thread.run.ending?.status === "waiting" ? pendingOf(thread.run) : []).map((pending) => {
    const { type, tool, id } = pending;
    const why = excerpt(pending.type === "question" ? pending.question : "why" in pending ? pending.why : pending.name);
    const facts = { type, tool, callId: id, why };
    return { code: "waiting", severity: "cause", step: stepOfCall(id), phase: "waiting", facts };
  });

const sleeping: Rule = ({ thread: { run }, steps, endedBy }) => {
  const wakeAt = run.ending?.wakeAt;
  const sleeper = allCalls(openCalls(run)).find((call) => call.wakeAt === wakeAt);
  if (endedBy !== "sleep" || wakeAt === undefined || !sleeper) return [];
  const { tool, call } = (sleeper.kind && findCall(run, sleeper.parentId ?? "")) || sleeper;
  const facts = { type: "sleep", tool, callId: call.id, why: new Date(wakeAt).toJSON() } as const;
  return [{ code: "waiting", severity: "cause", step: steps.length, phase: "waiting", facts }];
};

const unfinished: Rule = ({ thread, steps }) => {
  const { ending, asking, updatedAt } = thread.run;
  if (ending) return [];
  const tool = allCalls(openCalls(thread.run)).findLast(({ status }) => status === "running")?.tool;
  const step = asking?.number ?? steps.length;
  return [{ code: "unfinished", severity: "cause", step, phase: phaseOf(thread), facts: { tool, since: updatedAt } }];
};

const cancelled: Rule = ({ thread, steps, events, endedBy, stepAt }) => {
  const interrupted = ofType(events, "run.interrupted").find(({ cause }) => cause !== "seconds");
  if (thread.run.ending?.status !== "cancelled" || !interrupted) return [];
  const step = stepAt(interrupted);
  const tool = steps[step - 1]?.calls.find(({ result }) => !result || result.seq > interrupted.seq)?.tool;
  const facts = { superseded: endedBy === "superseded", tool };
  return [{ code: "cancelled", severity: "cause", step, phase: tool ? "acting" : "reasoning", facts }];
};

const compactions: Rule = ({ events, stepAt }) =>
  groupsOf(ofType(events, "context.compacted"), ({ strategy }) => strategy).map(({ all, first }) => ({
    code: "history_compacted",
    // Only sliding loses what the model may still need, with nothing in its place.
    severity: first.strategy === "slide" ? "warning" : "note",
    step: stepAt(first),
    phase: "reasoning",
    facts: {
      steps: distinct(all.map(stepAt)),
      strategy: first.strategy,
      tokensRemoved: Math.round(all.reduce((sum, each) => sum + each.tokensBefore - each.tokensAfter, 0)),
    },
  }));

const warnings: Rule = ({ events, stepAt }) =>
  groupsOf(ofType(events, "warning.raised"), ({ code }) => code).map(({ first }) => ({
    code: "warning",
    severity: GRAVE_WARNINGS.includes(first.code) ? "warning" : "note",
    step: stepAt(first),
    phase: "reasoning",
    facts: { warningCode: first.code, warning: excerpt(first.message, 400) },
  }));

const changes: Rule = ({ events, before }) => {
  let [config, steps] = [before.config, 0];
  return events.flatMap((event): Sighting[] => {
    if (event.type === "model.replied") steps++;
    if (event.type !== "agent.configured") return [];
    const earlier = config;
    config = event.config;
    // Before its first reply the run has used nothing that could change, and a handoff is meant.
    const facts = steps > 0 && earlier?.name === config.name && changesBetween(earlier, config);
    if (!facts) return [];
    const isFork = ofType(events, "run.forked").length > 0;
    return [{ code: "agent_changed", severity: isFork ? "note" : "warning", step: steps, phase: "waiting", facts }];
  });
};

export const RUN_RULES: readonly Rule[] = [
  loop,
  limit,
  waiting,
  sleeping,
  unfinished,
  cancelled,
  changes,
  compactions,
  warnings,
];

/** For a run that did not complete, when no rule can say more than its ending does. */
export function plainFailure({ thread, events, stepAt }: Case): Sighting[] {
  const { reason } = thread.run.ending ?? {};
  const end = events.findLast(({ type }) => type === "run.finished");
  if (!reason || !end || thread.run.imported) return [];
  const facts = { errorCode: reason.code, error: excerpt(reason.message, 400) };
  const step = stepAt(end);
  const isActing = openCalls(thread.run).length > 0 && thread.run.step?.number === step;
  return [{ code: "run_failed", severity: "cause", step, phase: isActing ? "acting" : "reasoning", facts }];
}
