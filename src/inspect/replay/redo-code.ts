import {
  type CallState,
  excerpt,
  findCall,
  type JournalEvent,
  type NewEvent,
  type RunningThread,
} from "../../core/index.ts";
import { executeCall, prepareInput } from "../../runtime/call/execute.ts";
import { type Mismatch, mismatch } from "./difference.ts";
import type { Moment } from "./moment.ts";
import { Scratch } from "./stand-in.ts";

const STOPS = /^(tool\.(closing|suspended|replaced|finished)|outcome\.lost)$/;

/**
 * Where a tool's code last stopped, runs it again as a resume would: its children are answered from the journal. No
 * driver stands behind it, so no child can start. Only a `read` is run, whose own code changes nothing.
 */
export async function redoCode(event: JournalEvent, moment: Moment): Promise<Mismatch[]> {
  const { today, agent } = moment;
  const { run } = today.thread as RunningThread;
  const call = "callId" in event && STOPS.test(event.type) ? findCall(run, event.callId) : undefined;
  const tool = call && agent.resolved.toolbox.get(call.tool);
  if (!tool?.uses || tool.spec.effect !== "read" || call?.status !== "running" || call.closing) return [];
  if (run.interrupt || !isLastStop(call, moment)) return [];

  const journal = new Scratch(today);
  const session = agent.on(journal);
  const prepared = await prepareInput(session, call);
  if (!prepared.ok) return [];
  const controller = new AbortController();
  const ended = await new Promise<NewEvent | Awaited<ReturnType<typeof executeCall>>>((resolve, reject) => {
    journal.onChange = (made): void => {
      const parent = session.parents.get(call.call.id);
      if (made?.type === "tool.called" || made?.type === "tool.closing") resolve(made);
      else if (parent?.isIdle) parent.suspend();
    };
    executeCall(session, call, prepared.value, controller.signal).then(resolve, reject);
  }).finally(() => controller.abort(new Error("the replay has gone on")));

  const message = `the code of call ${call.call.id} to ${call.tool} would make other calls.`;
  const before =
    call.children
      .slice(call.firstChild)
      .map((child) => child.call.tool)
      .join(", ") || "no call";
  if ("end" in ended) return ended.end === "diverged" ? mismatch("call", message, before, ended.why) : [];
  if (ended.type !== "tool.called") return [];
  return mismatch("call", message, before, `It also calls ${ended.tool} ${excerpt(JSON.stringify(ended.input))}.`);
}

/** Code that was cut short says nothing of the calls that it would have made. */
function isLastStop({ call }: CallState, { events, index }: Moment): boolean {
  const isOwn = (each: JournalEvent): boolean => "callId" in each && each.callId === call.id;
  if (events[index]?.type === "tool.suspended") {
    return !events.some((each, at) => at > index && each.type === "tool.started" && isOwn(each));
  }
  const end = events.find((each, at) => at >= index && each.type !== "tool.closing" && isOwn(each));
  const code = end?.type === "tool.finished" && !end.observation.ok && end.observation.code;
  return !code || code === "failed" || code === "invalid_output";
}
