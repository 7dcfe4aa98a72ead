import type { EventData, JournalEvent, Model } from "../../core/index.ts";
import { providerNamed } from "../../models/providers.ts";
import type { Agent } from "../../runtime/agent.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { portableSettings } from "../../runtime/thread-models.ts";
import { ofType } from "../history.ts";

export type Overrides = Pick<EventData["run.forked"], "model" | "instructions">;

/** The agent that should drive this run: the given one, or for a fork one with the fork's model and instructions. */
export async function agentFor<Output, Context>(
  agent: Agent<Output, Context>,
  runId: string,
): Promise<Agent<Output, Context>> {
  const summary = await agent.store.getRun(runId);
  return summary?.forkedFrom === undefined ? agent : overridden(agent, overridesIn(await agent.store.readRun(runId)));
}

export function overridesIn(run: readonly JournalEvent[]): Overrides {
  const { model, instructions } = ofType(run, "run.forked").at(-1) ?? {};
  return { model, instructions };
}

export function overridden<Output, Context>(
  agent: Agent<Output, Context>,
  { model, instructions }: Overrides,
): Agent<Output, Context> {
  if (model === undefined && instructions === undefined) return agent;
  return agent.with({
    ...(instructions !== undefined && { instructions }),
    ...(model !== undefined && modelNamed(model, agent.options)),
  });
}

type ModelChoice = Pick<AgentOptions, "model" | "modelSettings">;

/** The agent's address and key are its own provider's, and must not follow a fork to another. */
function modelNamed(name: string, { model = process.env.GLASSLOOP_MODEL, modelSettings }: ModelChoice): ModelChoice {
  const own = [model ?? []].flat();
  const made = own.find((each): each is Model => typeof each !== "string" && each.id === name);
  if (made) return { model: made };
  const home = homeOf(name);
  if (!home || own.some((each) => typeof each === "string" && homeOf(each) === home)) return { model: name };
  return { model: name, modelSettings: portableSettings(modelSettings) };
}

function homeOf(name: string): string | undefined {
  const [prefix = ""] = name.split("/", 1);
  return prefix === "local" || (name.includes("/") && providerNamed(prefix)) ? prefix : undefined;
}
