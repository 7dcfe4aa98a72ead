import {
  type AgentConfig,
  DEFAULT_USER,
  foldAll,
  type JournalEvent,
  type RunState,
  type RunSummary,
  type Store,
  sameJson,
  type ThreadState,
  UsageError,
} from "../core/index.ts";
import { areTwoSites, idOf, UNNAMED } from "./agent-id.ts";
import { isSubagent } from "./call/delegation.ts";
import type { ResolvedAgent } from "./config.ts";
import { RUNTIME_TOOLS } from "./deferral.ts";
import type { HandOverOptions, StartOptions } from "./options.ts";
import { toolsOnThread } from "./policy.ts";
import { hasNewProvider, isSameProvider } from "./thread-models.ts";

const HAND_OVER = "pass handOver: true (--hand-over on the command line)";

/** Runs that name no user would all share one memory. */
export function requireUser(agent: ResolvedAgent, userId: string | undefined): void {
  if (userId !== undefined) return;
  if (agent.options.memory) {
    const advice = 'Pass the id of the person whose run it is, or userId: "default" if there is only one.';
    throw new UsageError(`An agent with a memory needs a userId for each run. ${advice}`);
  }
  for (const tool of toolsOnThread(agent)) if (isSubagent(tool)) requireUser(tool.agent, userId);
}

/** A thread belongs to one user and one agent. `previous` is its latest run. */
export function requireOwnThread(agent: ResolvedAgent, previous: RunState, options: StartOptions): void {
  const refuse = (why: string): UsageError => new UsageError(`The thread ${previous.threadId} ${why}`, "conflict");
  if (previous.parentRunId) throw refuse("is a sub-agent's.");
  if (previous.userId !== undefined && previous.userId !== options.userId) {
    throw refuse(options.userId === undefined ? "belongs to a user. Pass their userId." : "belongs to another user.");
  }
  // What was stored with no user is the default user's.
  if (previous.userId === undefined && (options.userId ?? DEFAULT_USER) !== DEFAULT_USER && options.handOver !== true) {
    throw refuse(`was begun with no userId, and may be anyone's. To give it to this user, ${HAND_OVER}.`);
  }
  requireOwnAgent(agent, previous, options);
}

/** An unnamed agent's threads stay open to it when it is given a name. */
export function requireOwnAgent(agent: ResolvedAgent, run: RunState, { handOver }: HandOverOptions): void {
  if (run.agent === agent.name || run.agent === UNNAMED || handOver === true) return;
  const advice = `To give ${agent.name} all that it holds, ${HAND_OVER}.`;
  throw new UsageError(`The thread ${run.threadId} belongs to the agent ${run.agent}. ${advice}`, "conflict");
}

/** No name guards an unnamed agent's thread, so another agent is refused at least when it would bring a new provider. */
export async function requireOwnProvider(
  agent: ResolvedAgent,
  thread: ThreadState,
  { handOver }: HandOverOptions,
): Promise<void> {
  const { run, config } = thread;
  if (run?.agent !== UNNAMED || handOver === true || !config?.models.length) return;
  if (!hasNewProvider(config.models, agent.models)) return;
  if (await isSameUnnamed(agent, thread)) return;
  const problem = `The thread ${run.threadId} was begun by another agent, on another provider.`;
  throw new UsageError(`${problem} To send it to ${agent.models[0]?.id}, ${HAND_OVER}.`, "conflict");
}

/** Whether a run is this agent's. A name settles it. */
export async function ownsRun(agent: ResolvedAgent, store: Store, summary: RunSummary): Promise<boolean> {
  if (summary.agent !== agent.name) return false;
  if (agent.name !== UNNAMED) return true;
  const { events, from } = await store.readTail(summary.threadId);
  return isSameUnnamed(agent, foldAll(events, from));
}

/**
 * An unnamed agent is the same if nothing about it has changed, or if the same module makes it and it has changed
 * no more than a deploy changes an agent.
 */
async function isSameUnnamed(agent: ResolvedAgent, { config: then, run }: ThreadState): Promise<boolean> {
  if (!then || !run) return false;
  const sameId = run.agentId === undefined || run.agentId === (agent.options.id ?? idOf(agent.origin));
  const sameModule = sameId && !areTwoSites(run.agentSite, agent.site);
  if (then.owner !== undefined) return sameModule && agent.handedTo(then.name) !== undefined;
  const now = await agent
    .forClient(run.client)
    .configFor(run)
    .catch(() => undefined);
  if (!now) return sameModule;
  const [had, has] = [ownTools(then), ownTools(now)];
  const sameWords = then.instructions === now.instructions;
  const sameModels = then.models.some((old) =>
    now.models.some((model) => isSameProvider(old, model) && (!old.address || old.id === model.id)),
  );
  if (!sameModule) return sameWords && sameModels && sameJson(had, has);
  const sharesTools = had.length === 0 || has.length === 0 || had.some((name) => has.includes(name));
  return sharesTools && (sameWords || sameModels);
}

/** Those that the runtime adds say nothing about whose agent it is. */
function ownTools({ tools }: AgentConfig): string[] {
  return tools.map(({ name }) => name).filter((name) => !RUNTIME_TOOLS.includes(name));
}

/** Whether a server or a worker of this agent should take the run up unasked. A sub-agent's goes with its parent's. */
export async function servesRun(agent: ResolvedAgent, store: Store, summary: RunSummary): Promise<boolean> {
  if (summary.parentRunId || summary.agent !== agent.name) return false;
  if (agent.name !== UNNAMED && (summary.agentId ?? agent.id) !== agent.id) return false;
  const queued = summary.queued ?? (summary.agentId === undefined && wasQueued(await store.readRun(summary.runId)));
  return queued && ownsRun(agent, store, summary);
}

/** The first release did not say so, but only a queued run took no step until it was resumed. */
function wasQueued(events: readonly JournalEvent[]): boolean {
  return events.find(({ type }) => type === "run.resumed" || type === "step.started")?.type !== "step.started";
}
