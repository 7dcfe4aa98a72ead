import { randomUUID } from "node:crypto";
import { type RunResult, textOf } from "../../core/index.ts";
import { digest } from "../digest.ts";
import { HttpError } from "../errors.ts";
import type { Position } from "../follow.ts";
import { latestRun, resultAt } from "../records.ts";
import type { Call } from "../route.ts";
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
  const before = await runBehind(call, earlier);
  const [asked, ...more] = before?.pending ?? [];
  if (before && asked?.type === "question" && more.length === 0) {
    const answer = { type: "answer", text: textOf(latest.parts), request: asked.request } as const;
    return call.runs.decide(call, before.runId, { [asked.id]: answer });
  }
  const runId = stemOf(call, turns) + digest(8, call.idempotencyKey ?? randomUUID());
  const task = before
    ? { input: [...latest.parts], threadId: before.threadId }
    : { input: withEarlierTurns(earlier, latest) };
  return call.runs.start(call, task, runId);
}

/** The run whose reply ends these turns, if its thread has gone no further. An edited conversation has none. */
async function runBehind(call: Call, turns: readonly Turn[]): Promise<RunResult<unknown> | undefined> {
  const { store, caller } = call;
  const reply = turns.at(-1);
  if (reply?.role !== "assistant") return undefined;
  const userTurns = turns.flatMap(({ role }, index) => (role === "user" ? [index] : []));
  for (const [answers, index] of userTurns.slice(-LOOK_BACK).reverse().entries()) {
    const idPrefix = stemOf(call, turns.slice(0, index + 1));
    for (const run of await store.listRuns({ idPrefix, userId: caller.userId, limit: CANDIDATES })) {
      if (run.parentRunId || (await latestRun(store, caller, run.threadId))?.runId !== run.runId) continue;
      const result = await resultAt(store, run);
      if (!result || !textOf(reply.parts).trimEnd().endsWith(closingText(result).trim())) continue;
      const decided = (await store.readRun(run.runId)).filter((event) => event.type === "decision.made");
      if (decided.filter(({ decision }) => decision.type === "answer").length === answers) return result;
    }
  }
  return undefined;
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
