import { type EffectOf, type NewEvent, UsageError } from "../../core/index.ts";
import { joinRedactors } from "../../safety/index.ts";
import type { Session } from "../session.ts";

/** Puts another agent to work on the thread. History, taint and limits are the thread's, and so carry over. */
export async function handOff(session: Session, { to }: EffectOf<"handOff">): Promise<NewEvent[]> {
  const { owner, agent: from, journal, locals } = session;
  const { thread } = journal;
  const target = owner.handedTo(to)?.overridden({ model: thread.run.overrides?.model });
  if (!target) throw new UsageError(`The thread was passed to ${to}, and ${owner.name} no longer hands to that agent.`);
  // The thread keeps its models, unless they were only the choice of the agent that is leaving.
  const keepsModels = owner.handedTo(from.name)?.options.model === owner.options.model;
  const agent = (keepsModels ? target.on(thread) : target).forClient(thread.run.client);
  await agent.requirePrices(thread.run.limits, { above: [session.owner] });
  const config = await agent.configFor(thread.run, locals);
  session.agent = agent;
  session.redactor = joinRedactors(session.redactor, agent.redactor);
  return [
    { type: "agent.handedOff", from: from.name, to },
    { type: "agent.configured", config },
  ];
}
