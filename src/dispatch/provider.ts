import { foldAll, type RunSummary } from "../core/index.ts";
import { hasNewProvider } from "../runtime/thread-models.ts";
import type { AnyAgent } from "./dispatcher.ts";

/** Whoever chose a server's model chose it for the server's threads, not for those that merely share its database. */
export async function wouldChangeProvider(agent: AnyAgent, run: RunSummary): Promise<boolean> {
  // An agent that names no model goes on with the thread's own.
  const { model, modelSettings } = agent.options;
  if ((model ?? modelSettings?.baseURL) === undefined || (await agent.serves(run))) return false;
  const { events, from } = await agent.store.readTail(run.threadId);
  const used = foldAll(events, from).config?.models ?? [];
  return hasNewProvider(used, agent.models);
}
