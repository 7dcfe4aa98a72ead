import {
  findCall,
  fold,
  isGivenAddress,
  type JournalEvent,
  type Limits,
  type RunningThread,
  Transcript,
} from "../../core/index.ts";
import { isSubagent } from "../../runtime/call/delegation.ts";
import { checkedLimits } from "../../runtime/config.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { ofType } from "../history.ts";
import { compareDecisions } from "./compare-decisions.ts";
import type { Difference, DifferenceKind, Mismatch } from "./difference.ts";
import type { Moment } from "./moment.ts";
import { type Redone, redoCheck, redoResult } from "./redo-call.ts";
import { redoCode } from "./redo-code.ts";
import { compareRequests, redoOutput, redoReply, redoStep } from "./redo-step.ts";
import { keyOf, type Renewals } from "./renew.ts";
import { StandIn } from "./stand-in.ts";

/** One replay, across all the threads of its recording. */
export interface Replaying {
  readonly threads: ReadonlyMap<string, readonly JournalEvent[]>;
  readonly ignore: readonly DifferenceKind[];
  readonly locals: unknown;
  readonly differences: Difference[];
  readonly wording: Difference[];
  readonly renewals: Renewals;
  readonly unchecked: string[];
  readonly visited: Set<string>;
  runs: number;
  steps: number;
  /** A difference was found past which the recording says nothing about today's run. */
  diverged: boolean;
}

/** The recorded replies still make sense after these, so the replay goes on to show what else would change. */
export const SETUP: readonly DifferenceKind[] = ["instructions", "tools"];
/** The driver journals these before it next asks `decide`. */
const UNASKED: readonly string[] = ["agent.configured", "decision.made", "run.resumed", "run.interrupted"];
const CONFIGURING: readonly string[] = ["run.started", "run.resumed", "agent.configured"];

/** Replays the thread's runs, or the one with this id. What comes before is taken as history. `inherited` are a parent's locals. */
export async function replayThread(
  replaying: Replaying,
  options: AgentOptions<unknown>,
  events: readonly JournalEvent[],
  { runId, inherited }: { readonly runId?: string; readonly inherited?: unknown },
): Promise<void> {
  const copied = ofType(events, "run.forked").at(-1)?.seq ?? 0;
  const today = new Transcript();
  for (let start = 0, end = 0; start < events.length && !replaying.diverged; start = end) {
    while (end < events.length && events[end]?.runId === events[start]?.runId) end++;
    const [run, before] = [events.slice(start, end), today.thread];
    // Another program's steps say nothing of today's agent.
    const isImported = ofType(run, "run.started")[0]?.importedFrom && run.every(({ type }) => type !== "run.forked");
    if (end > copied && !isImported && (runId === undefined || runId === run[0]?.runId)) {
      await replayRun(replaying, options, today, run, { copied, inherited });
      today.thread = run.reduce(fold, before);
    } else for (const event of run) today.add(event);
  }
}

/**
 * Folds the run twice in step: as it was recorded, and with today's code performing the effect behind each event.
 * The recording gives the order and the time, so nothing depends on a clock or on which of two calls is the quicker.
 */
async function replayRun(
  replaying: Replaying,
  options: AgentOptions<unknown>,
  today: Transcript,
  events: readonly JournalEvent[],
  { copied, inherited }: { readonly copied: number; readonly inherited: unknown },
): Promise<void> {
  const [{ userId, context } = {}] = ofType(events, "run.started");
  const locals = replaying.locals ?? (await options.locals?.({ userId, context })) ?? inherited;
  let recorded = today.thread as RunningThread;
  let agent = new StandIn(options, recorded, locals);
  let step = 1;
  const note = ({ isWording, ...found }: Mismatch): void => {
    if (replaying.diverged || replaying.ignore.includes(found.kind)) return;
    const known = isWording ? replaying.wording : replaying.differences;
    if (known.some(({ message }) => message === found.message)) return;
    known.push({ ...found, runId: recorded.run.runId, step });
    replaying.diverged = !SETUP.includes(found.kind);
  };
  const renew = (event: JournalEvent): void => void replaying.renewals.set(keyOf(event), event);
  replaying.runs++;

  for (const [index, stored] of events.entries()) {
    const event = withAddressGiven(stored, today);
    const isOwn = event.seq > copied;
    if (event.type === "step.started") step = event.step;
    if (isOwn && event.type === "model.replied") replaying.steps++;

    const moment = { events, index, recorded, today, agent, renew };
    if (isOwn && event.type === "tool.started") await replaySubagent(replaying, event, moment, locals);
    if (isOwn) (await redoCode(event, moment)).forEach(note);
    const redone = isOwn ? await redo(event, moment) : event;
    if (Array.isArray(redone)) redone.forEach(note);
    recorded = fold(recorded, event) as RunningThread;
    today.add(Array.isArray(redone) ? event : redone);
    if (CONFIGURING.includes(event.type)) {
      agent = new StandIn(options, recorded, locals);
      const { run } = today.thread as RunningThread;
      const limits = event.type === "run.started" ? limitsFor(event, options) : run.limits;
      today.thread = { ...today.thread, run: { ...run, limits }, config: await agent.resolved.configFor(run, locals) };
    }
    if (event.type === "agent.configured" && today.thread.config)
      renew({ ...event, config: { ...today.thread.config, models: event.config.models } });
    const isAsked = isOwn && !UNASKED.includes(events[index + 1]?.type ?? "");
    if (isAsked) compareDecisions(recorded, today.thread as RunningThread).forEach(note);
    if (replaying.diverged) return;
  }
}

function redo(event: JournalEvent, moment: Moment): Redone | Promise<Redone> {
  switch (event.type) {
    case "step.started":
      return redoStep(event, moment);
    case "model.requested":
      return compareRequests(event, moment);
    case "model.replied":
      return redoReply(event, moment);
    case "output.checked":
      return redoOutput(event, moment);
    case "tool.checked":
      return redoCheck(event, moment);
    case "tool.finished":
      return redoResult(event, moment);
    default:
      return event;
  }
}

/** The first release worked this out when it decided, and did not journal it. */
function withAddressGiven(event: JournalEvent, { thread, evidence }: Transcript): JournalEvent {
  if (thread.fence || event.type !== "tool.checked" || !event.verdict.ok || !event.verdict.address) return event;
  return { ...event, verdict: { ...event.verdict, addressGiven: isGivenAddress(evidence, event.verdict.address) } };
}

/** The limits that the agent sets, and the recorded ones for the rest. A sub-agent still has only its parent's share. */
function limitsFor({ limits, parent, fence }: JournalEvent<"run.started">, options: AgentOptions<unknown>): Limits {
  // The first release, which recorded no fence, shared steps too.
  const shared = parent ? ["tokens", "cost", "costUsd", "seconds", !fence && "steps"] : [];
  const own = Object.entries(checkedLimits(options.limits)) as [keyof Limits, number][];
  const held = own.map(([name, value]) => [
    name,
    shared.includes(name) ? Math.min(value, limits[name] ?? value) : value,
  ]);
  return { ...limits, ...Object.fromEntries(held) };
}

async function replaySubagent(
  replaying: Replaying,
  { callId, childRunId }: JournalEvent<"tool.started">,
  { recorded, agent }: Moment,
  inherited: unknown,
): Promise<void> {
  if (childRunId === undefined || replaying.visited.has(childRunId)) return;
  replaying.visited.add(childRunId);
  const tool = agent.resolved.toolbox.get(findCall(recorded.run, callId)?.tool ?? "");
  const child = tool && isSubagent(tool) ? tool.agent : undefined;
  const events = replaying.threads.get(childRunId);
  if (child && events) await replayThread(replaying, child.options, events, { inherited });
  else replaying.unchecked.push(childRunId);
}
