import { randomUUID } from "node:crypto";
import {
  type ClientTerms,
  type JournalEvent,
  type Part,
  type RunResult,
  type RunSummary,
  Transcript,
  textOf,
} from "../../core/index.ts";
import type { StartOptions } from "../../runtime/options.ts";
import { standingRuns } from "../../runtime/replace.ts";
import { digest } from "../digest.ts";
import { HttpError, httpErrorOf } from "../errors.ts";
import type { Position } from "../follow.ts";
import type { MessagePosition } from "../messages.ts";
import { ALL, latestRun } from "../records.ts";
import type { Call } from "../route.ts";
import type { Task } from "../schemas.ts";
import { changedSystem, closingText, quote, type Turn, withoutSystem } from "./turns.ts";

/** How many of the user's turns may be answers to one run's questions. */
const LOOK_BACK = 8;
/** When more runs than this began alike, they are not told apart. */
const MOST_CANDIDATES = 20;
/** Sub-agents' runs are listed with their parents'. */
const MOST_LISTED = 500;

/** Starts the ids of the messages that came this way, since a client knows of no others. */
const MESSAGE_PREFIX = "v1-";

/** The task of a new thread whose conversation ends with a tool's result. */
const CARRY_ON: readonly Part[] = [{ type: "text", text: "Carry on from those results." }];

export interface Conversation {
  readonly userId: string;
  /** Its user's, assistant's and system's messages. */
  readonly turns: readonly Turn[];
  /** All its messages as they came, but the system's and a last one of the user's. */
  readonly history: readonly object[];
  /** What the client's tools gave since the last reply, by the ids of their calls. */
  readonly results: ReadonlyMap<string, string>;
  readonly client?: ClientTerms;
  readonly timeZone?: string;
}

export interface ReplyPosition extends MessagePosition {
  /** What the run before answered after the client had last heard of it, as when someone approved through the page. */
  readonly missed?: string;
}

/** It names the run, so that a result needs no search for its thread. */
export function toolCallId(runId: string, callId: string): string {
  return `call_${runId}_${callId.replace(".", "_")}`;
}

/**
 * An OpenAI client sends the whole conversation each time and knows nothing of threads. So a run's id starts with a
 * digest of its user and of the conversation that began it, by which the next request finds its thread, tool results
 * and taint. An edit or Regenerate replaces turns there. In any doubt the conversation gets a new thread.
 */
export async function converse(call: Call, conversation: Conversation): Promise<ReplyPosition> {
  const { userId, turns: all, history, results, client, timeZone } = conversation;
  const latest = all.at(-1);
  if (!latest || (latest.role !== "user" && results.size === 0)) {
    throw new HttpError("invalid", "messages: the last one must be the user's, or a result of the client's tool.");
  }
  const system = all.filter(({ role }) => role === "system");
  // Only a system message may tell unnamed customers apart. A known person's may change, as when it holds the time.
  const [turns, changing] = client?.anonymous ? [all, []] : [all.filter(({ role }) => role !== "system"), system];
  const stem = stemOf(userId, turns.slice(0, turns.findLastIndex(({ role }) => role === "user") + 1));
  const start = (task: Task & Pick<StartOptions, "history" | "replaces">): Promise<Position> =>
    call.runs.start(call, { ...task, userId, client, timeZone }, stem + digest(8, call.idempotencyKey ?? randomUUID()));
  const changesIn = async (threadId: string): Promise<Part[]> =>
    client?.anonymous ? [] : changedSystem(call, threadId, system);
  const inputFor = async (threadId: string): Promise<Part[]> => [...(await changesIn(threadId)), ...latest.parts];
  const keep = async (runId: string, threadId: string): Promise<MessagePosition> =>
    call.runs.steer(call, runId, { input: await inputFor(threadId), timeZone }, MESSAGE_PREFIX + stem);

  const taken = await giveResults(call, conversation, keep);
  if (taken) return taken;
  const said = textOf(latest.parts);
  const behind = latest.role === "user" ? await onlyRunBehind(call, userId, turns.slice(0, -1)) : undefined;
  if (behind && (await call.agent.owns(behind.run))) {
    const { now, hasMovedOn, laterAnswers, runId, answered, replaced } = behind;
    const { threadId } = behind.run;
    const missed = now && hasMovedOn ? closingText(now) : "";
    const [repeated, ...beyond] = laterAnswers;
    if (repeated?.text === said && beyond.length === 0) {
      if (repeated.kept) return keep(runId, threadId);
      if (call.idempotencyKey) return { runId, threadId, after: repeated.seq - 1 };
    }
    if (replaced) {
      const last = await latestRun(call.store, call.caller, threadId);
      // A reply that someone still waits for is another branch of the conversation, and was not taken back.
      if (last?.status !== "running" || !call.runs.isFollowed(last.runId)) {
        // A run is replaced whole, so what the user had said in it before this message is said again.
        const again = repeated ? answered : [];
        // The thread's latest system message may go with the replaced runs.
        const input = [
          ...(changing.length > 0 ? [...quote(changing), ...withoutSystem(again)] : again),
          ...latest.parts,
        ];
        return { ...(await start({ input, threadId, replaces: replaced })), missed: repeated ? "" : missed };
      }
    } else {
      if (now && now.status !== "waiting") {
        return { ...(await start({ input: await inputFor(threadId), threadId })), missed };
      }
      // The questions were shown together, so one message answers them all. It answers none that the client has not seen.
      const answers = (now && !hasMovedOn ? now.pending : [])
        .filter(({ type }) => type === "question")
        .map(({ id, request }) => [id, { type: "answer", text: said, request }] as const);
      if (answers.length === 0) return keep(runId, threadId);
      const input = await changesIn(threadId);
      // First, so that it joins the very next step.
      if (input.length > 0) await call.runs.steer(call, runId, { input, timeZone }, `system-${stem}`);
      return call.runs.decide(call, runId, Object.fromEntries(answers));
    }
  }
  return start({ input: [...quote(system), ...(latest.role === "user" ? latest.parts : CARRY_ON)], history });
}

/** Gives a run the results that it waits for. Undefined when they are no such run's, or differ from what it took. */
async function giveResults(
  call: Call,
  { userId, turns, results }: Conversation,
  keep: (runId: string, threadId: string) => Promise<unknown>,
): Promise<Position | undefined> {
  const given = [...results].map(([id, data]) => {
    const [, runId, step, place] = /^call_([\da-f]+)_(\d+)_(\d+)$/.exec(id) ?? [];
    return { runId, callId: `${step}.${place}`, data };
  });
  const runId = given[0]?.runId;
  const run = runId && given.every((each) => each.runId === runId) && (await call.store.getRun(runId));
  if (!run || run.userId !== userId) return undefined;
  if (turns.at(-1)?.role === "user") {
    if (run.status !== "waiting") return undefined;
    // First, so that the words join the very next step.
    await keep(run.runId, run.threadId);
  }
  const decisions = Object.fromEntries(given.map(({ callId, data }) => [callId, { type: "input", data } as const]));
  return call.runs
    .decide(call, run.runId, decisions)
    .catch((error) => (httpErrorOf(error).code === "conflict" ? undefined : Promise.reject(error)));
}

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

function answersIn(events: readonly JournalEvent[]): Answer[] {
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

function stemOf(userId: string, turns: readonly Turn[]): string {
  return digest(16, "chat", userId, turns);
}
