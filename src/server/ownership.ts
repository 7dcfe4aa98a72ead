import type { RunSummary } from "../core/index.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import { hasNewProvider } from "../runtime/thread-models.ts";
import { HttpError } from "./errors.ts";

/** Carrying on another agent's thread would show it to this one's provider. */
export async function requireOwnAgent(agent: AnyAgent, run: RunSummary): Promise<void> {
  if (await agent.owns(run)) return;
  throw new HttpError("conflict", `${run.runId} is a run of another agent than this server's.`);
}

/** Whoever chose the server's model chose it for the server's threads, not for those that merely share its database. */
export async function requireOwnProvider(agent: AnyAgent, run: RunSummary): Promise<void> {
  // An agent that names no model goes on with the thread's own.
  const { model, modelSettings } = agent.options;
  if ((model ?? modelSettings?.baseURL) === undefined || (await agent.serves(run))) return;
  const events = await agent.store.readThread(run.threadId);
  const used = events.findLast((event) => event.type === "agent.configured")?.config.models ?? [];
  if (!hasNewProvider(used, agent.models)) return;
  const advice = "Carry it on where it began, or fork it with a `model`.";
  throw new HttpError("conflict", `The thread ${run.threadId} began elsewhere, with another provider. ${advice}`);
}
