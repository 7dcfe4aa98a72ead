import {
  type AgentConfig,
  DEFAULT_USER,
  foldAll,
  isJsonObject,
  openCalls,
  type RunState,
  type RunSummary,
  type Store,
  UsageError,
} from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { findRun } from "./database.ts";
import type { AgentFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";

/** The name in the journal by which a run without an agent file is known. */
export const BUILT_IN_AGENT = "glassloop";

/** What a run was started with, as far as its journal tells. */
export interface EarlierRun {
  readonly summary: RunSummary;
  readonly state?: RunState;
  readonly config?: AgentConfig;
  readonly root?: string;
  readonly usedMemory: boolean;
}

export async function readEarlierRun(store: Store, idOrPrefix: string, flags: AgentFlags): Promise<EarlierRun> {
  const summary = await findRun(store, idOrPrefix);
  const { runId, threadId, parentRunId, userId } = summary;
  if (parentRunId) throw new UsageError(`${runId} is a sub-agent's run. Act on ${parentRunId} instead.`);
  if (flags.user !== undefined && flags.user !== userId) {
    throw new UsageError(`The run ${runId} was not started by the user ${flags.user}. Leave out --user.`);
  }
  const events = await store.readThread(threadId);
  const { run: state, config } = foldAll(events.slice(0, events.findLastIndex((each) => each.runId === runId) + 1));
  const isBuiltIn = (config?.name ?? summary.agent) === BUILT_IN_AGENT;
  if (!isBuiltIn && flags.agent === undefined) {
    throw new UsageError(`The run ${runId} belongs to the agent "${summary.agent}". Pass its file with --agent FILE.`);
  }
  const root = isBuiltIn && isJsonObject(state?.context) ? state.context.root : undefined;
  const usedMemory = userId !== undefined && config?.tools.some(({ name }) => name === "remember") === true;
  return { summary, state, config, root: typeof root === "string" ? root : undefined, usedMemory };
}

/** What a new run on a thread must keep to. */
export async function readEarlierThread(
  store: Store,
  threadId: string,
  { user }: AgentFlags,
): Promise<{ readonly config?: AgentConfig; readonly userId?: string }> {
  const { run, config } = foldAll(await store.readThread(threadId));
  if (run?.userId !== undefined && run.userId !== (user ?? DEFAULT_USER)) {
    throw new UsageError(`The thread ${threadId} belongs to another user. Name that user with --user.`, "conflict");
  }
  return { config, userId: run?.userId };
}

/** A call whose tool is gone gets an error in place of its result, which a forgotten flag must not bring about. */
export function checkCanCarryOn(
  agent: Agent<unknown>,
  { state, config }: EarlierRun,
  flags: AgentFlags,
  denied: readonly string[] = [],
): void {
  const had = new Set(config?.tools.map(({ name }) => name));
  const has = new Set(agent.tools.map(({ spec }) => spec.name));
  for (const { call, tool, pending } of state ? openCalls(state) : []) {
    if (has.has(tool) || !had.has(tool) || denied.includes(call.id)) continue;
    const lack = `The call ${call.id} needs the tool ${tool}, which this agent does not have.`;
    // The same agent's file without the tool is a new release of it.
    if (flags.agent !== undefined && agent.name === config?.name) notice(`${lack} The model will be told so.`);
    else {
      const orDeny = pending.some(({ id }) => id === call.id) ? `, or give the call up with --deny ${call.id}` : "";
      throw new UsageError(`${lack} Pass the --agent or --mcp that the run was started with${orDeny}.`);
    }
  }
}
