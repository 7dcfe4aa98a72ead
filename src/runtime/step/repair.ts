import type { EffectOf, NewEvent, Reading } from "../../core/index.ts";
import { restate } from "../../protocols/index.ts";
import { Marking } from "../../safety/index.ts";
import type { Session } from "../session.ts";
import { acceptReply } from "./accept.ts";
import { askAside } from "./aside.ts";
import { modelAt } from "./failure.ts";
import { requestBuilder } from "./request.ts";

/** Has a model restate an unreadable reply. When that fails too, the fault stands, and its writer must correct it. */
export async function repairReply(
  session: Session,
  effect: EffectOf<"repairReply">,
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const { agent, journal, redactor } = session;
  const { text, reply } = effect.unreadable;
  const model = modelAt(session, effect);
  const marking = new Marking(journal.thread.fence, model, effect.protocol);
  const { neutral } = requestBuilder(journal.thread, effect.protocol, marking)([]);
  const restated = await restate(text, neutral, (request) =>
    askAside(session, agent.repairModel ?? model, "repair", request, signal),
  ).catch(() => undefined);
  signal.throwIfAborted();
  if (!restated) return acceptReply(session, reply);
  const reading = redactor.scrubJson(marking.restore(restated) as never) as Reading;
  const { usage, firstTokenMs, providerData, sent } = reply;
  const repairs = [...(reply.repairs ?? []), ...(reading.repairs ?? [])];
  return acceptReply(session, { ...reading, repairs, usage, firstTokenMs, providerData, sent });
}
