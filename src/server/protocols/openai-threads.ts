import { randomUUID } from "node:crypto";
import { type ClientTerms, foldAll, type Part, type RunSummary, textOf } from "../../core/index.ts";
import type { StartOptions } from "../../runtime/options.ts";
import { digest } from "../digest.ts";
import { HttpError, httpErrorOf } from "../errors.ts";
import type { Position } from "../follow.ts";
import type { MessagePosition } from "../messages.ts";
import { latestRun } from "../records.ts";
import type { Call } from "../route.ts";
import type { Task } from "../schemas.ts";
import { answersIn, gistOf, MESSAGE_PREFIX, onlyRunBehind, stemOf, TAIL_CHARS, twinOf } from "./openai-matching.ts";
import { changedSystem, closingText, quote, type Turn, withoutSystem } from "./turns.ts";

/** OpenAI's clients wait at most 8 seconds before they try again. */
const RETRY_WINDOW_MS = 15_000;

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
  /** The client's library says that it has sent this request before. */
  readonly isRetry: boolean;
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
 * An OpenAI client sends the whole conversation each time, by which the request finds its thread, tool results and
 * taint. A known person's edit or Regenerate replaces turns there. In any doubt the conversation gets a new thread.
 */
export function converse(call: Call, conversation: Conversation): Promise<ReplyPosition> {
  const { userId, turns: all, client } = conversation;
  // Only a system message may tell unnamed customers apart. A known person's may change, as when it holds the time.
  const turns = client?.anonymous ? all : all.filter(({ role }) => role !== "system");
  const stem = stemOf(userId, turns.slice(0, turns.findLastIndex(({ role }) => role === "user") + 1));
  // In turn, so that a double click finds the run of the first.
  return call.runs.inTurn(`chat ${stem}`, () => takeTurn(call, conversation, turns, stem));
}

async function takeTurn(
  call: Call,
  conversation: Conversation,
  turns: readonly Turn[],
  stem: string,
): Promise<ReplyPosition> {
  const { userId, turns: all, history, results, client, timeZone, isRetry } = conversation;
  const latest = all.at(-1);
  if (!latest || (latest.role !== "user" && results.size === 0)) {
    throw new HttpError("invalid", "messages: the last one must be the user's, or a result of the client's tool.");
  }
  const system = all.filter(({ role }) => role === "system");
  // What looks like an unnamed customer's edit or repeat may be another's words, so it never sees or ends a run.
  const isKnown = !client?.anonymous;
  const gist = isKnown ? gistOf(system) : "";
  const ownId = stem + gist + digest(TAIL_CHARS, call.idempotencyKey ?? randomUUID(), system);
  const start = (task: Task & Pick<StartOptions, "history" | "replaces">, runId = ownId): Promise<Position> =>
    call.runs.start(call, { ...task, userId, client, timeZone }, runId);
  const changesIn = async (threadId: string): Promise<Part[]> => (isKnown ? changedSystem(call, threadId, system) : []);
  const inputFor = async (threadId: string): Promise<Part[]> => [...(await changesIn(threadId)), ...latest.parts];
  const keep = async (runId: string, threadId: string): Promise<MessagePosition> =>
    call.runs.steer(call, runId, { input: await inputFor(threadId), timeZone }, MESSAGE_PREFIX + stem);

  const taken = await giveResults(call, conversation, keep);
  if (taken) return taken;
  const said = textOf(latest.parts);
  // An opening request that comes again looks just like a new chat.
  const mayRepeat = latest.role === "user" && (isRetry || turns.some(({ role }) => role === "assistant"));
  const twin = mayRepeat ? await twinOf(call, userId, stem) : undefined;
  if (twin && isKnown && (await isSameRequest(call, conversation, twin)))
    return start({ input: [...latest.parts] }, twin.runId);
  let redone = twin?.runId;
  const behind = latest.role === "user" ? await onlyRunBehind(call, userId, turns.slice(0, -1), gist) : undefined;
  if (behind && (await call.agent.owns(behind.run))) {
    const { now, hasMovedOn, laterAnswers, runId, answered, replaced } = behind;
    const { threadId } = behind.run;
    const missed = now && hasMovedOn ? closingText(now) : "";
    const [repeated, ...beyond] = laterAnswers;
    if (repeated?.text === said && beyond.length === 0) {
      if (repeated.kept) return keep(runId, threadId);
      const isResent = call.idempotencyKey !== undefined || isRetry || !now;
      if (isKnown && isResent) return { runId, threadId, after: repeated.seq - 1 };
    }
    if (repeated?.text === said) redone ??= behind.run.runId;
    if (replaced) {
      const last = await latestRun(call.store, call.caller, threadId);
      // A reply that someone still waits for is another branch of the conversation, and was not taken back.
      if (isKnown && (last?.status !== "running" || !call.runs.isFollowed(last.runId))) {
        // A run is replaced whole, so what the user had said in it before this message is said again.
        const again = repeated ? answered : [];
        // The thread's latest system message may go with the replaced runs.
        const input = [...quote(system), ...withoutSystem(again), ...latest.parts];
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
  const input = [...quote(system), ...(latest.role === "user" ? latest.parts : CARRY_ON)];
  return start({ input, history, replaces: redone });
}

/** Whether the request is a double click or a retry of the one that began this run, and no Regenerate. */
async function isSameRequest(call: Call, { turns, client, isRetry }: Conversation, run: RunSummary): Promise<boolean> {
  const hasJustEnded = run.status !== "cancelled" && Date.now() - run.updatedAt < RETRY_WINDOW_MS;
  if (run.status !== "running" && !(isRetry && hasJustEnded)) return false;
  const system = turns.filter(({ role }) => role === "system");
  if (!(await call.agent.owns(run)) || (await changedSystem(call, run.threadId, system)).length > 0) return false;
  const events = await call.store.readRun(run.runId);
  return answersIn(events).length === 0 && digest(16, foldAll(events).run?.client) === digest(16, client);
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
