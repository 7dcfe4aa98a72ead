import type { Reviewer } from "../inspect/reviewer.ts";
import { Agent } from "../runtime/agent.ts";
import { chooseModel } from "./choose-model.ts";
import type { AgentFlags } from "./flags.ts";

/** A model that reads runs. It takes none of the agent's settings, so the agent's key and address stay with the agent. */
export async function reviewerOf({ model, baseUrl }: Pick<AgentFlags, "model" | "baseUrl">): Promise<Reviewer> {
  return (await chooseModel({ model, baseUrl }, new Agent<unknown>(), { allowFallback: false })) as Reviewer;
}
