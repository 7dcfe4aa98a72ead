import {
  addUsage,
  type Model,
  type ModelDelta,
  type ModelError,
  type ModelReply,
  type ModelRequest,
  messageOf,
  type NewEvent,
  NO_USAGE,
  type ProtocolName,
  type Reading,
  toArray,
  type Usage,
} from "../core/index.ts";
import { tryInOrder } from "../models/fallback.ts";
import { protocolFor, restate } from "../protocols/index.ts";
import { localTime } from "./clock.ts";
import { dropHeadStarts, headStarter } from "./head-start.ts";
import { askAside, chooseExamples, estimateUsage, makeRoom, type Overflow, recallMemories } from "./prepare-step.ts";
import { protocolOf, type Request, requestBuilder } from "./request.ts";
import { hookContext, type Session, warn } from "./session.ts";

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
  await recallMemories(session);
  const added = await hooks?.beforeModel?.({ step }, hookContext(session));
  signal.throwIfAborted();
  if (added) journal.record({ type: "note.added", text: added.note });
  const { waited, timeZone } = journal.thread.run;
  const clock = waited && localTime(timeZone);
  const now = clock && { now: `${clock.today}, ${clock.time}` };
  journal.record({ type: "step.started", step, ...(last && { last }), ...now });

  const replied = await tryInOrder(agent.models, (model) => askAdapting(session, model, signal), {
    signal,
    retries: modelRetries,
    onFailure: ({ model, error, retryInMs }) => recordFailure(session, model, error, retryInMs),
  });
  dropHeadStarts(session, replied.calls);
  try {
    await hooks?.afterModel?.({ ...structuredClone(replied), step }, hookContext(session));
    return [replied];
  } catch (error) {
    const reason = { code: "error", message: session.redactor.scrub(messageOf(error)) };
    return [replied, { type: "run.finished", status: "failed", reason }];
  }
}

/** Two refusals are answered by asking differently, once each: no tool calling, and too long a request. */
async function askAdapting(session: Session, model: Model, signal: AbortSignal): Promise<Replied> {
  const { journal, agent } = session;
  const maySwitch = (): boolean =>
    journal.thread.config?.protocol === "auto" && protocolOf(journal.thread, model) === "native";
  await chooseExamples(session, signal);
  let overflow: Overflow | undefined;
  for (;;) {
    const why = toolless.get(model);
    if (why && maySwitch()) journal.record({ type: "protocol.switched", model: model.id, protocol: "react", why });
    const protocol = protocolOf(journal.thread, model);
    await makeRoom(session, model, protocol, signal, overflow);
    try {
      return await ask(session, model, protocol, signal);
    } catch (caught) {
      const error = caught as ModelError;
      if (error?.code === "tools_unsupported" && maySwitch())
        toolless.set(model, session.redactor.scrub(error.message));
      else if (error?.code === "context_overflow" && !overflow && agent.options.window !== false) overflow = error;
      else throw error;
      recordFailure(session, model, error, 0);
    }
  }
}

function recordFailure({ journal, redactor }: Session, model: Model, error: ModelError, retryInMs?: number): void {
  const reason = { code: error.code, message: redactor.scrub(error.message) };
  journal.record({ type: "model.failed", model: model.id, reason, retryInMs });
}

async function ask(session: Session, model: Model, protocol: ProtocolName, signal: AbortSignal): Promise<Replied> {
  const { journal } = session;
  const request = requestBuilder(journal.thread, protocol)(toArray(journal.thread.history));
  signal.throwIfAborted();
  journal.record({ type: "model.requested", model: model.id, protocol });
  await journal.flush();
  const { reply, reading, firstTokenMs } = await streamReply(session, model, protocol, request, signal);
  const restated =
    reading.fault?.code === "unparsed"
      ? await tryRestating(session, model, reply.text, request.neutral, signal)
      : undefined;
  const repairs = [...(reading.repairs ?? []), ...(restated?.reading?.repairs ?? [])];
  const read = restated?.reading ?? reading;
  return {
    type: "model.replied",
    ...read,
    // A gateway may give its own error, with the key in it, as the model's words.
    text: session.redactor.scrub(read.text),
    reasoning: read.reasoning && session.redactor.scrub(read.reasoning),
    repairs: repairs.length > 0 ? repairs : undefined,
    usage: reply.usage ?? estimateUsage(request.sent, reply),
    repairUsage: restated?.usage,
    firstTokenMs,
    providerData: reply.providerData,
  };
}

async function streamReply(
  session: Session,
  model: Model,
  protocol: ProtocolName,
  { neutral, sent }: Request,
  signal: AbortSignal,
): Promise<{ reply: ModelReply; reading: Reading; firstTokenMs?: number }> {
  const live = liveView(session, neutral);
  const reader = protocolFor(protocol).reader(neutral, model, live.show);
  // Only a protocol with stop sequences ever cuts a reply short.
  const cutter = sent.stop ? new AbortController() : undefined;
  const startedAt = performance.now();
  let firstTokenMs: number | undefined;
  let heard = { text: "", reasoning: "" };
  const onDelta = (delta: ModelDelta): void => {
    if (["text", "reasoning", "call"].includes(delta.type)) firstTokenMs ??= Math.round(performance.now() - startedAt);
    if (cutter && (delta.type === "text" || delta.type === "reasoning")) heard[delta.type] += delta.text;
    if (delta.type === "reset") heard = { text: "", reasoning: "" };
    reader.push(delta);
    if (reader.hasEnough) cutter?.abort();
  };
  let reply: ModelReply;
  try {
    reply = await model.stream(sent, { signal: cutter ? AbortSignal.any([signal, cutter.signal]) : signal, onDelta });
  } catch (error) {
    if (signal.aborted || !cutter?.signal.aborted) {
      live.show({ type: "reset" });
      throw error;
    }
    reply = { ...heard, calls: [], finish: "stop" };
  }
  return { reply, reading: reader.finish(reply), firstTokenMs };
}

/** Passes a reply's deltas on to whoever is watching. */
function liveView(session: Session, request: ModelRequest): { show: (delta: ModelDelta) => void } {
  const { journal } = session;
  const { threadId, runId, asking } = journal.thread.run;
  const step = asking?.number ?? 0;
  let startEarly = headStarter(session, request.tools);
  let shown = false;
  const show = (delta: ModelDelta): void => {
    if (journal.thread.run.ending) return;
    if (delta.type === "warning") warn(session, delta);
    else if (delta.type === "request") warn(session, delta);
    else if (delta.type === "progress") journal.broadcast({ ...delta, type: "prompt.read", threadId, runId, step });
    else if (delta.type === "call") startEarly(delta.call);
    else if (delta.type === "reset") {
      dropHeadStarts(session);
      startEarly = headStarter(session, request.tools);
      if (shown) journal.broadcast({ type: "stream.reset", threadId, runId, step });
      shown = false;
    } else {
      const type = delta.type === "text" ? "text.streamed" : "reasoning.streamed";
      journal.broadcast({ type, threadId, runId, step, text: session.redactor.scrub(delta.text) });
      shown = true;
    }
  };
  return { show };
}

/** When this fails too, the fault stands and the model is asked to correct itself. */
async function tryRestating(
  { agent }: Session,
  model: Model,
  text: string,
  request: ModelRequest,
  signal: AbortSignal,
): Promise<{ reading?: Reading; usage: Usage }> {
  let usage = NO_USAGE;
  const reading = await restate(text, request, async (restating) => {
    const reply = await askAside(agent.repairModel ?? model, restating, signal);
    usage = addUsage(usage, reply.usage);
    return reply;
  }).catch(() => undefined);
  signal.throwIfAborted();
  return { reading, usage };
}
