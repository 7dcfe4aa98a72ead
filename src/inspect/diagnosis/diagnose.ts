import type { RunStatus, Store } from "../../core/index.ts";
import { counted } from "../../core/text.ts";
import { readHistory } from "../history.ts";
import { LOG_ENDED } from "../transfer/conversation-events.ts";
import { CALL_RULES, slowTools } from "./call-rules.ts";
import { caseOf } from "./case.ts";
import { REPLY_RULES } from "./reply-rules.ts";
import { plainFailure, RUN_RULES } from "./run-rules.ts";
import { timeSpent } from "./time.ts";
import { tokensSpent } from "./tokens.ts";
import type { Diagnosis, Finding, FindingCode } from "./types.ts";
import { worded } from "./wording.ts";

const SEVERITIES: readonly Finding["severity"][] = ["cause", "warning", "note"];

const CAUSES: Partial<Record<FindingCode, string>> = {
  no_action: "the model produced no action",
  reply_cut_off: "the model's replies were cut off",
  action_not_parsed: "the model's action could not be parsed",
  invented_result: "the model kept inventing results",
  loop: "the model went round in a loop",
  limit: "it reached a limit",
  model_failed: "the model gave no reply",
  invalid_output: "the answer did not fit the output schema",
};

const WAITS: Readonly<Record<string, string>> = { sleep: "a tool is sleeping", input: "it needs input" };

/** Where a run stuck, where its time and tokens went, and what to change. It reads the journal and nothing else. */
export async function diagnose(store: Store, runId: string): Promise<Diagnosis> {
  const run = caseOf(await readHistory(store, runId));
  const { status = "running", reason } = run.thread.run.ending ?? {};
  const { time, callMs } = timeSpent(run);
  const seen = [...REPLY_RULES, ...CALL_RULES, ...RUN_RULES].flatMap((rule) => rule(run));
  seen.push(...slowTools(run, time, callMs));
  if (!seen.some(({ severity }) => severity === "cause")) seen.push(...plainFailure(run));
  const rank = ({ severity }: Finding): number => SEVERITIES.indexOf(severity);
  const findings = seen.map(worded).sort((left, right) => rank(left) - rank(right) || left.step - right.step);
  const steps = run.steps.length;
  const summary =
    reason?.code === LOG_ENDED
      ? `${reason.message} It has ${counted(steps, "step")}.`
      : summaryOf(status, steps, findings);
  const diagnosis: Diagnosis = {
    runId,
    status,
    reason,
    steps,
    summary,
    findings,
    time,
    tokens: await tokensSpent(run),
  };
  return JSON.parse(JSON.stringify(diagnosis));
}

function summaryOf(status: RunStatus, steps: number, findings: readonly Finding[]): string {
  if (status === "completed") {
    const warnings = findings.filter(({ severity }) => severity === "warning").length;
    const doubt = warnings > 0 ? `, with ${counted(warnings, "thing")} to check` : "";
    return `Completed in ${counted(steps, "step")}${findings.length === 0 ? ", and nothing went wrong" : doubt}.`;
  }
  const verb = {
    running: "Unfinished",
    waiting: "Waiting",
    stopped: "Stopped",
    cancelled: "Cancelled",
    failed: "Failed",
  };
  const [first] = findings;
  const cause =
    first?.code === "waiting" ? (WAITS[first.facts.type] ?? "it needs a person") : first && CAUSES[first.code];
  const when = steps > 0 ? `after ${counted(steps, "step")}` : "before its first reply";
  return `${verb[status]} ${when}${cause ? `: ${cause}` : ""}.`;
}
