import { type AgentConfig, counted, type RunEvent, type RunResult, type Store, UsageError } from "../../core/index.ts";

import { findRun, withStore } from "../database.ts";
import type { AgentFlags } from "../flags.ts";
import { printOutcome } from "../outcome.ts";
import { note, notice, print, printJson } from "../terminal/output.ts";
import { safeJson } from "../terminal/text.ts";
import { terminalTrace } from "../trace/live.ts";
import { storedEvents } from "../trace/stored-events.ts";
import { saveAttachments } from "./attachments.ts";

interface ShowFlags extends AgentFlags {
  readonly step?: number;
  readonly request?: boolean;
  readonly full?: boolean;
  readonly json?: boolean;
  readonly events?: boolean;
  readonly saveAttachments?: string;
}

export async function show(idOrPrefix: string, flags: ShowFlags): Promise<void> {
  const { step } = flags;
  if (flags.request && step === undefined) throw new UsageError("--request needs the step: add --step N.");
  await withStore(flags, async (store) => {
    const { runId, threadId } = await findRun(store, idOrPrefix);
    if (flags.request && step) return (await import("./request.ts")).printRequest(store, runId, step, flags);
    if (flags.saveAttachments !== undefined) {
      return saveAttachments(ofStep(await storedEvents(store, runId), step), flags.saveAttachments);
    }
    if (flags.events) for (const event of ofStep(await store.readRun(runId), step)) print(safeJson(event));
    else printRun(await storedEvents(store, runId), await configAtStart(store, threadId, runId), flags);
  });
}

async function configAtStart(store: Store, threadId: string, runId: string): Promise<AgentConfig | undefined> {
  const events = await store.readThread(threadId);
  const earlier = events.slice(
    0,
    events.findIndex((event) => event.runId === runId),
  );
  return earlier.findLast((event) => event.type === "agent.configured")?.config;
}

function printRun(events: readonly RunEvent[], config: AgentConfig | undefined, flags: ShowFlags): void {
  const { step, json, full = step !== undefined } = flags;
  const trace = terminalTrace(full, config?.models, config);
  const wanted = new Set(json ? [] : ofStep(events, step));
  note(events.flatMap((event) => (wanted.has(event) ? trace.linesOf(event) : trace.skip(event))));
  const { result } = trace;
  if (!trace.run || !result) return;
  if (step !== undefined) printStep(result, step, flags);
  else if (trace.run.ending) printOutcome(result, flags);
  else if (json) printJson({ ...result, status: "running", reason: undefined });
  else
    notice("This run has not ended: it is running or queued, or its process died. `glassloop resume` carries it on.");
}

function printStep({ steps }: RunResult<unknown>, number: number, { json }: ShowFlags): void {
  const step = steps[number - 1];
  if (json && !step)
    throw new UsageError(`There is no reply at step ${number}: the run has ${counted(steps.length, "step")}.`);
  if (json) printJson(step);
  else if (step?.calls.length === 0 && !step.fault) print(step.thought);
}

function ofStep<Event extends RunEvent>(events: readonly Event[], step: number | undefined): readonly Event[] {
  if (step === undefined) return events;
  let current = 0;
  const found = events.filter((event) => {
    if (event.type === "step.started") current = event.step;
    return current === step && event.type !== "run.finished";
  });
  if (found.length > 0) return found;
  throw new UsageError(`There is no step ${step}: the run has ${counted(current, "step")}.`);
}
