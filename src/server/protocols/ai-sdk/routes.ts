import { z } from "zod";
import type { Tail } from "../../../core/index.ts";
import { HttpError } from "../../errors.ts";
import { eventStream } from "../../event-stream.ts";
import { latestRun } from "../../records.ts";
import { frame, nameRun, replyWithJson } from "../../replies.ts";
import { type Call, type Route, route } from "../../route.ts";
import { replyWithAttachment } from "../../routes/reading.ts";
import { type Chunk, Chunks } from "./chunks.ts";
import { Conversation } from "./conversation.ts";
import type { History } from "./history.ts";
import type { UiPart } from "./parts.ts";
import { chatRequest, type SentMessage } from "./request.ts";
import { isAboutLatestRun, takeDecisions, takeWords } from "./take.ts";

/** For a request that came through an app's own route: the path of that route, and the app's earlier messages. */
export const fromApp = new WeakMap<Request, { readonly path: string; readonly history?: History }>();

export function filesUrl(path: string, threadId: string): string {
  return `${path}/${encodeURIComponent(threadId)}/files`;
}

/** The agent behind the AI SDK's `useChat`. A chat's id is its thread's. */
export const aiSdkRoutes: readonly Route[] = [
  route({
    method: "post",
    path: "/ai-sdk",
    summary: "chat with the agent from the AI SDK's useChat",
    foreign: true,
    body: chatRequest,
    replies: { 200: null },
    streams: true,
    async handle(call) {
      const { id, messages } = call.body;
      const latest = messages.at(-1);
      const thread = await readChat(call, id, (tail) => isAboutLatestRun(call, tail));
      const chat = conversationOf(call, id, thread);
      if (latest?.role === "assistant") {
        await takeDecisions(call, chat, latest);
        await carryOn(call, id);
        return continueReply(call, id, thread, latest);
      }
      if (latest?.role !== "user") throw new HttpError("invalid", "messages: the last one must not be the system's.");
      if (!(await takeWords(call, chat, latest, fromApp.get(call.request)?.history))) await carryOn(call, id);
      return sendLastReply(call, id, chat);
    },
  }),
  route({
    method: "get",
    path: "/ai-sdk/:id/stream",
    summary: "get a chat's last reply again, and follow it to its end",
    foreign: true,
    replies: { 200: null, 204: null },
    streams: true,
    async handle(call) {
      const thread = await readChat(call, call.id, async () => true);
      if (thread.events.length === 0) return call.http.body(null, 204);
      await carryOn(call, call.id);
      return sendLastReply(call, call.id, conversationOf(call, call.id, thread));
    },
  }),
  route({
    method: "delete",
    path: "/ai-sdk/:id/stream",
    summary: "cancel the run that a chat has under way or waiting",
    replies: { 204: null },
    async handle({ http, store, runs, caller, id }) {
      const run = await latestRun(store, caller, id);
      if (run?.status === "running" || run?.status === "waiting") await runs.cancel(run.runId);
      return http.body(null, 204);
    },
  }),
  route({
    method: "get",
    path: "/ai-sdk/:id/messages",
    summary: "read a thread as the AI SDK's UI messages",
    replies: { 200: z.array(z.looseObject({ id: z.string(), role: z.string(), parts: z.array(z.looseObject({})) })) },
    handle: async (call) =>
      replyWithJson(call.http, conversationOf(call, call.id, await readChat(call, call.id)).messages),
  }),
  route({
    method: "get",
    path: "/ai-sdk/:id/files/:runId/:callId/:index",
    summary: "download a file of a chat's reply",
    replies: { 200: null },
    downloads: true,
    handle: (call) => replyWithAttachment(call, call.http.req.param("runId") ?? ""),
  }),
];

/** Empty for a chat that has not begun. It is the whole thread, unless the latest run's turns are enough. */
export async function readChat(
  { store, caller }: Pick<Call, "store" | "caller">,
  threadId: string,
  isEnough?: (tail: Tail) => Promise<boolean>,
): Promise<Tail> {
  const run = await latestRun(store, caller, threadId);
  if (run?.parentRunId) throw new HttpError("invalid", `The thread ${threadId} is a sub-agent's.`);
  if (!run) return { events: [] };
  if (isEnough) {
    const tail = await store.readTail(threadId);
    const start = tail.events.findLast((event) => event.type === "run.started");
    // Such a run's turn shows words or writes from an earlier one.
    const standsAlone = !start?.fromInbox && !start?.replaces;
    if (!tail.from || (standsAlone && (await isEnough(tail)))) return tail;
  }
  return { events: await store.readThread(threadId) };
}

function conversationOf({ caller, request, http }: Call, threadId: string, thread: Tail): Conversation {
  const path = fromApp.get(request)?.path ?? http.req.routePath.replace(/\/:id\/.*/, "");
  return new Conversation(caller, filesUrl(path, threadId), thread);
}

/** A run whose process was cut off, or whose sleep is over, goes on with this request's `locals`. */
async function carryOn(call: Call, threadId: string): Promise<void> {
  const run = await latestRun(call.store, call.caller, threadId);
  if (run) await call.runs.carryOn(call, run);
}

async function catchUp({ store, caller }: Call, threadId: string, chat: Conversation): Promise<void> {
  await latestRun(store, caller, threadId);
  for (const event of await store.readThread(threadId, { after: chat.thread.seq })) chat.add(event);
}

/** From its start. The client puts it in the place of its own copy, if it has one. */
async function sendLastReply(call: Call, threadId: string, chat: Conversation): Promise<Response> {
  await catchUp(call, threadId, chat);
  return streamReply(call, chat, chat.turns.length - 1, new Chunks());
}

/** Sends what a reply has gained since the client's copy of it. */
async function continueReply(
  call: Call,
  threadId: string,
  { from, events }: Tail,
  copy: SentMessage,
): Promise<Response> {
  const told: unknown = copy.metadata?.glassloop?.seq;
  const seen = typeof told === "number" ? told : (events.findLast(({ type }) => type === "run.finished")?.seq ?? 0);
  const chat = conversationOf(call, threadId, { from, events: events.filter(({ seq }) => seq <= seen) });
  const first = chat.turns.findIndex(({ reply }) => reply.id === copy.id);
  const turn = chat.turns[first];
  const chunks = new Chunks();
  chunks.skip(turn?.reply.parts ?? [], new Map(copy.parts.map((part) => [part.toolCallId ?? "", part])));
  await catchUp(call, threadId, chat);
  if (!turn || chat.turns[first] !== turn) {
    throw new HttpError("conflict", "The thread has no such reply. Load the chat again, or send a message.");
  }
  return streamReply(call, chat, first, chunks);
}

/** The replies from this turn on go as one message, since words from elsewhere may join the run meanwhile. */
function streamReply(call: Call, chat: Conversation, first: number, chunks: Chunks): Response {
  const { http } = call;
  const turn = chat.turns[first];
  if (!turn || !chat.thread.run) throw deleted();
  const parts = (): UiPart[] => chat.turns.slice(first).flatMap(({ reply }) => reply.parts);
  const frames = (all: readonly Chunk[]): string => all.map(frame).join("");
  nameRun(http, chat.thread.run);
  http.header("x-vercel-ai-ui-message-stream", "v1");
  return eventStream(http, async function* (signal) {
    yield frames([{ type: "start", messageId: turn.reply.id }, ...chunks.of(parts())]);
    try {
      for (let run = chat.thread.run; run && !run.ending; ) {
        const { runId, threadId } = run;
        for await (const events of call.follow({ runId, threadId, after: chat.thread.seq }, signal, true)) {
          for (const event of events) chat.add(event);
          yield frames(chunks.of(parts()));
        }
        // Words that came too late for a run have started the next.
        const nextRunId = chat.thread.run?.ending?.nextRunId;
        if (nextRunId) for (const event of await call.store.readRun(nextRunId)) chat.add(event);
        run = nextRunId ? chat.thread.run : undefined;
      }
      const last = chat.thread.run;
      if (last && !last.ending && !(await call.store.getRun(last.runId))) throw deleted();
      yield frames([...chunks.of(parts()), ...chunks.endStep(), ...endOf(chat)]);
    } catch (error) {
      yield frame({ type: "error", errorText: call.failMidway(error).message });
    }
    yield "data: [DONE]\n\n";
  });
}

function deleted(): HttpError {
  return new HttpError("not_found", "The thread was deleted.");
}

function endOf({ thread, turns, asks }: Conversation): Chunk[] {
  const { status, reason } = thread.run?.ending ?? {};
  const metadata = { type: "message-metadata", messageMetadata: turns.at(-1)?.reply.metadata };
  const error = (errorText: string): Chunk[] => [metadata, { type: "error", errorText }];
  if (!status) return error("The server stopped before the run did. Reconnect to go on.");
  if (status === "failed") return error(`The run failed (${reason?.code}): ${reason?.message}`);
  // An error keeps the client from running its tool and sending the same result for ever.
  const [problem] = asks.flatMap(({ pending }) => (pending.type === "input" && pending.problem) || []);
  if (problem) return error(`A tool's result was refused: ${problem}`);
  if (status === "cancelled") return [metadata, { type: "abort" }];
  const finishReason = { completed: "stop", waiting: "tool-calls", stopped: "length" }[status];
  return [metadata, { type: "finish", finishReason }];
}
