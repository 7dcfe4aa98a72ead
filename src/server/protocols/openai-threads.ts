import { randomUUID } from "node:crypto";
import { type Pending, type RunSummary, textOf } from "../../core/index.ts";
import { digest } from "../digest.ts";
import { HttpError } from "../errors.ts";
import type { Position } from "../follow.ts";
import { ALL, latestRun, resultAt } from "../records.ts";
import type { Call } from "../route.ts";
import type { Task } from "../runs.ts";
import { closingText, type Turn, withEarlierTurns } from "./turns.ts";

/** How many of the user's turns may be answers to one run's questions. */
const LOOK_BACK = 8;
/** When more runs than this began alike, they are not told apart. */
const MOST_CANDIDATES = 20;
/** Sub-agents' runs are listed with their parents'. */
const MOST_LISTED = 500;

export interface Conversation {
  readonly userId: string;
  readonly turns: readonly Turn[];
  readonly timeZone?: string;
}

/**
 * An OpenAI client sends the whole conversation each time and knows nothing of threads. So a run's id starts with a
 * digest of its user and of the conversation that began it, system messages included, by which the next request finds
 * its thread, tool results and taint. In any doubt the conversation gets a new thread.
 */
export async function converse(call: Call, conversation: Conversation): Promise<Position> {
  const { userId, turns, timeZone } = conversation;
  const latest = turns.at(-1);
  if (latest?.role !== "user") throw new HttpError("invalid", "messages: the last one must be the user's.");
  const start = (task: Task): Promise<Position> =>
    call.runs.start(
      call,
      { ...task, userId, timeZone },
      stemOf(userId, turns) + digest(8, call.idempotencyKey ?? randomUUID()),
    );
  const earlier = turns.slice(0, -1);
  const said = textOf(latest.parts);
  const behind = await onlyRunBehind(call, userId, earlier);
  if (behind && (await call.agent.owns(behind.run))) {
    const { run, pending, laterAnswers } = behind;
    const { runId, threadId } = run;
    const [repeated, ...beyond] = laterAnswers;
    if (call.idempotencyKey && repeated?.text === said && beyond.length === 0) {
      return { runId, threadId, after: repeated.seq - 1 };
    }
    // A thread that has moved on holds another conversation than this edited one.
    if (!repeated && (await latestRun(call.store, call.caller, threadId))?.runId === runId) {
      const [asked, ...more] = pending;
      if (asked?.type !== "question" || more.length > 0) return start({ input: [...latest.parts], threadId });
      return call.runs.decide(call, runId, { [asked.id]: { type: "answer", text: said, request: asked.request } });
    }
  }
  return start({ input: withEarlierTurns(earlier, latest) });
}

interface Behind {
  readonly run: RunSummary;
  /** What it waited for when it gave the last reply in the turns. */
  readonly pending: readonly Pending[];
  /** Answers that it has had beyond those in the turns. */
  readonly laterAnswers: readonly { readonly text: string; readonly seq: number }[];
}

/**
 * The run that one of these turns began, that took the user's later turns as answers, and that gave the last reply.
 * When two did, they may be two people's, even if one has gone on since.
 */
async function onlyRunBehind({ store }: Call, userId: string, turns: readonly Turn[]): Promise<Behind | undefined> {
  const reply = turns.at(-1);
  if (reply?.role !== "assistant") return undefined;
  const found: Behind[] = [];
  const later: string[] = [];
  for (const [index, { role, parts }] of [...turns.entries()].reverse()) {
    if (role === "system" || later.length === LOOK_BACK) break;
    if (role !== "user") continue;
    const idPrefix = stemOf(userId, turns.slice(0, index + 1));
    const listed = await store.listRuns({ idPrefix, userId, limit: MOST_LISTED });
    const candidates = listed.filter((run) => !run.parentRunId);
    if (listed.length === MOST_LISTED || candidates.length > MOST_CANDIDATES) return undefined;
    for (const run of candidates) {
      const events = await store.readRun(run.runId);
      const answers = events.flatMap((event) =>
        event.type === "decision.made" && event.decision.type === "answer"
          ? [{ text: event.decision.text, seq: event.seq }]
          : [],
      );
      if (!later.every((text, place) => answers[place]?.text === text)) continue;
      const laterAnswers = answers.slice(later.length);
      const rest = events.findLast(({ type, seq }) => type === "run.finished" && seq < (laterAnswers[0]?.seq ?? ALL));
      const result = rest && (await resultAt(store, run, laterAnswers[0] ? rest.seq : ALL));
      if (result && textOf(reply.parts).trimEnd().endsWith(closingText(result).trim())) {
        found.push({ run, pending: result.pending, laterAnswers });
      }
    }
    later.unshift(textOf(parts));
  }
  return found.length === 1 ? found[0] : undefined;
}

function stemOf(userId: string, turns: readonly Turn[]): string {
  return digest(16, "chat", userId, turns);
}
