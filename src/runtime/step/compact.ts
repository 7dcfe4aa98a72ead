import { type Attempt, type EffectOf, type ModelRequest, type NewEvent, withLearntWindow } from "../../core/index.ts";
import { protocolFor } from "../../protocols/index.ts";
import { Marking } from "../../safety/index.ts";
import { fitWindow, type MeasureOptions, windowBudget } from "../../window/index.ts";
import { type Session, warn } from "../session.ts";
import { askAside } from "./aside.ts";
import { failureOf, modelAt } from "./failure.ts";
import { requestBuilder } from "./request.ts";

/** What the next request is measured by. Each model has its own window. Undefined when compaction is off. */
export function measuring(session: Session, attempt: Attempt): MeasureOptions | undefined {
  const { thread } = session.journal;
  const { window = {} } = session.agent.options;
  if (!window) return undefined;
  const model = modelAt(session, attempt);
  const build = requestBuilder(thread, attempt.protocol, new Marking(thread.fence, model, attempt.protocol));
  return {
    thread,
    model,
    window,
    budget: windowBudget(window, withLearntWindow(thread, model)),
    requestFor: (history) => build(history).sent,
    onWarning: (warning) => warn(session, warning),
  };
}

export async function compact(session: Session, effect: EffectOf<"compact">, signal: AbortSignal): Promise<NewEvent[]> {
  const { journal, redactor } = session;
  const model = modelAt(session, effect);
  const summarise = async (request: ModelRequest): Promise<{ text: string }> => {
    const marking = new Marking(journal.thread.fence, model, "native");
    const marked = { ...request, messages: marking.apply(request.messages) };
    const reply = await askAside(session, model, "summary", marked, signal);
    const { text } = protocolFor("native")
      .reader(request, model, () => {})
      .finish(reply);
    return { text: redactor.scrub(marking.restoreText(text)) };
  };
  const resultAt: Parameters<typeof fitWindow>[0]["resultAt"] = (ref) => journal.observed(ref);
  try {
    const window = measuring(session, effect);
    const means = { summarise, resultAt, cannotReadBack: journal.thread.config?.tools.length === 0 };
    const made = window ? await fitWindow({ ...window, overflowed: effect.refused, ...means }) : [];
    if (made.length === 0) return [{ type: "context.kept", model: model.id }];
    return made.map((compaction) => ({ type: "context.compacted", ...compaction }));
  } catch (error) {
    signal.throwIfAborted();
    return [failureOf(session, effect, error, { compacting: true })];
  }
}
