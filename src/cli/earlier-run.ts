import {
  type AgentConfig,
  allCalls,
  DEFAULT_USER,
  isJsonObject,
  isOpen,
  pendingOf,
  type RunState,
  type RunSummary,
  type Store,
  type ThreadState,
  type Tool,
  UsageError,
} from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { isSubagent } from "../runtime/call/delegation.ts";
import { ResolvedAgent } from "../runtime/config.ts";
import { handoffTargets } from "../runtime/handoff.ts";
import { findRun } from "./database.ts";
import type { AgentFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";
import { readTranscript } from "./transcript.ts";

/** The name in the journal by which a run without an agent file is known. */
export const BUILT_IN_AGENT = "glassloop";

/** How the built-in agent is made. It is each run's `context`, so that a resumed run gets the same. */
export type Setup = {
  readonly root: string;
  readonly shell?: {
    readonly sandbox?: boolean;
    readonly network?: boolean;
    readonly read?: readonly string[];
    readonly unasked?: readonly string[];
  };
  readonly code?: boolean;
  readonly project?: boolean;
  readonly instructions?: string;
};

interface Configured {
  readonly config?: AgentConfig;
  /** The latest of the agent that owns the thread, which after a handoff is not `config`. */
  readonly ownersConfig?: AgentConfig;
}

/** What a run was started with, as far as its journal tells. */
export interface EarlierRun extends Configured {
  readonly summary: RunSummary;
  readonly state?: RunState;
  readonly setup?: Setup;
  readonly usedMemory: boolean;
}

export async function readEarlierRun(store: Store, idOrPrefix: string, flags: AgentFlags): Promise<EarlierRun> {
  const summary = await findRun(store, idOrPrefix);
  const { runId, parentRunId, userId } = summary;
  if (parentRunId) throw new UsageError(`${runId} is a sub-agent's run. Act on ${parentRunId} instead.`);
  if (flags.user !== undefined && flags.user !== userId) {
    throw new UsageError(`The run ${runId} was not started by the user ${flags.user}. Leave out --user.`);
  }
  const { thread } = await readTranscript(store, summary);
  const { run: state, config } = thread;
  const isBuiltIn = (config?.owner ?? config?.name ?? summary.agent) === BUILT_IN_AGENT;
  if (!isBuiltIn && !state?.imported && flags.agent === undefined) {
    throw new UsageError(`The run ${runId} belongs to the agent "${summary.agent}". Pass its file with --agent FILE.`);
  }
  const hasSetup = isBuiltIn && isJsonObject(state?.context) && typeof state.context.root === "string";
  const usedMemory = userId !== undefined && config?.tools.some(({ name }) => name === "remember") === true;
  return {
    summary,
    state,
    config,
    ownersConfig: await ownersConfigOf(store, thread),
    setup: hasSetup ? (state?.context as Setup) : undefined,
    usedMemory,
  };
}

/** What a new run on a thread must keep to. */
export async function readEarlierThread(
  store: Store,
  threadId: string,
  { user }: AgentFlags,
): Promise<Configured & { readonly userId?: string }> {
  const { thread } = await readTranscript(store, { threadId });
  const { run, config } = thread;
  if (run?.userId !== undefined && run.userId !== (user ?? DEFAULT_USER)) {
    throw new UsageError(`The thread ${threadId} belongs to another user. Name that user with --user.`, "conflict");
  }
  return { config, ownersConfig: await ownersConfigOf(store, thread), userId: run?.userId };
}

async function ownersConfigOf(store: Store, { config, run, seq }: ThreadState): Promise<AgentConfig | undefined> {
  if (!run || config?.owner === undefined || config.owner === config.name) return config;
  const events = await store.readThread(run.threadId, { limit: seq });
  const configs = events.flatMap((event) => (event.type === "agent.configured" ? [event.config] : []));
  return configs.findLast(({ name, owner = name }) => owner === name);
}

/** The models that the owner was using on a thread. Those that an agent it handed to names for itself are not its own. */
export function modelsUsed(
  owner: Agent<unknown>,
  { config, ownersConfig }: Configured = {},
): AgentConfig["models"] | undefined {
  const active = config?.owner === undefined ? undefined : handoffTargets(owner.options).get(config.name);
  const models = ((active?.model ?? active?.modelSettings?.baseURL) ? ownersConfig : config)?.models;
  // An imported thread has used none.
  return models?.length ? models : undefined;
}

/** A call whose tool is gone gets an error in place of its result, which a forgotten flag must not bring about. */
export async function checkCanCarryOn(
  agent: Agent<unknown>,
  { state, config }: EarlierRun,
  flags: AgentFlags,
  denied: readonly string[] = [],
): Promise<void> {
  const active = config?.owner === undefined ? undefined : new ResolvedAgent(agent.options).handedTo(config.name);
  const tools = active ? [...active.toolbox.values()] : agent.tools;
  for await (const { id, tool } of strandedCalls(agent.store, tools, { run: state, config })) {
    if (denied.some((each) => `${id}.`.startsWith(`${each}.`) || id.startsWith(`${each}/`))) continue;
    const lack = `The call ${id} needs the tool ${tool}, which this agent does not have.`;
    // The same agent's file without the tool is a new release of it.
    if (flags.agent !== undefined && agent.name === (config?.owner ?? config?.name)) notice(`${lack} It cannot run.`);
    else {
      const isPending = state && pendingOf(state).some((each) => each.id === id);
      const orDeny = isPending ? `, or give the call up with --deny ${id}` : "";
      throw new UsageError(`${lack} Pass the --agent, --mcp or --openapi that the run was started with${orDeny}.`);
    }
  }
}

/** The unfinished calls whose tool is gone, whether the model, a tool or a sub-agent made them. */
async function* strandedCalls(
  store: Store,
  tools: readonly Tool[],
  { run, config }: Pick<ThreadState, "run" | "config">,
  above = "",
): AsyncGenerator<{ id: string; tool: string }> {
  for (const { call, tool, kind, subagent } of allCalls(run?.step?.calls ?? []).filter(isOpen)) {
    const id = above + call.id;
    const now = tools.find(({ spec }) => spec.name === tool);
    if (!now && !kind && config?.tools.some(({ name }) => name === tool)) yield { id, tool };
    if (!now || !subagent || !isSubagent(now)) continue;
    const { thread } = await readTranscript(store, { threadId: subagent.runId });
    yield* strandedCalls(store, [...now.agent.toolbox.values()], thread, `${id}/`);
  }
}
