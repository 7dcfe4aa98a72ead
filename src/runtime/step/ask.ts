import {
  type Json,
  type Model,
  ModelError,
  type ModelRequest,
  messageOf,
  type NewEvent,
  type ProtocolName,
  type Reading,
  toArray,
} from "../../core/index.ts";
import { tryInOrder } from "../../models/fallback.ts";
import { restate } from "../../protocols/index.ts";
import { Marking } from "../../safety/index.ts";
import { dropHeadStarts } from "../call/early-start.ts";
import { localTime } from "../clock.ts";
import { checkedChange } from "../known-options.ts";
import { hookContext, type Session } from "../session.ts";
import { askAside, estimateUsage, failedAside, reasonOf } from "./aside.ts";
import { addHints, chooseExamples, makeRoom, recallMemories } from "./prepare.ts";
import { withoutRefusedImages } from "./refused-images.ts";
import { protocolOf, requestBuilder } from "./request.ts";
import { streamReply } from "./stream-reply.ts";

type Replied = NewEvent<"model.replied">;

/** Endpoints that turned out to have no tool calling, so that later threads need not find out again. */
const toolless = new WeakMap<Model, string>();

/** One step's reasoning: asks each model in turn until one replies. */
export async function callModel(
  session: Session,
  { step, last }: { readonly step: number; readonly last: boolean },
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const { journal, agent } = session;
  const { hooks, modelRetries } = agent.options;
  await addHints(session, signal);
  await recallMemories(session);
  const added = checkedChange("beforeModel", await hooks?.beforeModel?.({ step }, hookContext(session)));
  signal.throwIfAborted();
  if (added?.note) journal.record({ type: "note.added", text: added.note });
  const { waited, timeZone } = journal.thread.run;
  const clock = waited && localTime(timeZone);
  const now = clock && { now: `${clock.today}, ${clock.time}` };
  journal.record({ type: "step.started", step, ...(last && { last }), ...now });

  const replied = await withoutRefusedImages(session, () =>
    tryInOrder(agent.models, (model) => askAdapting(session, model, signal), {
      signal,
      retries: modelRetries,
      onFailure: ({ model, error, retryInMs }) => recordFailure(session, model, error, retryInMs),
    }),
  );
  dropHeadStarts(session, replied.calls);
  try {
    await hooks?.afterModel?.({ ...structuredClone(replied), step }, hookContext(session));
    return [replied];
  } catch (error) {
    const reason = { code: "error", message: session.redactor.scrub(messageOf(error)) };
    return [replied, { type: "run.finished", status: "failed", reason }];
  }
}

/** Two refusals are answered by asking differently: no tool calling, and too long a request. */
async function askAdapting(session: Session, model: Model, signal: AbortSignal): Promise<Replied> {
  const { journal, agent } = session;
  const maySwitch = (): boolean =>
    journal.thread.config?.protocol === "auto" && protocolOf(journal.thread, model) === "native";
  await chooseExamples(session, signal);
  let overflow: ModelError | undefined;
  // After the first, only a refusal that names a smaller window has anything new to go by.
  const mayShrink = ({ contextWindow = Infinity }: ModelError): boolean =>
    agent.options.window !== false && (!overflow || contextWindow < (overflow.contextWindow ?? Infinity));
  for (;;) {
    const why = toolless.get(model);
    if (why && maySwitch()) journal.record({ type: "protocol.switched", model: model.id, protocol: "react", why });
    const protocol = protocolOf(journal.thread, model);
    let asked = false;
    try {
      await makeRoom(session, model, protocol, signal, overflow !== undefined);
      asked = true;
      return await ask(session, model, protocol, signal);
    } catch (caught) {
      signal.throwIfAborted();
      const error = caught as ModelError;
      if (error?.code === "tools_unsupported" && maySwitch()) {
        toolless.set(model, session.redactor.scrub(error.message));
      } else if (error?.code !== "context_overflow") throw error;
      else if (!asked && !failedAside(error)) throw overflow ? explained(error, overflow) : error;
      else if (mayShrink(error)) overflow = error;
      else throw error;
      recordFailure(session, model, error, 0);
    }
  }
}

/** Ours says what is too large, and the provider's says what to set. */
function explained(tooLarge: ModelError, refusal: ModelError): ModelError {
  return new ModelError("context_overflow", `${refusal.message} ${tooLarge.message}`, { cause: refusal });
}

function recordFailure(session: Session, model: Model, error: ModelError, retryInMs?: number): void {
  // What a failed summary cost is in its own event.
  const usage = failedAside(error) ? undefined : error.usage;
  const failure = { reason: reasonOf(session, error), retryInMs, usage, contextWindow: error.contextWindow };
  session.journal.record({ type: "model.failed", model: model.id, ...failure });
}

async function ask(session: Session, model: Model, protocol: ProtocolName, signal: AbortSignal): Promise<Replied> {
  const { journal } = session;
  const marking = new Marking(journal.thread.fence, model, protocol);
  const request = requestBuilder(journal.thread, protocol, marking)(toArray(journal.thread.history));
  signal.throwIfAborted();
  journal.record({ type: "model.requested", model: model.id, protocol });
  await journal.flush();
  const { reply, reading, firstTokenMs } = await streamReply(session, { model, protocol, marking, request }, signal);
  const restated =
    reading.fault?.code === "unparsed"
      ? await tryRestating(session, model, reply.text, request.neutral, signal)
      : undefined;
  const repairs = [...(reading.repairs ?? []), ...(restated?.repairs ?? [])];
  const usage = reply.usage ?? estimateUsage(request.sent, reply);
  try {
    // A gateway may give its own error, with the key in it, as the model's words.
    const said = scrubbed(session, { ...marking.restore(restated ?? reading), providerData: reply.providerData });
    return { type: "model.replied", ...said, repairs: repairs.length > 0 ? repairs : undefined, usage, firstTokenMs };
  } catch (cause) {
    session.unfinished.delete("reply");
    throw new ModelError("reply_too_large", `The reply of ${model.id} is nested too deeply to be read.`, {
      cause,
      usage,
    });
  }
}

function scrubbed<Value extends object>({ redactor }: Session, value: Value): Value {
  return redactor.scrubJson(value as Json) as Value;
}

/** When this fails too, the fault stands and the model is asked to correct itself. */
async function tryRestating(
  session: Session,
  model: Model,
  text: string,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<Reading | undefined> {
  const repairer = session.agent.repairModel ?? model;
  const reading = await restate(text, request, (restating) =>
    askAside(session, repairer, "repair", restating, signal),
  ).catch(() => undefined);
  signal.throwIfAborted();
  return reading;
}
