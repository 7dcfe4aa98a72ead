import { overridden, overridesIn } from "../inspect/fork/overrides.ts";
import type { Agent } from "../runtime/agent.ts";
import type { AgentFlags } from "./flags.ts";

/** A fork keeps its own instructions. Its own model counts until it has run, when it has become the thread's. */
export async function agentToDrive(agent: Agent<unknown>, runId: string, flags: AgentFlags): Promise<Agent<unknown>> {
  const events = await agent.store.readRun(runId);
  const { model, instructions } = overridesIn(events);
  const isUndriven = events.at(-1)?.type === "run.forked" && flags.model === undefined;
  const isOwn = agent.models[0]?.id === model;
  return overridden(agent, { instructions, model: isUndriven && !isOwn ? model : undefined });
}
