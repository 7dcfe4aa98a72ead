import { messageOf, type NewEvent, type Reply } from "../../core/index.ts";
import { dropEarlyStarts } from "../call/early-start.ts";
import { runContext, type Session } from "../session.ts";

/** The events with which a reply becomes the step's. The hook sees it before any of its calls can start. */
export async function acceptReply(session: Session, reply: Reply): Promise<NewEvent[]> {
  const { agent, journal, redactor } = session;
  const { number: step = 0, omitting } = journal.thread.run.asking ?? {};
  const events: NewEvent[] = [{ type: "model.replied", ...reply }];
  if (omitting) {
    const images = omitting.images.length;
    const message = `${images === 1 ? "An image is" : `${images} images are`} left out from here on. ${omitting.refusal.message}`;
    events.unshift({ type: "warning.raised", code: "image_omitted", message, facts: { images } });
  }
  dropEarlyStarts(session, reply.calls);
  try {
    await agent.options.hooks?.afterModel?.({ ...structuredClone(reply), step }, runContext(session));
    return events;
  } catch (error) {
    const reason = { code: "error", message: redactor.scrub(messageOf(error)) };
    return [...events, { type: "run.finished", status: "failed", reason }];
  }
}
