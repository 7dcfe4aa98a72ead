import {
  type Model,
  type ModelDelta,
  type ModelError,
  type ModelReply,
  type ModelRequest,
  messageOf,
  type Reason,
  type Usage,
} from "../../core/index.ts";
import { estimateUsage } from "../../window/usage.ts";
import { type Session, warn } from "../session.ts";

const failures = new WeakSet<object>();

/** Sends a request that is no step of the run, once, and journals it whatever comes of it. */
export async function askAside(
  session: Session,
  model: Model,
  purpose: "summary" | "repair",
  request: ModelRequest,
  signal: AbortSignal,
): Promise<ModelReply & { usage: Usage }> {
  const { agent, journal, unfinished } = session;
  const about = { model: model.id, purpose };
  const finish = (end: { usage?: Usage; reason?: Reason }): void => {
    if (unfinished.delete("aside")) journal.record({ type: "aside.finished", ...about, ...end });
  };
  signal.throwIfAborted();
  journal.record({ type: "aside.requested", ...about });
  unfinished.set("aside", () => ({
    type: "aside.finished",
    ...about,
    usage: agent.priced(model, estimateUsage(request, { text: "", calls: [] })),
    reason: { code: "cancelled", message: "The run was stopped first." },
  }));
  await journal.flush();
  try {
    const reply = await model.stream(request, { signal, onDelta: (delta) => recordNotice(session, model, delta) });
    const usage = agent.priced(model, reply.usage ?? estimateUsage(request, reply));
    finish({ usage });
    return { ...reply, usage };
  } catch (error) {
    if (error instanceof Error) failures.add(error);
    const usage = (error as ModelError)?.usage;
    finish({ usage: usage && agent.priced(model, usage), reason: reasonOf(session, error) });
    throw error;
  }
}

/** Whether `askAside` met this error, and so has journalled it. */
export function failedAside(error: object): boolean {
  return failures.has(error);
}

/** Journals what a model says beside its reply: a warning, or that it sent a further request. */
export function recordNotice(session: Session, model: Model, delta: ModelDelta): void {
  const { journal } = session;
  if (delta.type === "warning") warn(session, delta);
  if (delta.type !== "request" || journal.thread.run.ending) return;
  const about = { model: model.id, purpose: delta.code };
  journal.record({ type: "aside.requested", ...about });
  const usage = delta.usage && session.agent.priced(model, delta.usage);
  journal.record({ type: "aside.finished", ...about, usage, reason: reasonOf(session, delta) });
}

export function reasonOf({ redactor }: Session, error: unknown): Reason {
  return { code: String((error as Reason)?.code ?? "error"), message: redactor.scrub(messageOf(error)) };
}
