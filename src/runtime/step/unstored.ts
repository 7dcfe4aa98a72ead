import { addUsage, type Ending, isStoreError, messageOf, NO_USAGE, type Usage } from "../../core/index.ts";
import type { Session } from "../session.ts";

/** How often a server buys the same reply before it gives the run up. */
const TRIES = 3;

/** How a run ends whose journal cannot be written. */
export function unstoredEnding({ journal: { failure }, redactor }: Session): Ending {
  const code = isStoreError(failure) && failure.code === "claim_lost" ? "claim_lost" : "journal";
  const message = redactor.scrub(`The run stopped, because its journal could not be written: ${messageOf(failure)}`);
  return { status: "failed", reason: { code, message } };
}

/**
 * A reply that could not be stored was still paid for. A store that is nearly full, or that refused only this reply,
 * still takes a short event, which counts the cost and keeps a server from buying the reply without end.
 */
export async function countUnstored(session: Session): Promise<void> {
  const { lost, journal } = session.journal.fromStored();
  const spent = lost.flatMap((event): Usage[] => ("usage" in event && event.usage ? [event.usage] : []));
  const ending = unstoredEnding(session);
  if (spent.length === 0 || ending.reason?.code !== "journal" || !journal.state.run) return;
  const model = journal.thread.run.asking?.model ?? session.agent.models[0]?.id ?? "";
  journal.record({ type: "model.failed", model, reason: ending.reason, usage: spent.reduce(addUsage, NO_USAGE) });
  const { unstored = 0, queued, parentRunId } = journal.thread.run;
  // Nothing tries again by itself a run that was not queued.
  if (unstored >= TRIES || !(queued || parentRunId)) journal.record({ type: "run.finished", ...ending });
  await journal.flush().catch(() => {});
}
