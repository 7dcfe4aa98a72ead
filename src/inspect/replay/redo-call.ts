import {
  findCall,
  type JournalEvent,
  observationText,
  type RunningThread,
  sliceText,
  specOf,
  type ToolResult,
} from "../../core/index.ts";
import { screenResult } from "../../runtime/call/result.ts";
import { placeholdersIn } from "../../safety/index.ts";
import { differing, type Mismatch, mismatch } from "./difference.ts";
import type { Moment } from "./moment.ts";
import { Scratch } from "./stand-in.ts";

/** The event that today's code would journal in the recorded one's place, or how it would differ. */
export type Redone = JournalEvent | Mismatch[];

export async function redoCheck(event: JournalEvent<"tool.checked">, { today, agent }: Moment): Promise<Redone> {
  const before = event.verdict;
  const call = findCall((today.thread as RunningThread).run, event.callId);
  const tool = call && agent.resolved.toolbox.get(call.tool);
  // A recording holds neither the redacted values nor the state of a circuit breaker.
  if (!call || !tool || call.own?.length || (tool.restoreRedacted && placeholdersIn(call.input).length > 0))
    return event;
  if (!before.ok && before.code === "unavailable") return event;
  // What an approval was bound to is a preview or a path, and those are as the world is now.
  const [checked] = await agent.perform(new Scratch(today), {
    type: "checkCall",
    call: { ...call, shown: undefined, rule: undefined },
  });
  const after = checked?.type === "tool.checked" ? checked.verdict : before;

  const subject = `call ${event.callId} to ${call.tool}`;
  if (before.ok && after.ok) {
    const [was, is] = [before.input ?? call.input, after.input ?? call.input];
    const found = differing("call", `${subject} would run with other arguments.`, was, is);
    const { address, addressGiven } = placeholdersIn(before.address ?? "").length > 0 ? before : after;
    const verdict = { ...before, address, addressGiven, needsApproval: after.needsApproval };
    return found.length > 0 ? found : { ...event, verdict };
  }
  const accepted = `it is accepted with ${JSON.stringify(call.input)}`;
  const [was, is] = [before.ok ? accepted : before.problem, after.ok ? accepted : after.problem];
  if (after.ok) return mismatch("call", `${subject} was refused, and would now be accepted.`, was, is);
  if (!before.ok) return differing("request", `${subject} is refused in other words.`, was, is);
  return mismatch("call", `${subject} ${after.code === "denied" ? "is now denied" : "no longer validates"}.`, was, is);
}

export async function redoResult(event: JournalEvent<"tool.finished">, moment: Moment): Promise<Redone> {
  const { recorded, today, agent } = moment;
  const call = findCall((today.thread as RunningThread).run, event.callId);
  // Only what came out of a tool was screened.
  if (call?.status !== "running" || event.rehearsed) return event;
  const [then, now] = [specOf(recorded, call.tool), specOf(today.thread, call.tool)];
  const subject = `the result of call ${event.callId} to ${call.tool}`;
  if (event.observation.ok && !call.subagent && !then?.trusted !== !now?.trusted) {
    const trust = (trusted?: boolean): string => (trusted ? "trusted" : "marked as untrusted");
    return mismatch("request", `${subject} is now ${trust(now?.trusted)}.`, trust(then?.trusted), trust(now?.trusted));
  }
  const [was, is] = [shownOf(event), shownOf(await screenResult(agent.on(new Scratch(today)), call, event))];
  if (was !== is) return mismatch("request", `the model would see ${subject} otherwise.`, was, is);
  return !then?.returnDirect === !now?.returnDirect ? event : { ...event, returnDirect: now?.returnDirect };
}

function shownOf({ observation, shownChars }: ToolResult): string {
  const text = observationText(observation);
  return shownChars === undefined ? text : `${sliceText(text, 0, shownChars)} (cut at ${shownChars} characters)`;
}
