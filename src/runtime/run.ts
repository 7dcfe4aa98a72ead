import {
  type AgentConfig,
  type EventData,
  isOver,
  type Json,
  messageOf,
  type RunResult,
  type RunSummary,
  type Store,
  sameJson,
  UsageError,
} from "../core/index.ts";
import { newMarker } from "../safety/index.ts";
import { cancelSubagents, closeRun } from "./cancel.ts";
import { localTime } from "./clock.ts";
import { checkedLimits, type ResolvedAgent } from "./config.ts";
import { checkedDecisions, decisionEvent } from "./decisions.ts";
import { drive } from "./driver.ts";

import { checkIds, newId, partsOf, policyOf, screenParts, storable } from "./input.ts";
import { isBusy, type Journal, withJournal } from "./journal.ts";
import { rememberExchange, withoutPlaceholders } from "./memory/index.ts";
import type { DriveOptions, Input, ResumeOptions, RunOptions } from "./options.ts";
import { requireOwnAgent, requireOwnProvider, requireOwnThread, requireUser } from "./ownership.ts";
import { Secrets } from "./secrets.ts";
import type { Session } from "./session.ts";
import { unstoredEnding } from "./step/unstored.ts";

/** Journals a new run, and gives it to `then` while the thread is still held. */
export async function startRun<Result>(
  given: ResolvedAgent,
  store: Store,
  input: Input,
  options: RunOptions & { readonly queued: boolean },
  then: (session: Session) => Promise<Result>,
): Promise<Result> {
  const { runId = newId(), threadId = options.runId ?? newId(), userId, traceparent, queued, writtenBy } = options;
  const { timeZone = given.options.timeZone } = options;
  checkIds({ runId, threadId, userId });
  requireUser(given, userId);
  localTime(timeZone);
  if (writtenBy !== undefined && writtenBy !== "model") throw new UsageError('writtenBy takes only "model".');
  const parts = partsOf(input);
  const limits = { ...given.limits, ...checkedLimits(options.limits) };
  const policy = policyOf(given, options);
  await unattended.get(store)?.get(threadId);

  return withJournal(store, threadId, { listeners: [options.onEvent, given.options.onEvent] }, async (journal) => {
    if (options.runId && (await store.getRun(runId)))
      throw new UsageError(`The run ${runId} exists already.`, "conflict");
    const previous = journal.state.run;
    if (previous) requireOwnThread(given, previous, options);
    if (previous && !previous.ending && queued) {
      throw new UsageError(`The run ${previous.runId} on this thread has not ended yet.`, "conflict");
    }
    const agent = given.on(journal.state);
    if (previous) await requireOwnProvider(agent, journal.state, options);
    const context = storable(agent, options.context, "`context`") as Json | undefined;
    await agent.requirePrices(limits);
    const session = openSession(agent, store, journal, options.pause);
    await session.secrets.open();
    const config = await agent.configFor({ runId, threadId, userId, context });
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

export async function resumeRun(
  agent: ResolvedAgent,
  store: Store,
  runId: string,
  options: ResumeOptions,
): Promise<RunResult<unknown>> {
  const { threadId } = await findOwnRun(store, runId);
  await unattended.get(store)?.get(threadId);
  return driveAgain(agent, store, { runId, threadId }, options);
}

/** Resuming is folding, then carrying on. */
function driveAgain(
  given: ResolvedAgent,
  store: Store,
  { runId, threadId }: Pick<RunSummary, "runId" | "threadId">,
  options: ResumeOptions,
): Promise<RunResult<unknown>> {
  const limits = checkedLimits(options.limits);
  const claiming = { takeOver: options.takeOver, listeners: [options.onEvent, given.options.onEvent] };
  return withJournal(store, threadId, claiming, async (journal) => {
    const { run } = journal.thread;
    requireLatest(journal.thread.run?.runId, runId);
    const agent = isOver(run) ? given : given.overridden(run.overrides).on(journal.state);
    const decisions = await checkedDecisions(agent, run, journal.claim.events, options);
    if (isOver(run)) return journal.result();
    requireOwnAgent(agent, run, options);
    // Whoever made a fork with another model chose its provider.
    if (!run.overrides?.model) await requireOwnProvider(agent, journal.state, options);
    await agent.requirePrices({ ...run.limits, ...limits });
    const session = openSession(agent, store, journal, options.pause);
    await session.secrets.open();
    const resumed = { type: "run.resumed", limits: options.limits && limits, fence: newFence(journal) } as const;
    // Stored before any of the agent's code runs, because servers count these to find a run that kills its process.
    if (!run.ending) {
      journal.record(resumed);
      await journal.flush().catch(() => {});
    }
    const config = await agent.configFor(run);
    const made = await Promise.all(decisions.map((decision) => decisionEvent(session, decision)));
    if (run.ending) journal.record(resumed);
    configure(journal, config);
    for (const event of made) journal.record(event);
    return driveToResult(session, options);
  });
}

/** Runs that went on by themselves, by thread. A caller who cannot know that waits for them, and is not refused. */
const unattended = new WeakMap<Store, Map<string, Promise<unknown>>>();

function carryOn({ agent, store, journal, pause }: Session): Promise<unknown> {
  const threads = unattended.get(store) ?? new Map<string, Promise<unknown>>();
  const driving = driveAgain(agent, store, journal.thread.run, { pause })
    .catch((error) => (isBusy(error) ? undefined : Promise.reject(error)))
    .finally(() => threads.delete(journal.threadId));
  const ended = driving.catch(() => {});
  unattended.set(store, threads.set(journal.threadId, ended));
  return driving;
}

export async function driveToResult(session: Session, { signal }: DriveOptions): Promise<RunResult<unknown>> {
  const { agent, store, journal, redactor } = session;
  const { memory, saveExchanges } = agent.options;
  if (memory) await memory.upgrade?.((text) => withoutPlaceholders(redactor.erase([text]).join("")));
  try {
    await drive(session, signal);
  } catch (error) {
    if (!journal.failure) throw error;
    // The store may still have the run as running. Either way it can be resumed.
    return journal.result(unstoredEnding(session));
  }
  const result = journal.result();
  await cancelSubagents(store, journal);
  // A fork is an experiment, and may rest on an edited observation.
  if (!memory || saveExchanges === false || result.status !== "completed" || journal.thread.forked) return result;
  return rememberExchange(memory, await journal.transcript(), { store, redactor }).then(
    () => result,
    (error) => {
      const message = agent.redactor.scrub(`This exchange was not remembered: ${messageOf(error)}`);
      return { ...result, warnings: [...result.warnings, { code: "memory_unavailable", message }] };
    },
  );
}

export function openSession(
  agent: ResolvedAgent,
  store: Store,
  journal: Journal,
  pause: AbortSignal | undefined,
): Session {
  const session: Session = {
    agent,
    store,
    journal,
    pause,
    redactor: agent.redactor,
    secrets: new Secrets(journal),
    earlyStarts: new Map(),
    parents: new Map(),
    unfinished: new Map(),
    carryOn: () => carryOn(session),
  };
  return session;
}

type Start = Omit<EventData["run.started"], "agent" | "agentId" | "today" | "time">;

export function recordStart({ name, id }: ResolvedAgent, journal: Journal, runId: string, start: Start): void {
  const known = { agent: name, agentId: id, fence: newFence(journal), ...localTime(start.timeZone) };
  journal.record({ type: "run.started", ...known, ...start }, { runId });
}

/** A marker for a thread that has none yet. */
export function newFence({ state }: Journal): string | undefined {
  return state.fence ? undefined : newMarker();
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
