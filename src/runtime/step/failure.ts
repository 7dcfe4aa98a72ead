import { type Attempt, givenUp, type Model, type ModelError, type NewEvent } from "../../core/index.ts";
import { delayBeforeRetry } from "../../models/fallback.ts";
import type { Session } from "../session.ts";
import { failedAside, reasonOf } from "./aside.ts";

/** Endpoints that turned out to have no tool calling, so that later threads need not find out again. */
const toolless = new WeakMap<Model, string>();

/** The models themselves, where the state has only what may be said of them. */
function stepModels({ agent, journal, stepModel }: Session): readonly Model[] {
  return stepModel && journal.thread.run.asking?.control?.model ? [stepModel] : agent.models;
}

export function modelAt(session: Session, { position }: Attempt): Model {
  const model = stepModels(session)[position];
  if (!model) throw new Error("The journal's configuration lists more models than the agent does.");
  return model;
}

/** Why this attempt should be made in ReAct instead, if that is known. */
export function knownToLackTools(session: Session, attempt: Attempt): string | undefined {
  return maySwitch(session, attempt) ? toolless.get(modelAt(session, attempt)) : undefined;
}

function maySwitch({ journal }: Session, { protocol }: Attempt): boolean {
  return protocol === "native" && journal.thread.config?.protocol === "auto";
}

/**
 * A failed attempt as an event. Its `retryInMs` tells `decide` to stay with this model: after a wait, in another
 * protocol, or with a shorter request. Anything but a model's own error is thrown on.
 */
export function failureOf(
  session: Session,
  attempt: Attempt,
  thrown: unknown,
  { compacting = false } = {},
): NewEvent<"model.failed"> {
  if (!(thrown instanceof Error) || thrown.name !== "ModelError") throw thrown;
  const error = thrown as ModelError;
  const { agent, journal } = session;
  const model = modelAt(session, attempt);
  const { failures = [], order } = journal.thread.run.asking ?? {};
  const earlier = failures.slice(failures.findLastIndex(({ retryInMs }) => retryInMs === undefined) + 1);
  const reason = reasonOf(session, error);
  const { contextWindow } = error;
  // What a failed summary cost is in its own event.
  const usage = failedAside(error) ? undefined : error.usage && agent.priced(model, error.usage);
  const failed = { type: "model.failed", model: model.id, reason, usage, contextWindow } as const;

  if (error.code === "tools_unsupported" && maySwitch(session, attempt)) {
    toolless.set(model, reason.message);
    return { ...failed, retryInMs: 0 };
  }
  if (error.code === "context_overflow") {
    const refusal = earlier.findLast((each) => each.reason.code === error.code);
    // Ours says what is too large, and the provider's says what to set.
    const explained = { ...reason, message: `${refusal?.reason.message} ${reason.message}` };
    if (compacting && !failedAside(error)) return refusal ? { ...failed, reason: explained } : failed;
    // After the first, only a refusal that names a smaller window has anything new to go by.
    const isNews = !refusal || (contextWindow ?? Infinity) < (refusal.contextWindow ?? Infinity);
    return agent.options.window !== false && isNews ? { ...failed, retryInMs: 0 } : failed;
  }
  const nextTurn = givenUp(failures).length + 1;
  const next = stepModels(session)[order?.[nextTurn] ?? nextTurn];
  const retried = earlier.filter(({ retryInMs }) => retryInMs).length;
  return {
    ...failed,
    retryInMs: delayBeforeRetry({ model, error, retried, retries: agent.options.modelRetries, next }),
  };
}
