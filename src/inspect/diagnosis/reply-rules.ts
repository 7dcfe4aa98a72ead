import type { StepState } from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { problems } from "../../protocols/corrections.ts";
import { ofType } from "../history.ts";
import { distinct, groupsOf, type Rule } from "./case.ts";
import type { Sighting } from "./types.ts";

/** Replies that were neither a usable call nor an answer. */
const unusableReplies: Rule = ({ steps, endedBy }) =>
  groupsOf(steps, troubleOf).map(({ all, first, last }): Sighting => {
    const isCause = endedBy === "unreadable_reply" && last === steps.at(-1);
    const common = { severity: isCause ? "cause" : "note", step: first.number, phase: "reasoning" } as const;
    const where = { steps: all.map(({ number }) => number) };
    switch (troubleOf(first)) {
      case "action_not_parsed": {
        const problem = excerpt(last.fault?.message ?? last.calls.find((call) => call.problem)?.problem ?? "", 400);
        const facts = { ...where, protocol: last.protocol ?? "native", problem };
        return { ...common, code: "action_not_parsed", facts };
      }
      case "reply_cut_off": {
        const { outputTokens, reasoningTokens } = last.usage;
        return { ...common, code: "reply_cut_off", facts: { ...where, outputTokens, reasoningTokens } };
      }
      case "invented_result":
        return { ...common, code: "invented_result", facts: where };
      default:
        return { ...common, code: "no_action", facts: { ...where, onlyReasoning: !last.text && !!last.reasoning } };
    }
  });

function troubleOf({ fault, calls, last }: StepState): Sighting["code"] | undefined {
  // Wanting one more call at the last step is the limit's doing.
  if (last && fault?.code === "no_answer") return undefined;
  const problem = calls.find((call) => call.problem)?.problem;
  if (fault?.code === "cut_off" || problem === problems.cutOff) return "reply_cut_off";
  if (fault?.code === "unparsed" || problem) return "action_not_parsed";
  return fault && (fault.code === "invented_result" ? "invented_result" : "no_action");
}

const failedRequests: Rule = ({ events, endedBy, stepAt }) => {
  const failures = ofType(events, "model.failed");
  const repliedAt = events.findLast(({ type }) => type === "model.replied")?.seq ?? 0;
  const hasFailedForGood = failures.some(({ reason, seq }) => reason.code === endedBy && seq > repliedAt);
  // A refusal of tool calling that led to another protocol has a finding of its own.
  const keyOf = ({ model, reason, retryInMs }: (typeof failures)[number]): string | undefined =>
    reason.code === "tools_unsupported" && retryInMs === 0 ? undefined : `${model} ${reason.code}`;
  return groupsOf(failures, keyOf).map(({ all, first, last }) => ({
    code: "model_failed",
    severity: hasFailedForGood && last.seq > repliedAt ? "cause" : last.retryInMs === undefined ? "warning" : "note",
    step: stepAt(first),
    phase: "reasoning",
    facts: {
      model: last.model,
      steps: distinct(all.map(stepAt)),
      attempts: all.length,
      errorCode: last.reason.code,
      error: excerpt(last.reason.message, 400),
    },
  }));
};

const wrongOutput: Rule = ({ steps, endedBy, thread }) =>
  groupsOf(steps, ({ output }) => (output && "problem" in output ? "wrong" : undefined)).map(({ all, first, last }) => {
    const fallback = thread.run.ending?.fallback === true;
    const problem = excerpt(last.output && "problem" in last.output ? last.output.problem : "");
    return {
      code: "invalid_output",
      severity: endedBy === "invalid_output" ? "cause" : fallback ? "warning" : "note",
      step: first.number,
      phase: "final",
      facts: { steps: all.map(({ number }) => number), problem, fallback },
    };
  });

const adaptations: Rule = ({ events, steps, stepAt }) => {
  const note = (step: number) => ({ severity: "note", step, phase: "reasoning" }) as const;
  const repairs = steps.flatMap(({ number, repairs }) => repairs.map((repair) => ({ number, ...repair })));
  return [
    ...ofType(events, "protocol.switched").map(
      (event): Sighting => ({
        ...note(stepAt(event)),
        code: "protocol_switched",
        facts: { model: event.model, why: excerpt(event.why) },
      }),
    ),
    // Parting a model's thinking from its answer is routine.
    ...groupsOf(repairs, ({ code }) => (code === "reasoning_split" ? undefined : code)).map(
      ({ all, first }): Sighting => ({
        ...note(first.number),
        code: "replies_repaired",
        facts: { steps: distinct(all.map(({ number }) => number)), repair: excerpt(first.message) },
      }),
    ),
  ];
};

export const REPLY_RULES: readonly Rule[] = [unusableReplies, failedRequests, wrongOutput, adaptations];
