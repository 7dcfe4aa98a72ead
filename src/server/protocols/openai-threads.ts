import { randomUUID } from "node:crypto";
import { type JournalEvent, type Pending, type RunSummary, textOf } from "../../core/index.ts";
import { digest } from "../digest.ts";
import { HttpError } from "../errors.ts";
import type { Position } from "../follow.ts";
import type { MessagePosition } from "../messages.ts";
import { ALL, latestRun, resultAt } from "../records.ts";
import type { Call } from "../route.ts";
import type { Task } from "../schemas.ts";
import { closingText, type Turn, withEarlierTurns } from "./turns.ts";

/** How many of the user's turns may be answers to one run's questions. */
const LOOK_BACK = 8;
/** When more runs than this began alike, they are not told apart. */
const MOST_CANDIDATES = 20;
/** Sub-agents' runs are listed with their parents'. */
const MOST_LISTED = 500;

/** Starts the ids of the messages that came this way, since a client knows of no others. */
const MESSAGE_PREFIX = "v1-";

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
export async function converse(call: Call, conversation: Conversation): Promise<MessagePosition> {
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
    const { run, isWaiting, pending, laterAnswers } = behind;
    const { runId, threadId } = run;
    const [repeated, ...beyond] = laterAnswers;
    const keep = (): Promise<MessagePosition> =>
      call.runs.steer(call, runId, { input: [...latest.parts], timeZone }, MESSAGE_PREFIX + stemOf(userId, turns));
    if (repeated?.text === said && beyond.length === 0) {
      if (repeated.kept) return keep();
      if (call.idempotencyKey) return { runId, threadId, after: repeated.seq - 1 };
    }
    // A thread that has moved on holds another conversation than this edited one.
    if (!repeated && (await latestRun(call.store, call.caller, threadId))?.runId === runId) {
      if (!isWaiting) return start({ input: [...latest.parts], threadId });
      // The questions were shown together, so one message answers them all.
      const answers = pending
        .filter(({ type }) => type === "question")
        .map(({ id, request }) => [id, { type: "answer", text: said, request }] as const);
      return answers.length > 0 ? call.runs.decide(call, runId, Object.fromEntries(answers)) : keep();
    }
  }
  return start({ input: withEarlierTurns(earlier, latest) });
}

interface Behind {
  readonly run: RunSummary;
  readonly isWaiting: boolean;
  /** What it waited for when it gave the last reply in the turns. */
  readonly pending: readonly Pending[];
  /** Answers that it has had beyond those in the turns. */
  readonly laterAnswers: readonly Answer[];
}

/** A turn of the user's that a waiting run took. */
interface Answer {
  readonly text: string;
  readonly seq: number;
  /** It answered no question, and was kept for the run's next step. */
  readonly kept?: boolean;
}

function answersIn(events: readonly JournalEvent[]): Answer[] {
  return events.flatMap((event, at): Answer[] => {
    const { seq } = event;
    if (event.type === "message.received" && event.id.startsWith(MESSAGE_PREFIX)) {
      return [{ text: textOf(event.input), seq, kept: true }];
    }
    const isFirst = events[at - 1]?.type !== "decision.made";
    return event.type === "decision.made" && event.decision.type === "answer" && isFirst
      ? [{ text: event.decision.text, seq }]
      : [];
  });
}

/**
 * The run that one of these turns began, that took the user's later turns as answers, and that gave the last reply.
 * When two did, they may be two people's, even if one has gone on since.
 */
async function onlyRunBehind(call: Call, userId: string, turns: readonly Turn[]): Promise<Behind | undefined> {
  const { store } = call;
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
      const answers = answersIn(events);
      if (!later.every((text, place) => answers[place]?.text === text)) continue;
      const laterAnswers = answers.slice(later.length);
      const rest = events.findLast(({ type, seq }) => type === "run.finished" && seq < (laterAnswers[0]?.seq ?? ALL));
      const result = rest && (await resultAt(call, run, laterAnswers[0] ? rest.seq : ALL));
      if (result && textOf(reply.parts).trimEnd().endsWith(closingText(result).trim())) {
        found.push({ run, isWaiting: result.status === "waiting", pending: result.pending, laterAnswers });
      }
    }
    later.unshift(textOf(parts));
  }
  return found.length === 1 ? found[0] : undefined;
}

function stemOf(userId: string, turns: readonly Turn[]): string {
  return digest(16, "chat", userId, turns);
}
