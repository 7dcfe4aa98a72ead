import { randomUUID } from "node:crypto";
import { type RunSummary, textOf } from "../../core/index.ts";
import { digest } from "../digest.ts";
import { HttpError } from "../errors.ts";
import type { Position } from "../follow.ts";
import { latestRun, resultAt } from "../records.ts";
import type { Call } from "../route.ts";
import type { Task } from "../runs.ts";
import { closingText, type Turn, withEarlierTurns } from "./turns.ts";

/** How many of the user's turns may be answers to one run's questions. */
const LOOK_BACK = 8;
const CANDIDATES = 5;

/**
 * An OpenAI client sends the whole conversation each time and knows nothing of threads. So a run's id starts with a
 * digest of the conversation that began it, by which the next request finds its thread, tool results and taint.
 */
export async function converse(call: Call, turns: readonly Turn[]): Promise<Position> {
  const latest = turns.at(-1);
  if (latest?.role !== "user") throw new HttpError("invalid", "messages: the last one must be the user's.");
  const earlier = turns.slice(0, -1);
  const said = textOf(latest.parts);
  const reply = earlier.at(-1);
  for await (const { run, laterAnswers } of runsBehind(call, earlier)) {
    const { runId, threadId } = run;
    const [repeated, ...beyond] = laterAnswers;
    if (call.idempotencyKey && repeated?.text === said && beyond.length === 0) {
      return { runId, threadId, after: repeated.seq - 1 };
    }
    const result = repeated ? undefined : await resultAt(call.store, run);
    // An edited conversation is not the one that the thread holds.
    if (!result || reply?.role !== "assistant" || !textOf(reply.parts).trimEnd().endsWith(closingText(result).trim()))
      continue;
    const [asked, ...more] = result.pending;
    if (asked?.type !== "question" || more.length > 0)
      return start(call, turns, { input: [...latest.parts], threadId });
    return call.runs.decide(call, runId, { [asked.id]: { type: "answer", text: said, request: asked.request } });
  }
  return start(call, turns, { input: withEarlierTurns(earlier, latest) });
}

function start(call: Call, turns: readonly Turn[], task: Task): Promise<Position> {
  return call.runs.start(call, task, stemOf(call, turns) + digest(8, call.idempotencyKey ?? randomUUID()));
}

interface Behind {
  readonly run: RunSummary;
  /** Answers that the run has had beyond those in the turns. */
  readonly laterAnswers: readonly { readonly text: string; readonly seq: number }[];
}

/** Runs that one of these turns began, that took the user's later turns as answers, and that end their thread. */
async function* runsBehind(call: Call, turns: readonly Turn[]): AsyncGenerator<Behind> {
  const { store, caller } = call;
  const userTurns = [...turns.entries()].filter(([, { role }]) => role === "user").slice(-LOOK_BACK);
  const later: string[] = [];
  for (const [index, { parts }] of userTurns.reverse()) {
    const idPrefix = stemOf(call, turns.slice(0, index + 1));
    for (const run of await store.listRuns({ idPrefix, userId: caller.userId, limit: CANDIDATES })) {
      if (run.parentRunId || (await latestRun(store, caller, run.threadId))?.runId !== run.runId) continue;
      const answers = (await store.readRun(run.runId)).flatMap((event) =>
        event.type === "decision.made" && event.decision.type === "answer"
          ? [{ ...event.decision, seq: event.seq }]
          : [],
      );
      if (later.every((text, place) => answers[place]?.text === text))
        yield { run, laterAnswers: answers.slice(later.length) };
    }
    later.unshift(textOf(parts));
  }
}

/** System messages are left out, since front ends put the time in them. */
function stemOf({ caller }: Call, turns: readonly Turn[]): string {
  return digest(
    16,
    "chat",
    caller.userId,
    turns.filter(({ role }) => role !== "system"),
  );
}
