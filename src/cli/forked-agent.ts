import { agentFor, overridden, overridesIn } from "../inspect/fork/overrides.ts";
import type { Agent } from "../runtime/agent.ts";
import type { AgentFlags } from "./flags.ts";

/** A fork keeps its own instructions, and its own model unless a flag names one. */
export async function agentToDrive(agent: Agent<unknown>, runId: string, flags: AgentFlags): Promise<Agent<unknown>> {
  if (flags.model === undefined) return agentFor(agent, runId);
  return overridden(agent, { instructions: overridesIn(await agent.store.readRun(runId)).instructions });
}
