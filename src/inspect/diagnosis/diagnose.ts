import type { RunStatus, Store } from "../../core/index.ts";
import { counted } from "../../core/text.ts";
import { readHistory } from "../history.ts";
import { LOG_ENDED } from "../transfer/conversation-events.ts";
import { checksOf, findingsOf } from "./findings.ts";
import { lastCase, pacer } from "./read-cases.ts";
import { timeSpent } from "./time.ts";
import { tokensSpent } from "./tokens.ts";
import type { Diagnosis, Finding, FindingCode } from "./types.ts";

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
  const { earlier, own } = await readHistory(store, runId);
  const pace = pacer();
  const run = await lastCase([...earlier, ...own], { store, pace });
  const { status = "running", reason } = run.thread.run.ending ?? {};
  const findings = await findingsOf(run, pace);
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
    ...checksOf(run),
    time: timeSpent(run).time,
    tokens: await tokensSpent(run),
  };
  return JSON.parse(JSON.stringify(diagnosis));
}

function summaryOf(status: RunStatus, steps: number, findings: readonly Finding[]): string {
  if (status === "completed") {
    const warnings = findings.filter(({ severity }) => severity === "warning").length;
    const doubt = warnings > 0 ? `, with ${counted(warnings, "thing")} to check` : "";
    const caveat = warnings === 0 ? " No check found a fault in the answer, which is no proof that it is right." : "";
    return `Completed in ${counted(steps, "step")}${doubt}.${caveat}`;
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
