// An OpenAI client knows nothing of threads, so a run's id says which conversation began it: a stem for its user and
// turns, a mark for the gist of its system messages, and a tail of its own.
import { type JournalEvent, type Part, type RunResult, type RunSummary, Transcript, textOf } from "../../core/index.ts";
import { standingRuns } from "../../runtime/replace.ts";
import { digest } from "../digest.ts";
import { ALL, latestRun } from "../records.ts";
import type { Call } from "../route.ts";
import { closingText, quote, type Turn, withoutSystem } from "./turns.ts";

const STEM_CHARS = 16;
export const TAIL_CHARS = 8;
/** What changes in a system message that tells the time. */
const TIME_WORDS =
  /\d+(?:st|nd|rd|th)?|(?<![a-z])(?:[ap]m|(?:mon|tues|wednes|thurs|fri|satur|sun)day|mon|tue|wed|thu|fri|sat|sun|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)\b|(?:星期|周|週)[一二三四五六日天]|[上下]午/giu;
/** How many of the user's turns may be answers to one run's questions. */
const LOOK_BACK = 8;
/** When more runs than this began alike, they are not told apart. */
const MOST_CANDIDATES = 20;
/** Sub-agents' runs are listed with their parents'. */
const MOST_LISTED = 500;

/** Starts the ids of the messages that came this way, since a client knows of no others. */
export const MESSAGE_PREFIX = "v1-";

interface Behind {
  readonly run: RunSummary;
  /** Its own id, or that of the last run which it started with words that came too late for it. */
  readonly runId: string;
  /** Undefined while it is running. */
  readonly now?: RunResult<unknown>;
  /** It has gone on since it gave the last reply in the turns. */
  readonly hasMovedOn: boolean;
  /** Answers that it has had beyond those in the turns. */
  readonly laterAnswers: readonly Answer[];
  /** Its task, and the answers that are in the turns. */
  readonly answered: readonly Part[];
  /** The first run that holds more than the turns do, when the client has taken something back. */
  readonly replaced?: string;
}

/** A turn of the user's that a waiting run took. */
interface Answer {
  readonly text: string;
  readonly seq: number;
  /** It answered no question, and was kept for the run's next step. */
  readonly kept?: boolean;
}

export function answersIn(events: readonly JournalEvent[]): Answer[] {
  return events.flatMap((event, at): Answer[] => {
    const { seq } = event;
    if (event.type === "message.received" && event.id.startsWith(MESSAGE_PREFIX)) {
      return [{ text: textOf(withoutSystem(event.input)), seq, kept: true }];
    }
    const isFirst = events[at - 1]?.type !== "decision.made";
    return event.type === "decision.made" && event.decision.type === "answer" && isFirst
      ? [{ text: event.decision.text, seq }]
      : [];
  });
}

/**
 * The run that one of these turns began, that took the user's later turns as answers, and that gave the last reply.
 * When two threads have one, they may be two people's, even if one has gone on since.
 */
export async function onlyRunBehind(
  call: Call,
  userId: string,
  turns: readonly Turn[],
  gist: string,
): Promise<Behind | undefined> {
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
    const candidates = listed.filter((run) => !run.parentRunId && run.runId.slice(STEM_CHARS, -TAIL_CHARS) === gist);
    if (listed.length === MOST_LISTED || candidates.length > MOST_CANDIDATES) return undefined;
    for (const run of candidates) {
      const events = await withNextRuns(call, run.runId);
      const answers = answersIn(events);
      if (!later.every((text, place) => answers[place]?.text === text)) continue;
      const laterAnswers = answers.slice(later.length);
      const transcript = new Transcript();
      let repliedAt = 0;
      for (const event of events) {
        transcript.add(event);
        const isRest = event.type === "run.finished" && event.seq < (laterAnswers[0]?.seq ?? ALL);
        const result = isRest && transcript.result;
        if (result && textOf(reply.parts).trimEnd().endsWith(closingText(result).trim())) repliedAt = event.seq;
      }
      if (repliedAt === 0) continue;
      const { runId, ending } = transcript.thread.run ?? { runId: run.runId };
      const hasMovedOn = events.some(({ type, seq }) => type === "run.finished" && seq > repliedAt);
      const task = events.find((event) => event.type === "run.started")?.input ?? [];
      const answered = [...task, ...turns.slice(index + 1).flatMap((turn) => (turn.role === "user" ? turn.parts : []))];
      found.push({ run, runId, now: ending && transcript.result, hasMovedOn, laterAnswers, answered });
    }
    later.unshift(textOf(parts));
  }
  const [threadId, ...others] = new Set(found.map(({ run }) => run.threadId));
  return threadId === undefined || others.length > 0 ? undefined : placeIn(call, threadId, found);
}

/** Of runs that all fit the turns, the one that the thread can go on from, and what must be replaced for that. */
async function placeIn({ store, caller }: Call, threadId: string, found: Behind[]): Promise<Behind | undefined> {
  const last = await latestRun(store, caller, threadId);
  const current = found.find(({ runId, laterAnswers }) => runId === last?.runId && laterAnswers.length === 0);
  if (current) return current;
  const starts = (await store.readThread(threadId)).filter((event) => event.type === "run.started");
  const standing = standingRuns(starts);
  for (const behind of found) {
    const goesToo = behind.laterAnswers.length > 0;
    const through = starts.findIndex(({ runId }) => runId === (goesToo ? behind.run.runId : behind.runId));
    const kept = standingRuns(starts.slice(0, through + 1)).slice(0, goesToo ? -1 : undefined);
    if (kept.at(-1) === standing[kept.length - 1]) return { ...behind, replaced: standing[kept.length]?.runId };
  }
  return undefined;
}

async function withNextRuns(call: Call, runId: string): Promise<JournalEvent[]> {
  const events = await call.store.readRun(runId);
  const nextRunId = events.findLast((event) => event.type === "run.finished")?.nextRunId;
  return nextRunId ? [...events, ...(await withNextRuns(call, nextRunId))] : events;
}

export function stemOf(userId: string, turns: readonly Turn[]): string {
  return digest(STEM_CHARS, "chat", userId, turns);
}

/** A front end asks for a title or a label under another system message, and that is no turn of the conversation. */
export function gistOf(system: readonly Turn[]): string {
  const text = textOf(quote(system));
  return text === "" ? "" : digest(4, text.replace(TIME_WORDS, "").replace(/\s+/g, ""));
}

/** The latest run that these very turns began, under any gist. */
export async function twinOf({ store }: Call, userId: string, stem: string): Promise<RunSummary | undefined> {
  return (await store.listRuns({ idPrefix: stem, userId, limit: MOST_LISTED })).find((run) => !run.parentRunId);
}
