import {
  type Model,
  type ModelDelta,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type ProtocolName,
  type RawCall,
  type Reading,
  type WireRecord,
} from "../../core/index.ts";
import { protocolFor } from "../../protocols/index.ts";
import { type Marking, StreamScrubber } from "../../safety/index.ts";
import { estimateUsage } from "../../window/usage.ts";
import { dropEarlyStarts, earlyStarter } from "../call/early-start.ts";
import type { Session } from "../session.ts";
import { recordNotice } from "./aside.ts";
import type { Request } from "./request.ts";

interface Written {
  text: string;
  reasoning: string;
}

interface Sending {
  readonly model: Model;
  readonly protocol: ProtocolName;
  readonly marking: Marking;
  readonly request: Request;
  readonly onWire: (wire: WireRecord) => void;
}

/** One attempt at a step's request. If it fails, all that it streamed or started is void. */
export async function streamReply(
  session: Session,
  { model, protocol, marking, request: { neutral, sent }, onWire }: Sending,
  signal: AbortSignal,
): Promise<{ reply: ModelReply; reading: Reading; firstTokenMs?: number }> {
  const live = liveView(session, neutral, marking);
  const reader = protocolFor(protocol).reader(neutral, model, live.show);
  // Only a protocol with stop sequences ever cuts a reply short.
  const cutter = sent.stop ? new AbortController() : undefined;
  const startedAt = performance.now();
  let firstTokenMs: number | undefined;
  let heard: Written = { text: "", reasoning: "" };
  let reply: ModelReply | undefined;
  const onDelta = (delta: ModelDelta): void => {
    if (delta.type === "warning" || delta.type === "request") recordNotice(session, model, delta);
    else if (delta.type === "progress") live.show(delta);
    else {
      firstTokenMs ??= Math.round(performance.now() - startedAt);
      if (delta.type === "reset") heard = { text: "", reasoning: "" };
      else if (delta.type !== "call") heard[delta.type] += delta.text;
      reader.push(delta);
      // A model that is cut off puts what it used on this error.
      if (reader.hasEnough) cutter?.abort(new ModelError("unavailable", "The reply went past its action."));
    }
  };
  session.unfinished.set("reply", () => {
    const { text, reasoning } = live.written();
    const usage = session.agent.priced(model, reply?.usage ?? estimateUsage(sent, { ...heard, calls: [] }));
    return { type: "model.interrupted", text: text.toWellFormed(), reasoning: reasoning || undefined, usage };
  });
  try {
    const personal = typeof session.agent.options.instructions === "function";
    const stopping = cutter ? AbortSignal.any([signal, cutter.signal]) : signal;
    reply = await model.stream(sent, { signal: stopping, onDelta, onWire, personal });
  } catch (error) {
    if (signal.aborted || !cutter?.signal.aborted) {
      session.unfinished.delete("reply");
      live.show({ type: "reset" });
      throw error;
    }
    reply = { ...heard, calls: [], finish: "stop", usage: cutter.signal.reason.usage };
  }
  const reading = reader.finish(reply);
  live.end();
  return { reply, reading, firstTokenMs };
}

interface LiveView {
  show(delta: ModelDelta): void;
  /** Shows what was held back in case it began a key. */
  end(): void;
  /** What has been shown since the last reset. */
  written(): Written;
}

/** Passes a reply's deltas on to whoever is watching, and starts its reads early. */
function liveView(session: Session, request: ModelRequest, marking: Marking): LiveView {
  const { journal, redactor } = session;
  const { threadId, runId, asking } = journal.thread.run;
  const where = { threadId, runId, step: asking?.number ?? 0 };
  const begin = (): {
    shown: Written;
    scrubbers: Record<keyof Written, StreamScrubber>;
    startEarly: (call: RawCall) => void;
  } => ({
    shown: { text: "", reasoning: "" },
    scrubbers: { text: new StreamScrubber(redactor), reasoning: new StreamScrubber(redactor) },
    startEarly: earlyStarter(session, request.tools),
  });
  let now = begin();
  const emit = (kind: keyof Written, text: string): void => {
    if (!text || journal.thread.run.ending) return;
    now.shown[kind] += text;
    journal.broadcast({ type: `${kind}.streamed`, ...where, text });
  };
  const show = (delta: ModelDelta): void => {
    if (journal.thread.run.ending) return;
    if (delta.type === "text" || delta.type === "reasoning") {
      emit(delta.type, now.scrubbers[delta.type].push(marking.restoreDelta(delta.text)));
    } else if (delta.type === "progress") journal.broadcast({ ...delta, type: "prompt.read", ...where });
    else if (delta.type === "call") now.startEarly(delta.call);
    else if (delta.type === "reset") {
      dropEarlyStarts(session);
      if (now.shown.text || now.shown.reasoning) journal.broadcast({ type: "stream.reset", ...where });
      now = begin();
    }
  };
  const end = (): void => {
    for (const kind of ["reasoning", "text"] as const) emit(kind, now.scrubbers[kind].end());
  };
  return { show, end, written: () => now.shown };
}
