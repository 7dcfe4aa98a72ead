import { abandonCalls, advanceCalls } from "./calls/decide.ts";
import { tallyOf } from "./calls/siblings.ts";
import { type CallState, isOpen, pendingIn } from "./calls/state.ts";
import { type Effect, finish, record } from "./effects.ts";
import type { Pending } from "./events.ts";
import type { Reason } from "./model.ts";
import { writesItself } from "./policy/approval.ts";
import { needOf } from "./policy/decisions.ts";
import { childCallLimit, limitReached, limitReason, SHORT_SLEEP_MS } from "./policy/limits.ts";
import { findLoop, freshSteps } from "./policy/loops.ts";
import { openCalls, type RunningThread, type RunState, type StepState, specOf, stepsTaken } from "./state.ts";
import { obtainReply } from "./step/decide.ts";
import { listed } from "./text.ts";

/** Replies in a row that may be neither a usable call nor an answer. */
const UNREADABLE_REPLIES = 4;
/** How often one agent may be handed the thread before the user speaks again. */
const HANDOFFS_TO_ONE_AGENT = 2;

/**
 * What should happen next, from state alone: no I/O, clock or randomness.
 * It goes on naming an effect until that effect's event arrives. An empty list means "wait for what is running".
 */
export function decide(thread: RunningThread): readonly Effect[] {
  const { run } = thread;
  if (run.ending) return [];
  if (run.interrupt) return windDown(thread);
  if (run.asking) return [obtainReply(thread, run.asking)];
  const { step } = run;
  if (step && tallyOf(step.calls).open.length > 0) return act(thread, step);
  if (run.handingTo) return [handOff(thread, run.handingTo)];
  // An answer that the user has already spoken past is not the last word.
  if (thread.inbox.length > 0 && !limitReached(run)) return [nextStep(run)];
  return [(step && conclude(thread, step)) ?? breakLoop(run) ?? nextStep(run)];
}

function act(thread: RunningThread, step: StepState): readonly Effect[] {
  const { limits, updatedAt } = thread.run;
  if (step.last) return abandonCalls(thread, step.calls, "the run had reached its step limit");
  if (step.calls.length > limits.callsPerStep) return stopAt(thread, limitReason("callsPerStep", limits.callsPerStep));
  if (step.childCalls > childCallLimit(limits))
    return stopAt(thread, limitReason("childCalls", childCallLimit(limits)));

  const effects = advanceCalls(thread, step.calls);
  const timed = timedCalls(step.calls, updatedAt);
  const wakeAt = timed.reduce((first, each) => Math.min(first, each.wakeAt ?? first), Number.POSITIVE_INFINITY);
  const holds = timed.some((each) => each.kind === "sleep" && (each.wakeAt ?? 0) - updatedAt <= SHORT_SLEEP_MS);
  if (effects.length > 0 || holds || hasRunning(step.calls)) {
    return timed.length > 0 ? [...effects, { type: "wait", wakeAt, holds }] : effects;
  }
  const reason = waitingReason(pendingIn(step.calls));
  return [finish({ status: "waiting", reason, wakeAt: timed.length > 0 ? wakeAt : undefined })];
}

/** The calls whose wait has yet to end by itself. While a call waits, no time counts below it. */
function timedCalls(calls: readonly CallState[], now: number, into: CallState[] = []): CallState[] {
  const { open, plain } = tallyOf(calls);
  if (plain === open.length) return into;
  for (const call of open) {
    if (call.wakeAt !== undefined && call.wakeAt > now) into.push(call);
    if (call.status !== "waiting") timedCalls(call.children, now, into);
  }
  return into;
}

function hasRunning(calls: readonly CallState[]): boolean {
  return tallyOf(calls).open.some(({ status, children }) => status === "running" || hasRunning(children));
}

/** Nothing runs below a call that is done, so only the open ones are looked into. */
function runningCalls(calls: readonly CallState[] = []): CallState[] {
  return calls
    .filter(isOpen)
    .flatMap((call) => [...(call.status === "running" ? [call] : []), ...runningCalls(call.children)]);
}

function waitingReason(pending: readonly Pending[]): Reason {
  const [first] = pending;
  if (!first) return { code: "sleep", message: "A tool is sleeping. The run goes on at its wakeAt." };
  const tools = [...new Set(pending.map(({ tool }) => tool))];
  return { code: first.type, message: [...new Set(pending.map(needOf))].join(" "), facts: { tools } };
}

function handOff({ run, inbox }: RunningThread, to: string): Effect {
  const isCycle = inbox.length === 0 && run.handoffs.filter((name) => name === to).length >= HANDOFFS_TO_ONE_AGENT;
  if (!isCycle) return { type: "handOff", to };
  const agents = [...new Set(run.handoffs)];
  const message = `The agents ${listed(agents)} kept handing the thread to one another.`;
  return finish({ status: "stopped", reason: { code: "handoff_loop", message, facts: { agents } } });
}

/** Ends the run when its last step has given an answer, or shown that none will come. */
function conclude(thread: RunningThread, step: StepState): Effect | undefined {
  const recent = freshSteps(thread.run).slice(-UNREADABLE_REPLIES);
  if (step.last) return recent.length > 0 ? stopWithBestAnswer(thread, step) : undefined;
  const direct = step.calls.find(({ result }) => result?.returnDirect)?.result?.observation;
  if (direct?.ok) return finish({ status: "completed", output: direct.data });
  if (recent.length === UNREADABLE_REPLIES && recent.every(({ unreadable }) => unreadable)) {
    const told = step.fault?.message ?? step.calls[0]?.problem;
    const message = `The model gave ${UNREADABLE_REPLIES} replies in a row that could not be used. It was told: ${told}`;
    const facts = { replies: UNREADABLE_REPLIES, told };
    return finish({ status: "failed", reason: { code: "unreadable_reply", message, facts } });
  }
  return step.fault || step.calls.length > 0 ? undefined : judgeAnswer(thread, step);
}

function judgeAnswer({ run, config }: RunningThread, step: StepState): Effect | undefined {
  const wanted = config?.output;
  if (!wanted) return finish({ status: "completed", output: step.text });
  if (!step.output) return { type: "checkOutput", text: step.text };
  if ("value" in step.output) return finish({ status: "completed", output: step.output.value });
  if (run.wrongOutputs <= wanted.retries) return undefined;
  if (wanted.fallback !== undefined) return finish({ status: "completed", output: wanted.fallback, fallback: true });
  const { problem } = step.output;
  const message = `The answer did not fit the output schema: ${problem}`;
  return finish({ status: "failed", reason: { code: "invalid_output", message, facts: { problem } } });
}

/** An answer given under duress is offered as the output, but the run is not called complete. */
function stopWithBestAnswer({ run, config }: RunningThread, step: StepState): Effect {
  const answered = !step.fault && step.calls.length === 0;
  if (answered && config?.output && !step.output) return { type: "checkOutput", text: step.text };
  const checked = step.output && "value" in step.output ? step.output.value : undefined;
  const output = answered && !config?.output ? step.text : checked;
  return finish({ status: "stopped", reason: limitReason("steps", run.limits.steps), output });
}

function breakLoop(run: RunState): Effect | undefined {
  const loop = findLoop(run);
  if (!loop) return undefined;
  const { period, repeats, tools } = loop;
  const sinceNudge = stepsTaken(run) - (run.nudgedAt ?? Number.NEGATIVE_INFINITY);
  const what = `the same ${period === 1 ? "call" : "cycle of calls"} to ${tools.join(", ")}`;
  if (sinceNudge >= repeats) {
    const message = `You keep making ${what} and getting the same result. Try something else, or answer with what you have.`;
    return record({ type: "loop.noticed", message, tools });
  }
  if (sinceNudge < period) return undefined;
  const message = `The model kept making ${what} with the same result, even after it was told so.`;
  return finish({ status: "stopped", reason: { code: "loop", message, facts: { tools } } });
}

function nextStep(run: RunState): Effect {
  const limit = limitReached(run);
  if (limit) return finish({ status: "stopped", reason: limit });
  const step = stepsTaken(run) + 1;
  return { type: "prepareStep", step, last: step >= run.limits.steps };
}

/** Stops what is running. A cancelled run also closes every call, so its thread's history stays valid. */
function windDown(thread: RunningThread): readonly Effect[] {
  const { run } = thread;
  if (run.interrupt === "seconds") return stopAt(thread, limitReason("seconds", run.limits.seconds));
  const superseded = run.interrupt === "superseded";
  const open = openCalls(run);
  if (open.length > 0) {
    return abandonCalls(thread, open, superseded ? "the user sent a new message" : "the run was cancelled");
  }
  const message = superseded ? "A new run started on this thread." : "The run was cancelled.";
  return [finish({ status: "cancelled", reason: { code: superseded ? "superseded" : "cancelled", message } })];
}

/**
 * Stops the run in the middle of a step. Writes and sub-agents are left to end, since cutting one short would only turn
 * a late result into an unknown one. A tool that has children stays open, with its reads, and goes on at a resume.
 */
function stopAt(thread: RunningThread, reason: Reason): readonly Effect[] {
  const running = runningCalls(thread.run.step?.calls).filter(({ children }) => children.length === 0);
  const isLeftToEnd = ({ tool, subagent }: CallState): boolean => !!subagent || writesItself(specOf(thread, tool));
  const reads = running.filter((call) => !call.parentId && !isLeftToEnd(call));
  const why = `the run had reached its ${reason.code === "seconds" ? "time" : reason.code} limit`;
  if (reads.length > 0) return reads.map((call) => ({ type: "abortCall", call, why }));
  const writing = runningCalls(thread.run.step?.calls).filter(({ repeatable }) => repeatable === false);
  // Such a write cannot be suspended, and cannot end without the values that it keeps with `once`.
  if (writing.length > 0) return writing.flatMap(({ children }) => advanceCalls(thread, children));
  return running.some(isLeftToEnd) ? [] : [finish({ status: "stopped", reason })];
}
