import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Decision, Pending, RunResult } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { HandOverOptions, Input, SettleOptions, StartOptions } from "../runtime/options.ts";
import { askPerson } from "./ask.ts";
import { Driver, type DriverOptions } from "./driver.ts";
import { EXIT } from "./exit.ts";
import type { AgentFlags, OutputFlags } from "./flags.ts";
import { printOutcome } from "./outcome.ts";
import { isUsageError, reportError } from "./process.ts";
import { resumeAdvice } from "./resume-command.ts";
import { note, notice } from "./terminal/output.ts";
import { canPrompt, type Leaving } from "./terminal/prompt.ts";

/** A new run, or one to carry on. */
export type Job =
  ({ readonly input: Input } & StartOptions) | ({ readonly resume: string } & SettleOptions & HandOverOptions);

export interface Driven {
  readonly result: RunResult<unknown>;
  readonly exitStatus: number;
}

type Flags = AgentFlags & DriverOptions;
type Ask = (pending: Pending, result: RunResult<unknown>) => ReturnType<typeof askPerson>;

const LATE_RESULT_MS = 10_000;

/** Drives a run with its trace, asks in place on a terminal, and prints the outcome and the way to carry on. */
export async function driveRun(agent: Agent<unknown>, job: Job, flags: Flags): Promise<Driven> {
  const driver = new Driver(agent, flags);
  if ("resume" in job) await driver.catchUp(job.resume);
  const result = await driver.drive((driving) => {
    if ("resume" in job) {
      const { resume, ...settling } = job;
      return agent.resume(resume, { ...settling, ...driving });
    }
    const { input, ...start } = job;
    return agent.run(input, { ...start, ...driving });
  });
  return finishRun(agent, driver, result, flags);
}

/** What `driveRun` does once the run has first come to rest. */
export async function finishRun(
  agent: Agent<unknown>,
  driver: Driver,
  first: RunResult<unknown>,
  flags: Flags,
): Promise<Driven> {
  let result = first;
  const asks = result.status === "waiting" && flags.ask !== false && canPrompt();
  const shown = new Set<string>();
  const ask: Ask = (pending, { runId, wakeAt }) => {
    shown.add(keyOf(pending));
    const { full, typing } = flags;
    const chat = typing && { draft: typing.take(), steer: (words: string) => driver.steer(runId, words) };
    return askPerson(pending, { full, until: wakeAt, chat });
  };
  if (asks) result = await askUntilSettled(agent, result, driver, ask);

  const { run } = driver;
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
  driver: Driver,
  ask: Ask,
): Promise<RunResult<unknown>> {
  let result = waiting;
  for (let leaving = false; result.status === "waiting" && result.pending.length > 0 && !leaving; ) {
    const decisions: Record<string, Decision> = {};
    let left: Leaving["left"] | undefined;
    for (const pending of result.pending) {
      const reply = await ask(pending, result);
      if ("left" in reply) left = reply.left;
      else decisions[pending.id] = reply;
      if (left) break;
    }
    // The runtime would refuse them all for the sake of one that came too late.
    for (const { id } of result.pending.filter((each) => hasLapsed(each) && each.id in decisions)) {
      notice(`The request ${id} had lapsed before your answer.`);
      delete decisions[id];
    }
    const cancels = left === "interrupt";
    leaving = cancels || left === "end";
    if (left === "end" && Object.keys(decisions).length === 0) break;
    note([""]);
    const { runId } = result;
    const settling = cancels ? { signal: AbortSignal.abort() } : { decisions, requests: requestsOf(result.pending) };
    try {
      result = await driver.drive((driving) => agent.resume(runId, { ...driving, ...settling }));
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

function hasLapsed(pending: Pending): boolean {
  return "expiresAt" in pending && (pending.expiresAt ?? Infinity) <= Date.now();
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
