import { type EffectOf, ModelError, type NewEvent, type Reply, toArray, type WireRecord } from "../../core/index.ts";
import { markHealthy } from "../../models/fallback.ts";
import { sleep } from "../../models/http/sleep.ts";
import { Marking } from "../../safety/index.ts";
import { overflowOf } from "../../window/index.ts";
import { estimateUsage } from "../../window/usage.ts";
import type { Session } from "../session.ts";
import { acceptReply } from "./accept.ts";
import { measuring } from "./compact.ts";
import { failureOf, knownToLackTools, modelAt } from "./failure.ts";
import { requestBuilder } from "./request.ts";
import { sentRecord } from "./sent.ts";
import { streamReply } from "./stream-reply.ts";

const RETRIED = { code: "retried", message: "A person gave this request up, to have it sent again." };

/** One attempt at a step's reply, from one model. Whatever comes of it is an event, and `decide` takes it from there. */
export async function askModel(
  session: Session,
  effect: EffectOf<"askModel">,
  controller: AbortController,
): Promise<NewEvent[]> {
  session.retryNow = (): void => controller.abort(RETRIED);
  try {
    return await attempt(session, effect, controller.signal);
  } catch (error) {
    if (controller.signal.reason !== RETRIED) throw error;
    return [{ type: "model.failed", model: modelAt(session, effect).id, reason: RETRIED, retryInMs: 0 }];
  } finally {
    session.retryNow = undefined;
  }
}

async function attempt(session: Session, effect: EffectOf<"askModel">, signal: AbortSignal): Promise<NewEvent[]> {
  const { journal, redactor } = session;
  const { protocol, afterMs, fitted } = effect;
  const model = modelAt(session, effect);
  const why = knownToLackTools(session, effect);
  if (why) return [{ type: "protocol.switched", model: model.id, protocol: "react", why }];
  if (afterMs) await sleep(afterMs, signal);
  const window = fitted ? undefined : measuring(session, effect);
  const tokens = window && overflowOf(window);
  if (window && tokens !== undefined) {
    return [{ type: "context.overflowed", model: model.id, tokens, budget: window.budget }];
  }

  const marking = new Marking(journal.thread.fence, model, protocol);
  const request = requestBuilder(journal.thread, protocol, marking)(toArray(journal.thread.history));
  journal.record({ type: "model.requested", model: model.id, protocol });
  await journal.flush();
  let streamed: Awaited<ReturnType<typeof streamReply>>;
  let wire: WireRecord | undefined;
  const onWire = (latest: WireRecord): void => {
    wire = latest;
  };
  try {
    streamed = await streamReply(session, { model, protocol, marking, request, onWire }, signal);
  } catch (error) {
    signal.throwIfAborted();
    return [{ ...failureOf(session, effect, error), sent: sentRecord(session, model, wire) }];
  }
  markHealthy(model);
  const { reply: raw, reading, firstTokenMs } = streamed;
  const usage = session.agent.priced(model, raw.usage ?? estimateUsage(request.sent, raw));
  let reply: Reply;
  try {
    // A gateway may give its own error, with the key in it, as the model's words.
    const said = redactor.scrubJson({ providerData: raw.providerData, ...marking.restore(reading) } as never) as Reply;
    const { text, reasoning, calls, fault, providerData } = said;
    const repairs = said.repairs?.length ? said.repairs : undefined;
    const sent = sentRecord(session, model, wire);
    reply = { text, reasoning, calls, repairs, fault, providerData, usage, firstTokenMs, sent };
  } catch (cause) {
    const problem = `The reply of ${model.id} is nested too deeply to be read.`;
    return [failureOf(session, effect, new ModelError("reply_too_large", problem, { cause, usage }))];
  }
  if (reading.fault?.code !== "unparsed") return acceptReply(session, reply);
  return [{ type: "model.unreadable", text: redactor.scrub(raw.text), reply }];
}
