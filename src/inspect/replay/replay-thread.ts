import {
  EMPTY_THREAD,
  findCall,
  fold,
  type JournalEvent,
  type Limits,
  type RunningThread,
  type ThreadState,
} from "../../core/index.ts";
import { isSubagent } from "../../runtime/call/delegation.ts";
import { checkedLimits, type ResolvedAgent } from "../../runtime/config.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { ofType } from "../history.ts";
import { compareDecisions } from "./compare-decisions.ts";
import { compareSetup } from "./compare-setup.ts";
import type { Difference, DifferenceKind, Mismatch } from "./difference.ts";
import { redo } from "./redo.ts";
import { StandIn } from "./stand-in.ts";

/** One replay, across all the threads of its recording. */
export interface Replaying {
  readonly threads: ReadonlyMap<string, readonly JournalEvent[]>;
  readonly ignore: readonly DifferenceKind[];
  readonly differences: Difference[];
  readonly unchecked: string[];
  readonly visited: Set<string>;
  runs: number;
  steps: number;
  /** A difference was found past which the recording says nothing about today's run. */
  diverged: boolean;
}

/** The recorded replies still make sense after these, so the replay goes on to show what else would change. */
const SETUP: readonly DifferenceKind[] = ["instructions", "tools"];
/** The driver journals these before it next asks `decide`. */
const UNASKED: readonly string[] = ["agent.configured", "decision.made", "run.resumed", "run.interrupted"];

/** Replays the thread's runs, or the one with this id. What comes before is taken as history. */
export async function replayThread(
  replaying: Replaying,
  options: AgentOptions<unknown>,
  events: readonly JournalEvent[],
  runId?: string,
): Promise<void> {
  const copied = ofType(events, "run.forked").at(-1)?.seq ?? 0;
  let thread = EMPTY_THREAD;
  for (let start = 0, end = 0; start < events.length && !replaying.diverged; start = end) {
    while (end < events.length && events[end]?.runId === events[start]?.runId) end++;
    const run = events.slice(start, end);
    if (end > copied && (runId === undefined || runId === run[0]?.runId)) {
      await replayRun(replaying, options, thread, run, copied);
    }
    thread = run.reduce(fold, thread);
  }
}

/** Folds the run twice in step: as it was recorded, and with today's code having its say in each event. */
async function replayRun(
  replaying: Replaying,
  given: AgentOptions<unknown>,
  before: ThreadState,
  events: readonly JournalEvent[],
  copied: number,
): Promise<void> {
  const options = { ...given, instructions: ofType(events, "run.forked").at(-1)?.instructions ?? given.instructions };
  let agent = new StandIn(options, before.config?.models ?? []);
  let [recorded, today] = [before as RunningThread, before as RunningThread];
  let step = 0;
  const note = (found: Mismatch | undefined): void => {
    if (!found || replaying.diverged || replaying.ignore.includes(found.kind)) return;
    if (replaying.differences.some(({ message }) => message === found.message)) return;
    replaying.differences.push({ ...found, runId: recorded.run.runId, step: Math.max(1, step) });
    replaying.diverged = !SETUP.includes(found.kind);
  };
  replaying.runs++;

  for (const [index, event] of events.entries()) {
    const isOwn = event.seq > copied;
    if (event.type === "step.started") step = event.step;
    if (event.type === "note.added") step = (recorded.run.step?.number ?? 0) + 1;
    if (event.type === "agent.configured") agent = new StandIn(options, event.config.models);
    if (isOwn && event.type === "model.replied") replaying.steps++;
    if (isOwn && event.type === "model.requested") compareSetup(recorded, today, event, options).forEach(note);
    if (isOwn && event.type === "tool.started") await replayChild(replaying, agent.resolved, today, event);

    const peek = (distance: number): JournalEvent | undefined => events[index + distance];
    const redone = isOwn ? await redo(event, { recorded, today, agent, peek }) : event;
    if (!("type" in redone)) note(redone);
    recorded = fold(recorded, event) as RunningThread;
    today = fold(today, "type" in redone ? redone : event) as RunningThread;
    if (event.type === "run.started") today = { ...today, run: { ...today.run, limits: limitsFor(event, options) } };
    if (["run.started", "run.resumed", "agent.configured"].includes(event.type)) {
      today = { ...today, config: await agent.resolved.configFor(today.run) };
    }
    if (isOwn && !UNASKED.includes(peek(1)?.type ?? "")) note(compareDecisions(recorded, today));
    if (replaying.diverged) return;
  }
}

/** The limits that the agent sets, and the recorded ones for the rest. A sub-agent still has only its parent's share. */
function limitsFor({ limits, parent }: JournalEvent<"run.started">, options: AgentOptions<unknown>): Limits {
  const own = Object.entries(checkedLimits(options.limits)) as [keyof Limits, number][];
  const held = own.map(([name, value]) => [name, parent ? Math.min(value, limits[name] ?? value) : value]);
  return { ...limits, ...Object.fromEntries(held) };
}

async function replayChild(
  replaying: Replaying,
  resolved: ResolvedAgent,
  today: RunningThread,
  { callId, childRunId }: JournalEvent<"tool.started">,
): Promise<void> {
  if (childRunId === undefined || replaying.visited.has(childRunId)) return;
  replaying.visited.add(childRunId);
  const tool = resolved.toolbox.get(findCall(today.run, callId)?.tool ?? "");
  const child = tool && isSubagent(tool) ? tool.agent : undefined;
  const events = replaying.threads.get(childRunId);
  if (child && events) await replayThread(replaying, child.options, events);
  else replaying.unchecked.push(childRunId);
}
