import {
  isOver,
  type JournalEvent,
  messageOf,
  type RunResult,
  type RunSummary,
  resultOf,
  type Store,
  UsageError,
} from "../core/index.ts";
import { cancelSubagents, closeRun } from "./cancel.ts";
import { checkClient } from "./client.ts";
import { localTime } from "./clock.ts";
import { checkedLimits, type ResolvedAgent } from "./config.ts";
import { checkedDecisions, decisionEvent } from "./decisions.ts";
import { type Driven, drive } from "./driver.ts";
import { readConversation } from "./history/read.ts";
import { recordHistory, screenTurns } from "./history/record.ts";
import { checkIds, contextOf, labelsOf, newId, partsOf, screenParts, storable } from "./input.ts";
import { isBusy, type Journal, withJournal } from "./journal.ts";
import { backgroundOf, forgetExchanges, rememberExchange, withoutPlaceholders } from "./memory/index.ts";
import type { DriveOptions, Input, ResumeOptions, RunOptions } from "./options.ts";
import { requireOwnAgent, requireOwnProvider, requireOwnThread, requireUser } from "./ownership.ts";
import { policyOf, toolsOnThread } from "./policy.ts";
import { cautionAfter, standingRuns, withdrawalOf } from "./replace.ts";
import { Secrets } from "./secrets.ts";
import { type Session, warn } from "./session.ts";
import { configure, newFence, recordStart } from "./start.ts";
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
  const history = options.history === undefined ? undefined : readConversation(options.history);
  const limits = { ...given.limits, ...checkedLimits(options.limits) };
  const allowed = policyOf(given, options);
  const [replaced, redone] =
    history && options.threadId === undefined ? [undefined, options.replaces] : [options.replaces];
  const policy = redone === undefined ? allowed : { ...allowed, ...(await cautionAfter(store, redone, userId)) };
  const labels = labelsOf(options.labels);
  const client = storable(given, options.client, "`client`");
  if (client) checkClient(client, given.options, toolsOnThread(given));
  await afterUnattended(store, threadId);

  return withJournal(store, threadId, { listeners: [options.onEvent, given.options.onEvent] }, async (journal) => {
    if (options.runId && (await store.getRun(runId)))
      throw new UsageError(`The run ${runId} exists already.`, "conflict");
    const previous = journal.state.run;
    if (previous) requireOwnThread(given, previous, options);
    if (previous && history?.turns.length) {
      const advice = "Leave it out to go on with this thread, or name a new one.";
      throw new UsageError(`history starts a thread, and ${threadId} has begun already. ${advice}`, "conflict");
    }
    if (previous && !previous.ending && queued) {
      throw new UsageError(`The run ${previous.runId} on this thread has not ended yet.`, "conflict");
    }
    const agent = given.activeOn(journal.state, { client });
    if (previous && agent.name === given.name) await requireOwnProvider(agent, journal.state, options);
    const run = { runId, threadId, userId, context: contextOf(agent, options.context) };
    await agent.requirePrices(limits);
    // Making them may open a connection, which a run that is only queued needs for nothing but its instructions.
    const needsLocals = !queued || typeof agent.options.instructions === "function";
    const locals = needsLocals ? await given.localsFor(run, options.locals) : undefined;
    const session = openSession({ owner: given, agent, store, journal }, { ...options, locals });
    await session.secrets.open();
    const config = await agent.configFor(run, locals);
    const earlier = history && { ...history, turns: await screenTurns(session, history.turns) };
    const screened = await screenParts(session, parts);
    // Once to refuse a wrong id while nothing has changed, and again for the calls that closing the last run ends.
    if (replaced !== undefined) withdrawalOf(await store.readThread(threadId), replaced);
    await closeRun(store, journal, "superseded");
    const closed = replaced === undefined ? [] : await store.readThread(threadId);
    const replaces = replaced === undefined ? undefined : withdrawalOf(closed, replaced);
    const confirmTools = [...new Set(replaces?.writes.map(({ tool }) => tool))];
    // biome-ignore format: a list of members
    recordStart(journal, runId, {
      agent: given.name, agentId: given.id, agentSite: given.site, input: screened, userId, context: run.context,
      policy: confirmTools.length > 0 ? { ...policy, confirmTools } : policy,
      limits, client, replaces, labels, traceparent, timeZone, writtenBy,
      queued: queued || undefined, background: options.background || undefined,
    });
    configure(journal, config);
    if (earlier) recordHistory(session, earlier);
    if (replaces) await forgetReplaced(session, standingRuns(closed), replaces.runId);
    return then(session);
  });
}

/** Or the new run would recall the very words that were taken back. */
async function forgetReplaced(session: Session, standing: JournalEvent<"run.started">[], runId: string): Promise<void> {
  const { memory } = session.agent.options;
  if (!memory) return;
  await forgetExchanges(memory, standing.slice(standing.findIndex((start) => start.runId === runId))).catch((error) => {
    warn(session, { code: "memory_unavailable", message: `The replaced turns stay in memory: ${messageOf(error)}` });
  });
}

export async function resumeRun(
  agent: ResolvedAgent,
  store: Store,
  runId: string,
  options: ResumeOptions,
): Promise<RunResult<unknown>> {
  const { threadId } = await findOwnRun(store, runId);
  await afterUnattended(store, threadId);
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
    const agent = isOver(run) ? given : given.activeOn(journal.state, run);
    const decisions = await checkedDecisions(agent, run, journal.claim.events, options);
    if (isOver(run)) return journal.result();
    requireOwnAgent(given, run, options);
    // Whoever made a fork with another model chose its provider.
    if (!run.overrides?.model && agent.name === given.name) await requireOwnProvider(agent, journal.state, options);
    await agent.requirePrices({ ...run.limits, ...limits });
    const secrets = new Secrets(journal);
    await secrets.open();
    const resumed = { type: "run.resumed", limits: options.limits && limits, fence: newFence(journal) } as const;
    // Stored before any of the agent's code runs, because servers count these to find a run that kills its process.
    if (!run.ending) {
      journal.record(resumed);
      await journal.flush().catch(() => {});
    }
    const locals = await given.localsFor(run, options.locals);
    const session = openSession({ owner: given, agent, store, journal, secrets }, { ...options, locals });
    const config = await agent.configFor(run, locals);
    const made = await Promise.all(decisions.map((decision) => decisionEvent(session, decision)));
    if (run.ending) journal.record(resumed);
    configure(journal, config);
    for (const event of made) journal.record(event);
    return driveToResult(session, options);
  });
}

/** Runs that went on by themselves, by thread. A caller who cannot know that waits for them, and is not refused. */
const unattended = new WeakMap<Store, Map<string, Promise<unknown>>>();

/** Drives a thread's latest run with nobody waiting for it, once this journal has let the thread go. */
export function carryOn(owner: ResolvedAgent, store: Store, journal: Journal, options: DriveOptions): Promise<unknown> {
  const { run } = journal.thread;
  const threads = unattended.get(store) ?? new Map<string, Promise<unknown>>();
  const driving = Promise.resolve(journal.released)
    .then(() => driveAgain(owner, store, run, options))
    .catch((error) => isBusy(error) || process.emitWarning(`Run ${run.runId} could not go on: ${messageOf(error)}`))
    .finally(() => threads.get(run.threadId) === driving && threads.delete(run.threadId));
  unattended.set(store, threads.set(run.threadId, driving));
  return driving;
}

/** One run that went on by itself may start another. */
export async function afterUnattended(store: Store, threadId: string): Promise<void> {
  for (let driving = unattended.get(store)?.get(threadId); driving; driving = unattended.get(store)?.get(threadId)) {
    await driving;
  }
}

export async function driveToResult(session: Session, { signal }: DriveOptions): Promise<RunResult<unknown>> {
  const { store, journal, redactor } = session;
  const { memory, saveExchanges } = session.agent.options;
  // A fork is an experiment, and may rest on an edited observation.
  const background = memory && saveExchanges !== false && !journal.state.forked ? backgroundOf(session) : undefined;
  // A failure is told with the result, as a warning.
  await background?.catch(() => {});
  if (memory) await memory.upgrade?.((text) => withoutPlaceholders(redactor.erase([text]).join("")));
  let ended: Driven;
  try {
    ended = await drive(session, signal);
  } catch (error) {
    if (!journal.failure) throw error;
    // The store may still have the run as running. Either way it can be resumed.
    return journal.result(unstoredEnding(session));
  }
  const { thread, steps } = ended;
  const result = resultOf(thread.run, steps);
  if (result.nextRunId && !thread.run.queued) void session.carryOn();
  await cancelSubagents(store, steps);
  if (!memory || !background || result.status !== "completed") return result;
  return background
    .then((earlier) => rememberExchange(memory, ended, earlier, session))
    .then(
      () => result,
      (error) => {
        const message = session.redactor.scrub(`This exchange was not remembered: ${messageOf(error)}`);
        return { ...result, warnings: [...result.warnings, { code: "memory_unavailable", message }] };
      },
    );
}

type Parts = Pick<Session, "agent" | "store" | "journal"> &
  Partial<Pick<Session, "owner" | "secrets" | "redactor" | "caller">>;

export function openSession(parts: Parts, { pause, mayStep, locals, onEvent }: DriveOptions = {}): Session {
  const {
    agent,
    store,
    journal,
    owner = agent,
    redactor = agent.redactor,
    secrets = new Secrets(journal),
    caller,
  } = parts;
  // biome-ignore format: a list of members
  return {
    owner, agent, store, journal, redactor, secrets, caller, pause, mayStep, locals,
    earlyStarts: new Map(), parents: new Map(), unfinished: new Map(),
    carryOn: () => carryOn(owner, store, journal, { pause, mayStep, locals, onEvent }),
  };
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
