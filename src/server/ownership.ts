import type { RunSummary } from "../core/index.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import { wouldChangeProvider } from "../dispatch/provider.ts";
import { HttpError } from "./errors.ts";

/** Carrying on another agent's thread would show it to this one's provider. */
export async function requireOwnAgent(agent: AnyAgent, run: RunSummary): Promise<void> {
  if (await agent.owns(run)) return;
  throw new HttpError("conflict", `${run.runId} is a run of another agent than this server's.`);
}

export async function requireOwnProvider(agent: AnyAgent, run: RunSummary): Promise<void> {
  if (!(await wouldChangeProvider(agent, run))) return;
  const advice = "Carry it on where it began, or fork it with a `model`.";
  throw new HttpError("conflict", `The thread ${run.threadId} began elsewhere, with another provider. ${advice}`);
}
