// What a request from useChat asks for. It holds the client's copy of the whole chat, of which nothing is believed:
// only new words of the user's are taken, and answers to what the journal says is open.
import { mayHaveMessage, pendingOf, sameJson, type Tail, textOf } from "../../../core/index.ts";
import type { GivenDecisions } from "../../decisions.ts";
import { digest } from "../../digest.ts";
import { HttpError } from "../../errors.ts";
import type { Call } from "../../route.ts";
import type { Ask } from "./calls.ts";
import type { Conversation, Turn } from "./conversation.ts";
import type { History } from "./history.ts";
import { type ChatRequest, inputOf, type SentMessage, type SentPart } from "./request.ts";

const MOST_UNSENT = 10;
/** Of a message that the client loaded from the thread. */
const LOADED_ID = /:\d+:user$/;

type ChatCall = Call<unknown, ChatRequest>;

function keyOf(threadId: string, { id }: SentMessage): string {
  return digest(16, "ai-sdk", threadId, id);
}

function isTurnOf(threadId: string, message: SentMessage): (turn: Turn) => boolean {
  const key = keyOf(threadId, message);
  return (turn) => turn.said.id === message.id || turn.key.startsWith(key);
}

function outOfDate(): HttpError {
  return new HttpError("conflict", "The chat has changed since this page loaded it. Load it again.");
}

/** Whether the request only carries on the latest run's reply, or brings words that no earlier run can have had. */
export async function isAboutLatestRun({ body, store }: ChatCall, { from, events }: Tail): Promise<boolean> {
  const { id: threadId, messages, trigger, messageId } = body;
  const latest = messages.at(-1);
  if (latest?.role !== "user") return latest?.id.startsWith(`${events.at(-1)?.runId}:`) === true;
  if (trigger === "regenerate-message" || messageId === latest.id) return false;
  const recent = messages.slice(-1 - MOST_UNSENT);
  for (const message of recent.slice(recent.findLastIndex(({ role }) => role !== "user") + 1)) {
    const key = keyOf(threadId, message);
    if (LOADED_ID.test(message.id) || (from && mayHaveMessage(from, key))) return false;
    if ((await store.listRuns({ idPrefix: key, limit: 1 })).length > 0) return false;
  }
  return true;
}

/** Takes the user's last message. False when the thread has it already, as when a request is sent again. */
export async function takeWords(
  call: ChatCall,
  chat: Conversation,
  latest: SentMessage,
  history?: History,
): Promise<boolean> {
  const { runs, body, request } = call;
  const { id: threadId, timeZone } = body;
  const known = chat.turns.findLast(isTurnOf(threadId, latest));
  if (!known && chat.withdrawn.some(isTurnOf(threadId, latest))) throw outOfDate();
  const input = await inputOf([...unsentBefore(body, chat), latest], request.signal);
  // The client names the message when it edits it, and also when it only sends it again.
  const isSame = known !== undefined && known === chat.turns.at(-1) && sameJson(known.input, input);
  const isRedo = body.trigger === "regenerate-message" || (body.messageId === latest.id && !isSame);
  if (known && !isRedo) {
    if (known !== chat.turns.at(-1)) throw outOfDate();
    return false;
  }
  const replaced = isRedo ? (known ?? turnInPlace(body, chat)) : undefined;
  const id = keyOf(threadId, latest) + digest(8, chat.thread.seq, input);
  const { run } = chat.thread;
  if (replaced) {
    // A run is replaced whole, so what the user had said in it before this message is said again.
    const whole = [...earlierInRun(body, chat, replaced).flatMap((turn) => turn.input), ...input];
    await runs.start(call, { input: whole, threadId, timeZone, replaces: replaced.runId }, id);
    return true;
  }
  const questions = run?.ending?.status === "waiting" ? pendingOf(run).filter(({ type }) => type === "question") : [];
  if (run && questions.length > 0) {
    const words = input.filter((part) => part.type === "text" && !part.untrusted);
    const files = input.filter((part) => !words.includes(part));
    if (files.length > 0) await runs.steer(call, run.runId, { input: files }, id);
    const text = textOf(words);
    const answers = questions.map(({ id, request }) => [id, { type: "answer", text, request }] as const);
    await runs.decide(call, run.runId, Object.fromEntries(answers));
  } else if (run && !run.ending) await runs.steer(call, run.runId, { input, timeZone }, id);
  else await runs.start(call, { input, threadId, timeZone, history: run ? undefined : await history?.(threadId) }, id);
  return true;
}

/** Once they have been said again, those turns are withdrawn, though the page shows them until it is loaded again. */
function earlierInRun({ messages }: ChatRequest, { turns, withdrawn }: Conversation, replaced: Turn): Turn[] {
  const previous = messages.findLast(({ role }) => role === "assistant");
  const gone = withdrawn.find(({ reply }) => reply.id === previous?.id);
  const before = gone ? withdrawn.slice(0, withdrawn.indexOf(gone) + 1) : turns.slice(0, turns.indexOf(replaced));
  return before.filter(({ runId }) => runId === (gone ?? replaced).runId);
}

/** For a message that the journal does not know by its id: an answer to a question, or one whose request had failed. */
function turnInPlace({ id, messages, messageId }: ChatRequest, { turns }: Conversation): Turn | undefined {
  const previous = messages.findLast(({ role }) => role === "assistant");
  const index = turns.findIndex(({ reply }) => reply.id === previous?.id);
  if (index >= 0) return turns[index + 1];
  const followsLast = messages.some((message) => turns.slice(-1).some(isTurnOf(id, message)));
  if (turns.length === 0 || followsLast || (messages.length === 1 && !messageId)) return undefined;
  throw new HttpError("conflict", "That message is from before this thread began, so it cannot be taken back.");
}

/** The page still shows a message whose request was refused, so it goes with the next. */
function unsentBefore({ id, messages }: ChatRequest, { turns, withdrawn }: Conversation): SentMessage[] {
  const known = [...turns, ...withdrawn];
  const earlier = messages.slice(0, -1).slice(-MOST_UNSENT);
  const last = earlier.findLastIndex((message) => message.role !== "user" || known.some(isTurnOf(id, message)));
  return earlier.slice(last + 1);
}

/** Takes the approvals and the results of browser tools that a reply has gained. */
export async function takeDecisions(call: ChatCall, chat: Conversation, reply: SentMessage): Promise<void> {
  const decisions = chat.asks.flatMap((ask) => {
    const decision = decisionOf(
      ask,
      reply.parts.find(({ toolCallId }) => toolCallId === ask.part.toolCallId),
    );
    return decision ? [[ask.pending.id, { ...decision, request: ask.pending.request }] as const] : [];
  });
  const runId = chat.thread.run?.runId;
  if (runId && decisions.length > 0) await call.runs.decide(call, runId, Object.fromEntries(decisions));
}

function decisionOf({ pending, part }: Ask, sent: SentPart | undefined): GivenDecisions[string] | undefined {
  const denial = (reason?: string): GivenDecisions[string] => ({ type: "deny", ...(reason && { reason }) });
  if (pending.type === "input") {
    if (sent?.state === "output-error") return denial(sent.errorText);
    return sent?.state === "output-available" ? { type: "input", data: sent.output ?? null } : undefined;
  }
  if (sent?.state !== "approval-responded" || sent.approval?.id !== part.approval?.id) return undefined;
  return sent.approval?.approved === true ? { type: "approve" } : denial(sent.approval?.reason);
}
