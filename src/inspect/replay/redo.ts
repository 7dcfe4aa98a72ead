import {
  findCall,
  fold,
  type JournalEvent,
  type Json,
  messageOf,
  observationText,
  type RunningThread,
  sameJson,
  sliceText,
  specOf,
  type ToolResult,
} from "../../core/index.ts";
import { verdictOn } from "../../runtime/call/check.ts";
import { screenResult } from "../../runtime/call/result.ts";
import { runContext } from "../../runtime/session.ts";
import { checkOutput } from "../../runtime/step/output.ts";
import { askHook } from "../../runtime/step/prepare.ts";
import { placeholdersIn } from "../../safety/index.ts";
import { type Mismatch, mismatch } from "./difference.ts";
import type { StandIn } from "./stand-in.ts";

/** The state just before an event, as it was and as today's agent has it. */
export interface Moment {
  readonly recorded: RunningThread;
  readonly today: RunningThread;
  readonly agent: StandIn;
  /** The rest of the run's events, by their distance from this one. */
  peek(distance: number): JournalEvent | undefined;
}

/** The event that today's code would journal in the recorded one's place, or how it would differ. */
export type Redone = JournalEvent | Mismatch;

/** Runs the part of the agent's own code that had a say in an event. */
export async function redo(event: JournalEvent, moment: Moment): Promise<Redone> {
  switch (event.type) {
    case "note.added":
      return (await redoNote(moment, event.text)) ?? event;
    case "step.started": {
      const noted = moment.peek(-1)?.type === "note.added";
      return (noted ? undefined : await redoNote(moment)) ?? (await redoWindow(event, moment)) ?? event;
    }
    case "model.replied":
      return (await redoAfterModel(event, moment)) ?? event;
    case "tool.checked":
      return redoCheck(event, moment);
    case "tool.finished":
      return redoResult(event, moment);
    case "output.checked":
      return redoOutput(event, moment);
    default:
      return event;
  }
}

async function redoNote({ today, agent }: Moment, recorded?: string): Promise<Mismatch | undefined> {
  const step = (today.run.step?.number ?? 0) + 1;
  try {
    const added = await askHook(agent.at(today), step);
    const note = added ? added.note : undefined;
    return note === recorded ? undefined : mismatch("request", "the note from beforeModel differs.", recorded, note);
  } catch (error) {
    return mismatch("ending", "beforeModel now fails the run.", "it goes on", messageOf(error));
  }
}

async function redoAfterModel(
  event: JournalEvent<"model.replied">,
  { today, agent, peek }: Moment,
): Promise<Mismatch | undefined> {
  const { afterModel } = agent.resolved.options.hooks ?? {};
  const next = peek(1);
  const before = next?.type === "run.finished" && next.reason?.code === "error" ? next.reason.message : undefined;
  let after: string | undefined;
  try {
    await afterModel?.({ ...structuredClone(event), step: today.run.asking?.number ?? 0 }, runContext(agent.at(today)));
  } catch (error) {
    after = messageOf(error);
  }
  const fate = (error?: string): string => (error === undefined ? "the run goes on" : `the run fails. ${error}`);
  return before === after ? undefined : mismatch("ending", "afterModel judges otherwise.", fate(before), fate(after));
}

/** Only a step's first request is checked: what follows a provider's refusal is not the window's own choice. */
async function redoWindow(
  started: JournalEvent<"step.started">,
  { today, agent, peek }: Moment,
): Promise<Mismatch | undefined> {
  const recorded: JournalEvent<"context.compacted">[] = [];
  let thread = fold(today, started);
  let next = peek(1);
  for (let distance = 2; next && BEFORE_REQUEST.includes(next.type); next = peek(distance++)) {
    if (next.type === "context.compacted") recorded.push(next);
    else if (recorded.length === 0) thread = fold(thread, next);
  }
  // The local model counts tokens with its own tokenizer, which only loading it would give.
  if (next?.type !== "model.requested" || next.model.startsWith("local/")) return undefined;
  const summary = recorded.find((each) => each.summary !== undefined)?.summary;
  const plan = (compactions: typeof recorded): string =>
    compactions.map(({ strategy, through }) => `${strategy} up to event ${through}`).join(", then ") || "no compaction";
  const after = await agent.compactionsAt(thread, next, summary).then(plan, messageOf);
  if (after === plan(recorded)) return undefined;
  return mismatch("request", "the window would hold another part of the history.", plan(recorded), after);
}

const BEFORE_REQUEST: readonly string[] = [
  "examples.chosen",
  "context.overflowed",
  "context.kept",
  "protocol.switched",
  "warning.raised",
  "aside.requested",
  "aside.finished",
  "context.compacted",
];

async function redoCheck(event: JournalEvent<"tool.checked">, { today, agent }: Moment): Promise<Redone> {
  const before = event.verdict;
  const call = findCall(today.run, event.callId);
  const tool = call && agent.resolved.toolbox.get(call.tool);
  // A recording holds neither the redacted values nor the state of a circuit breaker.
  if (!call || !tool || (tool.restoreRedacted && placeholdersIn(call.input).length > 0)) return event;
  const after = await verdictOn(agent.at(today), call);
  if ([before, after].some((verdict) => !verdict.ok && verdict.code === "unavailable")) return event;

  const subject = `call ${event.callId} to ${call.tool}`;
  if (before.ok && after.ok) {
    const [was, is] = [before.input ?? call.input, after.input ?? call.input];
    if (!sameJson(was, is)) return mismatch("call", `${subject} would run with other arguments.`, was, is);
    const isRedacted = placeholdersIn(before.address ?? "").length > 0;
    return {
      ...event,
      verdict: { ...after, address: isRedacted ? before.address : after.address, changed: before.changed },
    };
  }
  const accepted = `it is accepted with ${JSON.stringify(call.input)}`;
  const [was, is] = [before.ok ? accepted : before.problem, after.ok ? accepted : after.problem];
  if (was === is) return event;
  if (after.ok) return mismatch("call", `${subject} was refused, and would now be accepted.`, was, is);
  if (!before.ok) return mismatch("request", `${subject} is refused in other words.`, was, is);
  return mismatch("call", `${subject} ${after.code === "denied" ? "is now denied" : "no longer validates"}.`, was, is);
}

async function redoResult(event: JournalEvent<"tool.finished">, { recorded, today, agent }: Moment): Promise<Redone> {
  const call = findCall(today.run, event.callId);
  // Only what came out of a tool was screened.
  if (call?.status !== "running" || event.rehearsed) return event;
  const [then, now] = [specOf(recorded, call.tool), specOf(today, call.tool)];
  const subject = `the result of call ${event.callId} to ${call.tool}`;
  if (event.observation.ok && !call.subagent && !then?.trusted !== !now?.trusted) {
    const trust = (trusted?: boolean): string => (trusted ? "trusted" : "marked as untrusted");
    return mismatch("request", `${subject} is now ${trust(now?.trusted)}.`, trust(then?.trusted), trust(now?.trusted));
  }
  const screened = await screenResult(agent.at(today), call, event);
  const [was, is] = [shownOf(event), shownOf(screened)];
  if (was !== is) return mismatch("request", `the model would see ${subject} otherwise.`, was, is);
  return !then?.returnDirect === !now?.returnDirect ? event : { ...event, returnDirect: now?.returnDirect };
}

function shownOf({ observation, shownChars }: ToolResult): string {
  const text = observationText(observation);
  return shownChars === undefined ? text : `${sliceText(text, 0, shownChars)} (cut at ${shownChars} characters)`;
}

async function redoOutput(event: JournalEvent<"output.checked">, { today, agent }: Moment): Promise<Redone> {
  const [checked] = await checkOutput(agent.at(today), today.run.step?.text ?? "");
  const verdictOf = (each: object = {}): Json => ("problem" in each ? `it does not fit. ${each.problem}` : "it fits");
  const [was, is] = [verdictOf(event), verdictOf(checked)];
  return was === is ? event : mismatch("ending", "the output schema judges the answer otherwise.", was, is);
}
