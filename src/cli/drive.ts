import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { type Decision, foldAll, type Pending, type RunResult } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { DriveOptions, HandOverOptions, Input, SettleOptions, StartOptions } from "../runtime/options.ts";
import { askPerson } from "./ask.ts";
import { EXIT } from "./exit.ts";
import type { AgentFlags, OutputFlags } from "./flags.ts";
import { printOutcome } from "./outcome.ts";
import { isUsageError, reportError } from "./process.ts";
import { resumeAdvice } from "./resume-command.ts";
import { untilInterrupted } from "./signals.ts";
import { note, notice } from "./terminal/output.ts";
import { canPrompt } from "./terminal/prompt.ts";
import { type LiveOptions, LiveTrace } from "./trace/live.ts";
import { storedEvents } from "./trace/stored-events.ts";

/** A new run, or one to carry on. */
export type Job =
  ({ readonly input: Input } & StartOptions) | ({ readonly resume: string } & SettleOptions & HandOverOptions);

export interface Driven {
  readonly result: RunResult<unknown>;
  readonly exitStatus: number;
}

type Drive = (work: (options: DriveOptions) => Promise<RunResult<unknown>>) => Promise<RunResult<unknown>>;
type Ask = (pending: Pending) => ReturnType<typeof askPerson>;

const LATE_RESULT_MS = 10_000;

/** Drives a run with its trace, asks in place on a terminal, and prints the outcome and the way to carry on. */
export async function driveRun(
  agent: Agent<unknown>,
  job: Job,
  flags: AgentFlags & OutputFlags & LiveOptions,
): Promise<Driven> {
  const trace = new LiveTrace(flags, agent.models);
  if ("resume" in job) trace.catchUp(await storedEvents(agent.store, job.resume));
  const drive: Drive = (work) => untilInterrupted((signal) => trace.during((onEvent) => work({ signal, onEvent })));
  let result = await drive((driving) => {
    if ("resume" in job) {
      const { resume, ...settling } = job;
      return agent.resume(resume, { ...settling, ...driving });
    }
    const { input, ...start } = job;
    return agent.run(input, { ...start, ...driving });
  });
  const asks = result.status === "waiting" && flags.ask !== false && canPrompt();
  const shown = new Set<string>();
  const ask: Ask = (pending) => {
    shown.add(keyOf(pending));
    return askPerson(pending, flags.full);
  };
  if (asks) result = await askUntilSettled(agent, result, drive, ask);

  const { run } = foldAll(await agent.store.readRun(result.runId).catch(() => []));
  printUnjournalled(result, run?.ending?.status, run?.warnings.length, flags);
  const unseen = result.pending.filter((each) => !shown.has(keyOf(each)));
  printOutcome(result, flags, unseen);
  note(resumeAdvice(result, flags, run?.limits));
  if (!asks && result.pending.some(({ type }) => type === "unknown_outcome")) {
    const now = await lateResults().then(() => agent.result(result.runId));
    if (now && now.pending.length < result.pending.length) {
      note(["", "A result came late after all, and is in the journal.", ...resumeAdvice(now, flags)]);
    }
  }
  return { result, exitStatus: EXIT[result.status] };
}

async function askUntilSettled(
  agent: Agent<unknown>,
  waiting: RunResult<unknown>,
  drive: Drive,
  ask: Ask,
): Promise<RunResult<unknown>> {
  let result = waiting;
  for (let leaving = false; result.status === "waiting" && !leaving; ) {
    const decisions: Record<string, Decision> = {};
    let cancels = false;
    for (const pending of result.pending) {
      const reply = await ask(pending);
      if (!("left" in reply)) decisions[pending.id] = reply;
      else [leaving, cancels] = [true, reply.left === "interrupt"];
      if (leaving) break;
    }
    if (leaving && !cancels && Object.keys(decisions).length === 0) break;
    note([""]);
    const { runId } = result;
    const settling = cancels ? { signal: AbortSignal.abort() } : { decisions, requests: requestsOf(result.pending) };
    try {
      result = await drive((driving) => agent.resume(runId, { ...driving, ...settling }));
    } catch (error) {
      // An edit that does not fit, or a request that was settled elsewhere meanwhile.
      const now = isUsageError(error) && result.pending.length > 0 ? await agent.result(runId) : undefined;
      if (!now) throw error;
      reportError(error);
      result = now;
    }
  }
  return result;
}

/** So that a decision cannot answer what the same call has asked since, in another process. */
export function requestsOf(pending: readonly Pending[]): Record<string, number> {
  return Object.fromEntries(pending.map(({ id, request }) => [id, request]));
}

function keyOf({ id, request }: Pending): string {
  return `${id} ${request}`;
}

/** The trace cannot show what never reached the journal, such as the journal's own failure. */
function printUnjournalled(
  { status, reason, warnings }: RunResult<unknown>,
  storedStatus: string | undefined,
  storedWarnings: number | undefined,
  { quiet }: OutputFlags,
): void {
  if (quiet) return;
  for (const { message } of warnings.slice(storedWarnings)) notice(`warning: ${message}`);
  if (status === "failed" && storedStatus !== status) notice(`failed: ${reason?.message}`);
}

/** A write that timed out may still be at work in this process, and its result would settle the question. */
async function lateResults(): Promise<void> {
  await Promise.race([once(process, "beforeExit"), sleep(LATE_RESULT_MS, undefined, { ref: false })]);
}
