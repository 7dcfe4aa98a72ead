import {
  type AgentConfig,
  type EventData,
  isOver,
  type Json,
  messageOf,
  type RunResult,
  type RunSummary,
  resultOf,
  type Store,
  sameJson,
  UsageError,
} from "../core/index.ts";
import { type Blueprint, checkedLimits } from "./blueprint.ts";
import { cancelChildren, closeRun } from "./cancel.ts";
import { localTime } from "./clock.ts";
import { checkedDecisions } from "./decisions.ts";
import { drive } from "./driver.ts";
import { checkIds, newId, partsOf, policyOf, screenParts, storable } from "./input.ts";
import { type Journal, withJournal } from "./journal.ts";
import type { DriveOptions, Input, ResumeOptions, RunOptions } from "./options.ts";
import { rememberExchange } from "./remembering/index.ts";
import { Secrets } from "./secrets.ts";
import type { Session } from "./session.ts";

/** Journals a new run, and gives it to `then` while the thread is still held. */
export async function startRun<Result>(
  agent: Blueprint,
  store: Store,
  input: Input,
  options: RunOptions & { readonly queued: boolean },
  then: (session: Session) => Promise<Result>,
): Promise<Result> {
  const { runId = newId(), threadId = options.runId ?? newId(), traceparent, queued, writtenBy } = options;
  const { timeZone = agent.options.timeZone } = options;
  localTime(timeZone);
  checkIds({ runId, threadId, userId: options.userId });
  const parts = partsOf(input);
  const context = storable(agent, options.context, "`context`") as Json | undefined;
  const limits = { ...agent.limits, ...checkedLimits(options.limits) };
  const policy = policyOf(agent, options);
  await agent.requirePrices(limits);

  return withJournal(store, threadId, { listeners: [options.onEvent, agent.options.onEvent] }, async (journal) => {
    if (options.runId && (await store.getRun(runId)))
      throw new UsageError(`The run ${runId} exists already.`, "conflict");
    const previous = journal.state.run;
    const userId = options.userId ?? previous?.userId;
    if (previous?.parentRunId) throw new UsageError(`The thread ${threadId} is a sub-agent's.`, "conflict");
    if (previous?.userId !== undefined && previous.userId !== userId) {
      throw new UsageError(`The thread ${threadId} belongs to another user.`, "conflict");
    }
    if (previous && !previous.ending && queued) {
      throw new UsageError(`The run ${previous.runId} on this thread has not ended yet.`, "conflict");
    }
    const session = openSession(agent, store, journal, options.pause);
    const config = await agent.configFor({ userId, context });
    const screened = await screenParts(session, parts);
    await closeRun(store, journal, "superseded");
    recordStart(agent, journal, runId, {
      ...{ input: screened, limits, userId, context, policy, traceparent, timeZone, writtenBy },
      queued: queued || undefined,
    });
    configure(journal, config);
    return then(session);
  });
}

/** Resuming is folding, then carrying on. */
export async function resumeRun(
  agent: Blueprint,
  store: Store,
  runId: string,
  options: ResumeOptions,
): Promise<RunResult<unknown>> {
  const { threadId } = await findOwnRun(store, runId);
  const limits = checkedLimits(options.limits);
  const claiming = { takeOver: options.takeOver, listeners: [options.onEvent, agent.options.onEvent] };
  return withJournal(store, threadId, claiming, async (journal) => {
    const { run } = journal.thread;
    requireLatest(journal.thread.run?.runId, runId);
    const decisions = await checkedDecisions(agent, run, options);
    if (isOver(run)) return resultOf(run);
    await agent.requirePrices({ ...run.limits, ...limits });
    const config = await agent.configFor({ userId: run.userId, context: run.context });
    journal.record({ type: "run.resumed", limits: options.limits && limits });
    configure(journal, config);
    for (const { callId, decision, by } of decisions) journal.record({ type: "decision.made", callId, decision, by });
    return driveToResult(openSession(agent, store, journal, options.pause), options);
  });
}

export async function driveToResult(session: Session, { signal }: DriveOptions): Promise<RunResult<unknown>> {
  const { agent, store, journal } = session;
  try {
    await drive(session, signal);
  } catch (error) {
    if (!journal.failure) throw error;
    // This ending cannot be stored. The store still has the run as running, so it can be resumed.
    const code = (error as { code?: string }).code === "claim_lost" ? "claim_lost" : "journal";
    const reason = { code, message: `The run stopped, because its journal could not be written: ${messageOf(error)}` };
    return resultOf({ ...journal.thread.run, ending: { status: "failed", reason } });
  }
  const { run } = journal.thread;
  const result = resultOf(run);
  if (result.status === "cancelled") await cancelChildren(store, run);
  const { memory, saveExchanges } = agent.options;
  // A fork is an experiment, and may rest on an edited observation.
  if (!memory || saveExchanges === false || result.status !== "completed" || journal.thread.forked) return result;
  return rememberExchange(memory, journal.thread).then(
    () => result,
    (error) => {
      const message = agent.redactor.scrub(`This exchange was not remembered: ${messageOf(error)}`);
      return { ...result, warnings: [...result.warnings, { code: "memory_unavailable", message }] };
    },
  );
}

export function openSession(agent: Blueprint, store: Store, journal: Journal, pause: AbortSignal | undefined): Session {
  return {
    agent,
    store,
    journal,
    pause,
    redactor: agent.redactor,
    secrets: new Secrets(journal),
    headStarts: new Map(),
  };
}

type Start = Omit<EventData["run.started"], "agent" | "agentId" | "today" | "time">;

export function recordStart({ name, id }: Blueprint, journal: Journal, runId: string, start: Start): void {
  journal.record({ type: "run.started", agent: name, agentId: id, ...start, ...localTime(start.timeZone) }, { runId });
}

export function configure(journal: Journal, config: AgentConfig): void {
  if (!sameJson(journal.state.config, config)) journal.record({ type: "agent.configured", config });
}

/** A run that a caller may act on. A sub-agent's is reached only through its parent. */
export async function findOwnRun(store: Store, runId: string): Promise<RunSummary> {
  const summary = await store.getRun(runId);
  if (!summary) throw new UsageError(`There is no run ${runId} in this store.`, "not_found");
  if (summary.parentRunId)
    throw new UsageError(`${runId} is a sub-agent's run. Act on ${summary.parentRunId} instead.`);
  return summary;
}

export function requireLatest(latestRunId: string | undefined, runId: string): void {
  if (latestRunId === runId) return;
  throw new UsageError(`The thread of ${runId} has moved on. Fork the run to go on from there.`, "conflict");
}
