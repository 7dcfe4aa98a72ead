import {
  findCall,
  foldAll,
  type JournalEvent,
  type Json,
  type RunningThread,
  specOf,
  Transcript,
  toArray,
  UsageError,
} from "../../core/index.ts";
import { screenResult } from "../../runtime/call/result.ts";
import { storable } from "../../runtime/input.ts";
import type { Session } from "../../runtime/session.ts";
import { stepOfCall } from "../history.ts";

export interface ObservationEdit {
  readonly callId: string;
  readonly data: Json;
}

/** The events with one call's result replaced. The new one passes the gate that a tool's own output does. */
export async function withEdit(
  sessionAt: (thread: RunningThread) => Session,
  events: readonly JournalEvent[],
  { callId, data }: ObservationEdit,
): Promise<JournalEvent[]> {
  if (data === undefined) throw new UsageError("An edited observation needs its `data`.");
  const { thread: end, steps } = new Transcript(events);
  const calls = steps.flatMap((step) => step.calls);
  const result = calls.find(({ call }) => call.id === callId)?.result;
  const above = calls.find(({ call }) => callId.startsWith(`${call.id}.`));
  if (above) {
    throw new UsageError(
      `The model never saw ${callId}, which ${above.tool} called. Edit the result of ${above.call.id}.`,
    );
  }
  if (!result) {
    const known = calls.length > 0 ? `The last of them is ${calls.at(-1)?.call.id}.` : "There are none.";
    throw new UsageError(`${callId} is not among the calls that finished before this step. ${known}`);
  }
  if (
    !toArray(end.history).some((message) => message.role === "tool" && message.seq === result.seq && !message.masked)
  ) {
    const step = stepOfCall(callId) + 1;
    throw new UsageError(
      `By then the result of ${callId} had left the window, so fork at step ${step} to edit it.`,
      "invalid",
      { facts: { problem: "left_window", step } },
    );
  }

  const index = result.seq - 1;
  const before = foldAll(events.slice(0, index)) as RunningThread;
  const call = findCall(before.run, callId);
  if (!call) throw new UsageError(`The journal has a result for ${callId}, and no such call.`);
  const session = sessionAt(before);
  const spec = specOf(before, call.tool);
  // An error may be the runtime's own words. What stands in for it is the tool's.
  const untrusted = result.untrusted || (!result.observation.ok && !spec?.trusted);
  const observation = {
    tool: call.tool,
    ok: true as const,
    data: storable(session.agent, data, "An edited observation"),
  };
  const screened = await screenResult(session, call, { observation, untrusted });
  const cleared = { shownChars: undefined, flagged: undefined, redacted: undefined };
  return events.map((event, at) => (at === index ? { ...event, ...cleared, ...screened } : event));
}
