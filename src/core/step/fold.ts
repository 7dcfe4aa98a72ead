import { requestedCall } from "../calls/state.ts";
import { append, chainOf, toArray } from "../chain.ts";
import { spend, tell, withRun } from "../changes.ts";
import { applyCompaction } from "../compaction.ts";
import type { JournalEvent } from "../events.ts";
import { joinInbox } from "../inbox.ts";
import type { Message, Part } from "../messages.ts";
import { notes } from "../notes.ts";
import { withDigest } from "../policy/loops.ts";
import type { Asking, RunningThread, StepState } from "../state.ts";
import { addUsage, totalTokens } from "../usage.ts";
import type { Whole } from "../whole.ts";
import { reasonOfFailures } from "./failures.ts";
import { omittedImagesOf } from "./images.ts";

/** The part of the fold that takes a step from its start to the model's reply. */
export function foldStepEvent(thread: RunningThread, event: JournalEvent): RunningThread {
  const { asking, step, wrongOutputs } = thread.run;
  switch (event.type) {
    case "step.started":
      return startStep(thread, event);
    case "context.overflowed":
      return withAsking(thread, { window: "overflowed" });
    case "context.compacted":
      return compact(withAsking(spend(thread, event.usage), { window: "fitted" }), event);
    case "context.kept":
      return withAsking(thread, { window: "fitted" });
    case "model.requested":
      return withAsking(thread, { model: event.model, protocol: event.protocol });
    case "model.failed":
      return takeFailure(spend(thread, event.usage), event);
    case "protocol.switched":
      return { ...thread, protocols: { ...thread.protocols, [event.model]: event.protocol }, measured: undefined };
    case "images.omitted": {
      const { tries = 0, refusal = reasonOfFailures(asking?.failures ?? []) } = asking?.omitting ?? {};
      const omitting = { images: event.images, tries: tries + 1, refusal };
      return withAsking({ ...thread, measured: undefined }, { omitting, failures: [] });
    }
    case "model.unreadable":
      return withAsking(thread, { unreadable: { text: event.text, reply: event.reply } });
    case "aside.finished":
      return spend(thread, event.usage);
    case "model.interrupted":
      return takeCutOff(withAsking(spend(thread, event.usage), { unreadable: undefined }), event);
    case "model.replied":
      return asking ? takeReply(thread, asking, event) : thread;
    case "output.checked": {
      if (!("problem" in event)) return withRun(thread, { step: step && { ...step, output: { value: event.value } } });
      const refused = step && { ...step, output: { problem: event.problem } };
      return tell(withRun(thread, { step: refused, wrongOutputs: wrongOutputs + 1 }), notes.wrongOutput(event.problem));
    }
    default:
      return thread;
  }
}

function withAsking(thread: RunningThread, change: Partial<Asking>): RunningThread {
  const { asking } = thread.run;
  return withRun(thread, { asking: asking && { ...asking, ...change } });
}

function startStep(before: RunningThread, event: JournalEvent<"step.started">): RunningThread {
  const { step, last = false, now, order, control, at } = event;
  const toldLast = last ? step : undefined;
  // biome-ignore format: a list of members
  const asking: Whole<Asking> = {
    number: step, last, startedAt: at, order, control, failures: [],
    model: undefined, protocol: undefined, window: undefined, omitting: undefined, unreadable: undefined,
  };
  // Once the user has spoken, what the model did before is no longer going round in circles.
  const steered = before.inbox.length > 0 && { freshFrom: step - 1, nudgedAt: undefined, handoffs: [] };
  const started = withRun(before, { asking, toldLast, waited: false, cutOff: undefined, ...steered });
  let thread = joinInbox(started, event.runId);
  if (now) {
    const parts: Part[] = [{ type: "text", text: notes.now(now), note: "date" }];
    thread = { ...thread, history: append(thread.history, { role: "user", parts, seq: thread.seq }) };
  }
  return toldLast === before.run.toldLast ? thread : tell(thread, last ? notes.lastStep : notes.carryOn);
}

function compact(thread: RunningThread, event: JournalEvent<"context.compacted">): RunningThread {
  const pinned = { taskSeq: thread.run.taskSeq, tainted: thread.taint.length > 0, firstRelease: !thread.fence };
  const kept = applyCompaction(toArray(thread.history), event, pinned);
  const omittedImages = thread.omittedImages.filter(({ seq }) => kept.some((message) => message.seq === seq));
  return { ...thread, history: chainOf(kept), omittedImages, measured: undefined };
}

function takeFailure(thread: RunningThread, event: JournalEvent<"model.failed">): RunningThread {
  const { model, reason, retryInMs, contextWindow } = event;
  if (reason.code === "journal") return withRun(thread, { unstored: (thread.run.unstored ?? 0) + 1 });
  const failures = [...(thread.run.asking?.failures ?? []), { model, reason, retryInMs, contextWindow }];
  const windows = contextWindow ? { ...thread.windows, [model]: contextWindow } : thread.windows;
  return withAsking({ ...thread, windows }, { failures, window: undefined, unreadable: undefined });
}

/** The model sees what the user saw, so that "go on" means something. */
function takeCutOff(thread: RunningThread, { text, seq }: JournalEvent<"model.interrupted">): RunningThread {
  // Some providers refuse a blank turn, and would then refuse every later request too.
  if (!text.trim()) return thread;
  const said: Message = { role: "assistant", parts: [{ type: "text", text }], calls: [], seq };
  return tell(withRun({ ...thread, history: append(thread.history, said) }, { cutOff: text }), notes.cutOff);
}

function takeReply(before: RunningThread, asking: Asking, event: JournalEvent<"model.replied">): RunningThread {
  const { run, seq, taint } = before;
  const { number, last, startedAt, control, model, protocol } = asking;
  const { text, reasoning, fault, usage, firstTokenMs, repairs = [] } = event;
  const origin = { runId: run.runId, seq, taint };
  const calls = event.calls.map((read, index) => requestedCall(origin, `${number}.${index + 1}`, read));
  // biome-ignore format: a list of members
  const step: Whole<StepState> = {
    number, last, startedAt, control, model, protocol, text, reasoning, calls, repairs, fault, usage, firstTokenMs,
    childCalls: 0, repliedAt: event.at, output: undefined,
  };
  const said: Message = {
    role: "assistant",
    parts: text ? [{ type: "text", text }] : [],
    reasoning,
    calls: calls.map(({ call }) => call),
    provider: { model: model ?? "", data: event.providerData },
    seq,
  };
  const thread: RunningThread = {
    ...before,
    history: text || calls.length > 0 ? append(before.history, said) : before.history,
    measured: usage.estimated ? undefined : { tokens: totalTokens(usage), throughSeq: seq, model: model ?? "" },
    omittedImages: omittedImagesOf(before),
    run: {
      ...run,
      step,
      recent: calls.length > 0 ? run.recent : withDigest(run.recent, step),
      asking: undefined,
      unstored: undefined,
      usage: addUsage(addUsage(run.usage, usage), event.repairUsage),
    },
  };
  return fault ? tell(thread, fault.message) : thread;
}
