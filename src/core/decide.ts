import { toArray } from "./chain.ts";
import { abandonCalls, advanceCalls } from "./decide-calls.ts";
import { type Effect, finish, record } from "./effects.ts";
import type { Pending } from "./events.ts";
import type { RunningThread } from "./fold.ts";
import { limitReached, limitReason, stepsSpent } from "./limits.ts";
import { findLoop } from "./loops.ts";
import type { Reason } from "./model.ts";
import { openCalls, pendingOf, type RunState, type StepState, specOf } from "./state.ts";

/** Replies in a row that may be neither a usable call nor an answer. */
const UNREADABLE_REPLIES = 4;

/**
 * What should happen next, from state alone: no I/O, clock or randomness.
 * It goes on naming an effect until that effect's event arrives. An empty list means "wait for what is running".
 */
export function decide(thread: RunningThread): readonly Effect[] {
  const { run } = thread;
  if (run.ending) return [];
  if (run.interrupt) return windDown(thread);
  if (run.asking) return [];
  const step = run.steps?.last;
  if (step && openCalls(run).length > 0) return act(thread, step);
  return [(step && conclude(thread, step)) ?? breakLoop(run) ?? reason(run)];
}

function act(thread: RunningThread, step: StepState): readonly Effect[] {
  const { run } = thread;
  if (step.last) return abandonCalls(thread, "the run had reached its step limit");
  if (step.calls.length > run.limits.callsPerStep) {
    return [finish({ status: "stopped", reason: limitReason("callsPerStep", run.limits.callsPerStep) })];
  }
  const effects = advanceCalls(thread, step);
  if (effects.length > 0 || step.calls.some(({ status }) => status === "running")) return effects;
  return [finish({ status: "waiting", reason: waitingReason(pendingOf(run)) })];
}

function waitingReason(pending: readonly Pending[]): Reason {
  const describe = (each: Pending): string => {
    if (each.type === "question") return `An answer is needed: ${each.question}`;
    return each.type === "approval" ? `${each.tool} needs approval.` : `Nobody knows whether ${each.tool} took effect.`;
  };
  return { code: pending[0]?.type ?? "approval", message: [...new Set(pending.map(describe))].join(" ") };
}

/** Ends the run when its last step has given an answer, or shown that none will come. */
function conclude(thread: RunningThread, step: StepState): Effect | undefined {
  const { run } = thread;
  const recent = toArray(run.steps, Math.min(step.number - run.freshFrom, UNREADABLE_REPLIES));
  if (step.last) return recent.length > 0 ? stopWithBestAnswer(thread, step) : undefined;
  const direct = step.calls.find(({ result }) => result?.returnDirect)?.result?.observation;
  if (direct?.ok) return finish({ status: "completed", output: direct.data });
  if (recent.length === UNREADABLE_REPLIES && recent.every(isUnreadable)) {
    const last = step.fault?.message ?? step.calls[0]?.problem;
    const message = `The model gave ${UNREADABLE_REPLIES} replies in a row that could not be used. It was told: ${last}`;
    return finish({ status: "failed", reason: { code: "unreadable_reply", message } });
  }
  return step.fault || step.calls.length > 0 ? undefined : judgeAnswer(thread, step);
}

function isUnreadable({ fault, calls }: StepState): boolean {
  return fault !== undefined || (calls.length > 0 && calls.every(({ problem }) => problem));
}

function judgeAnswer({ run, config }: RunningThread, step: StepState): Effect | undefined {
  const wanted = config?.output;
  if (!wanted) return finish({ status: "completed", output: step.text });
  if (!step.output) return { type: "checkOutput", text: step.text };
  if ("value" in step.output) return finish({ status: "completed", output: step.output.value });
  const tries = toArray(run.steps, step.number - run.freshFrom).filter(({ output }) => output).length;
  if (tries <= wanted.retries) return undefined;
  if (wanted.fallback !== undefined) return finish({ status: "completed", output: wanted.fallback, fallback: true });
  const message = `The answer did not fit the output schema: ${step.output.problem}`;
  return finish({ status: "failed", reason: { code: "invalid_output", message } });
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
  const sinceNudge = (run.steps?.length ?? 0) - (run.nudgedAt ?? Number.NEGATIVE_INFINITY);
  const what = `the same ${loop.period === 1 ? "call" : "cycle of calls"} to ${loop.tools.join(", ")}`;
  if (sinceNudge >= loop.repeats) {
    const message = `You keep making ${what} and getting the same result. Try something else, or answer with what you have.`;
    return record({ type: "loop.noticed", message });
  }
  if (sinceNudge < loop.period) return undefined;
  const message = `The model kept making ${what} with the same result, even after it was told so.`;
  return finish({ status: "stopped", reason: { code: "loop", message } });
}

function reason(run: RunState): Effect {
  const limit = limitReached(run);
  if (limit) return finish({ status: "stopped", reason: limit });
  return { type: "callModel", step: (run.steps?.length ?? 0) + 1, last: stepsSpent(run) + 1 >= run.limits.steps };
}

/** Stops what is running. A cancelled run also closes every call, so its thread's history stays valid. */
function windDown(thread: RunningThread): readonly Effect[] {
  const { run } = thread;
  if (run.interrupt === "seconds") {
    const running = openCalls(run).filter(({ status }) => status === "running");
    if (running.length === 0)
      return [finish({ status: "stopped", reason: limitReason("seconds", run.limits.seconds) })];
    // Cutting a write short would only turn a late result into an unknown one.
    return running
      .filter(({ tool, childRunId }) => !childRunId && specOf(thread, tool)?.effect !== "write")
      .map((call) => ({ type: "abortCall", call, why: "the run had reached its time limit" }));
  }
  const superseded = run.interrupt === "superseded";
  if (openCalls(run).length > 0) {
    return abandonCalls(thread, superseded ? "the user sent a new message" : "the run was cancelled");
  }
  const message = superseded ? "A new run started on this thread." : "The run was cancelled.";
  return [finish({ status: "cancelled", reason: { code: superseded ? "superseded" : "cancelled", message } })];
}
