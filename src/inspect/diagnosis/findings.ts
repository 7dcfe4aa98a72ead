import { stepOfCall } from "../history.ts";
import { answerStep, falseClaims, unfoundedAnswer } from "./answer-rules.ts";
import { unfoundedArguments, writesToCheck } from "./argument-rules.ts";
import { brokenCache } from "./cache-rule.ts";
import { CALL_RULES, failuresOf, pathTo, slowTools } from "./call-rules.ts";
import { type Case, groupsOf, type Rule } from "./case.ts";
import { isReadable } from "./claims.ts";
import type { Pace } from "./read-cases.ts";
import { REPLY_RULES } from "./reply-rules.ts";
import { plainFailure, RUN_RULES } from "./run-rules.ts";
import { timeSpent } from "./time.ts";
import type { Check, Diagnosis, Finding, FindingCode, Sighting } from "./types.ts";
import { worded } from "./wording.ts";

export const SEVERITIES: readonly Finding["severity"][] = ["cause", "warning", "note"];
const RULES: readonly Rule[] = [...REPLY_RULES, ...CALL_RULES, ...RUN_RULES, falseClaims, brokenCache];
/** A sub-agent is in these states because its parent is, and the parent's own finding says so. */
const SHARED_WITH_PARENT: readonly FindingCode[] = ["waiting", "unfinished", "cancelled"];

/** Causes first, then warnings, then notes. */
export async function findingsOf(run: Case, pace: Pace): Promise<Finding[]> {
  const rank = ({ severity }: Sighting): number => SEVERITIES.indexOf(severity);
  const seen = await sightingsIn(run, pace);
  return seen.sort((left, right) => rank(left) - rank(right) || left.step - right.step).map(worded);
}

async function sightingsIn(run: Case, pace: Pace): Promise<Sighting[]> {
  const { time, callMs } = timeSpent(run);
  const seen = [
    ...RULES.flatMap((rule) => rule(run)),
    ...(await unfoundedAnswer(run, pace)),
    ...(await unfoundedArguments(run, pace)),
    ...slowTools(run, time, callMs),
  ];
  if (!seen.some(({ severity }) => severity === "cause")) seen.push(...plainFailure(run));
  return [...seen, ...(await inSubagents(run, pace))];
}

/** What went wrong below, as the parent's findings. It is never the parent's cause, since the parent may go on. */
async function inSubagents(run: Case, pace: Pace): Promise<Sighting[]> {
  if (run.subagents.size === 0) return [];
  const madeGood = new Set(failuresOf(run).flatMap(({ call, sequel }) => (sequel.recovered ? call : [])));
  const found: Sighting[] = [];
  for (const call of run.calls) {
    const { id: callId } = call.call;
    const child = run.subagents.get(callId);
    if (!child) continue;
    const above = [...pathTo(run, callId), { callId, tool: call.tool, runId: child.thread.run.runId }];
    for (const each of await sightingsIn(child, pace)) {
      if (SHARED_WITH_PARENT.includes(each.code)) continue;
      const severity =
        each.severity === "note" || (each.severity === "cause" && madeGood.has(call)) ? "note" : "warning";
      found.push({
        ...each,
        severity,
        step: stepOfCall(callId),
        phase: "acting",
        path: [...above, ...(each.path ?? [])],
      });
    }
  }
  // A program may start one sub-agent a thousand times.
  const keyOf = (each: Sighting): string =>
    `${each.code} ${each.severity} ${subjectOf(each)} ${each.path?.map(({ tool }) => tool)}`;
  return groupsOf(found, keyOf).map(({ first }) => first);
}

/** The tool, model, limit or warning that a finding is about, if any. */
export function subjectOf({ code, facts }: Sighting): string | undefined {
  if (code === "loop") return facts.tools.join(", ");
  if (code === "warning") return facts.warningCode;
  if (code === "limit") return facts.limit;
  if (code === "cache_broken") return facts.why;
  return "tool" in facts ? facts.tool : "model" in facts ? facts.model : undefined;
}

/** A check with nothing to look at, such as that of the answer in a run without one, is in neither list. */
export function checksOf(run: Case): Pick<Diagnosis, "checked" | "unchecked"> {
  const { sources, requests, calls, subagents } = run;
  const answer = answerStep(run);
  const delegated = calls.filter(({ subagent }) => subagent).length;
  const couldJudge: Readonly<Record<Check, boolean | undefined>> = {
    ...{ replies: true, calls: true, results: true, loops: true, changes: true },
    arguments: writesToCheck(run).length > 0 ? !sources.sawImage : undefined,
    figures: answer && !sources.sawImage,
    claims: answer && typeof run.thread.run.ending?.output === "string" && isReadable(answer.text),
    cache: requests.length > 1 ? requests.some(({ reply }) => reply.usage.cachedTokens !== undefined) : undefined,
    subagents: delegated > 0 ? subagents.size === delegated : undefined,
  };
  const where = (wanted: boolean): Check[] =>
    (Object.keys(couldJudge) as Check[]).filter((check) => couldJudge[check] === wanted);
  return { checked: where(true), unchecked: where(false) };
}
