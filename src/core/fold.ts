import { foldCallEvent, reopenCalls } from "./calls/fold.ts";
import { append, chainOf, toArray } from "./chain.ts";
import { tell, withRun } from "./changes.ts";
import type { JournalEvent } from "./events.ts";
import { addEarlier, endEarlier } from "./history.ts";
import { joinInbox, takeMessage } from "./inbox.ts";
import { sameJson } from "./json.ts";
import type { Part } from "./messages.ts";
import { notes } from "./notes.ts";
import {
  addTaint,
  sourceOfClient,
  sourceOfEarlierReply,
  sourceOfMemory,
  sourceOfPart,
  type TaintSource,
} from "./policy/taint.ts";
import {
  approverOf,
  EMPTY_THREAD,
  type RunningThread,
  type RunState,
  specOf,
  stepsTaken,
  type ThreadState,
} from "./state.ts";
import { foldStepEvent } from "./step/fold.ts";
import { NO_USAGE } from "./usage.ts";
import type { Whole } from "./whole.ts";
import { notesOnWithdrawal, withdraw } from "./withdraw.ts";

const MINUTE_MS = 60_000;

export function foldAll(events: Iterable<JournalEvent>, from: ThreadState = EMPTY_THREAD): ThreadState {
  let thread = from;
  for (const event of events) thread = fold(thread, event);
  return thread;
}

/** The state after one more event. Pure. A type that this release does not know changes nothing. */
export function fold(before: ThreadState, event: JournalEvent): ThreadState {
  if (event.type === "run.started") {
    const kept = event.replaces ? withdraw(before, event.replaces) : before;
    return startRun(event.fromInbox ? { ...kept, inbox: [] } : joinInbox(kept, event.runId), event);
  }
  if (!before.run) return { ...before, seq: event.seq };
  const thread = { ...before, seq: event.seq, run: tick(before.run, event) };
  const { run } = thread;
  if ("callId" in event) return foldCallEvent(thread, event);
  switch (event.type) {
    case "history.added":
      return addEarlier(thread, event);
    case "history.ended":
      return endEarlier(thread, event);
    case "run.resumed":
      return resumeRun(thread, event, event.at - before.run.updatedAt);
    case "run.forked": {
      const { model, instructions } = event;
      const forked = withRun(thread, { overrides: { model, instructions }, imported: undefined });
      return { ...forked, forked: true, allowedTools: [], allowedHosts: [] };
    }
    case "run.interrupted":
      // A cancellation outranks the clock.
      return withRun(thread, { interrupt: run.interrupt && run.interrupt !== "seconds" ? run.interrupt : event.cause });
    case "run.finished": {
      const { status, reason, output, fallback, masked, wakeAt, nextRunId } = event;
      const ending = { status, reason, output, fallback, masked, wakeAt, nextRunId };
      return withRun(thread, { ending, asking: undefined });
    }
    case "agent.configured":
      return configure(thread, event);
    case "agent.handedOff": {
      // Examples and a fork's instructions were for the agent that has left.
      const own = { examples: undefined, overrides: run.overrides && { model: run.overrides.model } };
      return withRun(thread, { ...own, handingTo: undefined, handoffs: [...run.handoffs, event.to] });
    }
    case "message.received":
      return takeMessage(thread, event);
    case "memory.recalled":
      return recall(thread, event);
    case "hint.added":
      return addToTask(withRun(thread, { hinted: true }), [{ type: "text", text: event.text, note: "hint" }]);
    case "examples.chosen":
      return withRun(thread, { examples: event.examples });
    case "note.added":
      return tell(thread, event.text);
    case "loop.noticed":
      return tell(withRun(thread, { nudgedAt: stepsTaken(run) }), event.message);
    case "warning.raised": {
      const { code, message, facts } = event;
      return withRun(thread, { warnings: [...run.warnings, { code, message, ...(facts && { facts }) }] });
    }
    default:
      return foldStepEvent(thread, event);
  }
}

/** The gap before a resume or a fork is time in which nobody was working on the run. */
function tick(run: RunState, { type, at }: JournalEvent): RunState {
  const idle = run.ending || type === "run.resumed" || type === "run.forked";
  return { ...run, updatedAt: at, activeMs: run.activeMs + (idle ? 0 : Math.max(0, at - run.updatedAt)) };
}

function startRun(before: ThreadState, event: JournalEvent<"run.started">): ThreadState {
  const { runId, threadId, userId, context, input, limits, policy = {}, parent, seq, at } = event;
  const { agent, agentId, agentSite, queued, timeZone, writtenBy, labels, background, client, replaces } = event;
  const delegatedTask = parent !== undefined || writtenBy === "model";
  const inherited: readonly TaintSource[] =
    parent?.taint ?? (delegatedTask ? [{ kind: "input", name: "another model", runId }] : []);
  const imported = event.importedFrom === undefined ? undefined : true;
  const own = [...input.map((part) => sourceOfPart(part, runId)), imported && sourceOfEarlierReply(runId)];
  const withdrawn = replaces ? notesOnWithdrawal(before, replaces) : [];
  // Nobody knows on which day an imported message was written.
  const date: Part = { type: "text", text: notes.today(event.today, event.time), note: "date" };
  // biome-ignore format: a list of members
  const run: Whole<RunState> = {
    runId, threadId, userId, context, input, limits, policy, taskSeq: seq, startedAt: at, updatedAt: at, activeMs: 0,
    agent, agentId, agentSite, queued, timeZone, delegatedTask, parentRunId: parent?.runId, labels, background, imported,
    client, handoffs: [], usage: NO_USAGE, delegated: NO_USAGE, recent: [], freshFrom: 0, wrongOutputs: 0, previewed: [],
    warnings: [], overrides: undefined, handingTo: undefined, waited: undefined, cutOff: undefined, unstored: undefined,
    recalled: undefined, hinted: undefined, examples: undefined, asking: undefined, step: undefined, toldLast: undefined,
    nudgedAt: undefined, interrupt: undefined, ending: undefined,
  };
  return {
    ...before,
    seq,
    history: append(before.history, { role: "user", parts: imported ? input : [...input, date, ...withdrawn], seq }),
    taint: [...inherited, ...own, client && sourceOfClient(client, runId)].reduce(addTaint, before.taint),
    windows: windowsAfter(before),
    fence: before.fence ?? event.fence,
    run,
  };
}

function resumeRun(before: RunningThread, event: JournalEvent<"run.resumed">, idleMs: number): ThreadState {
  const { run } = before;
  const limits = { ...run.limits, ...event.limits };
  const gaveUp = run.ending?.status === "stopped" || run.ending?.status === "failed";
  // The best answer so far stands until there is another step to take.
  const afresh = run.step?.last ? stepsTaken(run) < limits.steps : gaveUp;
  return withRun(
    { ...before, windows: windowsAfter(before), fence: before.fence ?? event.fence },
    {
      limits,
      queued: event.queued ?? run.queued,
      waited: run.waited || idleMs >= MINUTE_MS,
      step: run.step && { ...run.step, calls: reopenCalls(run.step.calls) },
      imported: undefined,
      asking: undefined,
      ending: undefined,
      interrupt: run.interrupt === "seconds" ? undefined : run.interrupt,
      ...(afresh && {
        freshFrom: stepsTaken(run),
        wrongOutputs: 0,
        handoffs: [],
        nudgedAt: undefined,
        unstored: undefined,
      }),
    },
  );
}

/** A run that failed on a learnt window said what to set, so whoever tries again may have made the window larger. */
function windowsAfter({ run, windows }: ThreadState): ThreadState["windows"] {
  return run?.ending?.reason?.code === "context_overflow" ? {} : windows;
}

/** What was learnt of other models, or allowed by another approver or for another agent, no longer holds. */
function configure(thread: RunningThread, { config }: JournalEvent<"agent.configured">): ThreadState {
  const kept = config.models.filter((model) =>
    thread.config?.models.some((old) => old.id === model.id && old.address === model.address),
  );
  const holds = ([id, learnt]: [string, number]): boolean => {
    const [was, is] = [thread.config?.models, kept].map((models) => models?.find((model) => model.id === id));
    return !!is && (is.contextWindow === was?.contextWindow || (is.contextWindow ?? 0) <= learnt);
  };
  const windows = Object.fromEntries(Object.entries(thread.windows).filter(holds));
  const omittedImages = kept.length > 0 ? thread.omittedImages : [];
  const next = {
    ...withRun(thread, { agent: config.owner ?? config.name }),
    config,
    measured: undefined,
    windows,
    omittedImages,
  };
  const sameAgent = thread.config?.name === config.name;
  // What a person allowed is the tool as it was then, and an MCP server can redefine its tools.
  const termsOf = (state: ThreadState, tool: string): unknown => {
    const { description, inputSchema, effect } = specOf(state, tool) ?? {};
    return [description, inputSchema, effect, approverOf(state, tool)];
  };
  const allowedTools = thread.allowedTools.filter(
    (tool) => sameAgent && sameJson(termsOf(thread, tool), termsOf(next, tool)),
  );
  return { ...next, allowedTools };
}

function recall(before: RunningThread, { memories, runId }: JournalEvent<"memory.recalled">): ThreadState {
  const thread = withRun(before, { recalled: true });
  if (memories.length === 0) return thread;
  const parts: Part[] = [{ type: "text", text: notes.memories, note: "memory" }];
  for (const { id, text, tainted } of memories) {
    const mark = tainted && { untrusted: true, source: "memory" };
    parts.push({ type: "text", text: `[${id}] ${text}`, note: "memory", ...mark });
  }
  const taint = memories.map((memory) => sourceOfMemory(memory, runId)).reduce(addTaint, thread.taint);
  return addToTask({ ...thread, taint }, parts);
}

/** What bears on the task joins its own message, so earlier turns stay byte for byte as they were. */
function addToTask(thread: RunningThread, parts: readonly Part[]): ThreadState {
  const history = toArray(thread.history).map((message) =>
    message.seq === thread.run.taskSeq ? { ...message, parts: [...message.parts, ...parts] } : message,
  );
  return { ...thread, history: chainOf(history) };
}
