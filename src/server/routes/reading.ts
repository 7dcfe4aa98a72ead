import { z } from "zod";
import type { EventRange, JournalEvent, RunQuery, RunSummary } from "../../core/index.ts";
import { customerPrefix } from "../../dispatch/callers.ts";
import { diagnose } from "../../inspect/diagnosis/diagnose.ts";
import { requestAt } from "../../inspect/request-at.ts";
import { downloadHeaders } from "../attachments.ts";
import { mayReach } from "../auth.ts";
import { HttpError } from "../errors.ts";
import { findRun, requireThread, resultAt } from "../records.ts";
import { replyWithJson, streamEvents, wantsStream } from "../replies.ts";
import { type Call, pageOf, parse, type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";

const runPaging = z.object({ before: schemas.id.optional(), limit: schemas.wholeNumber(1, 200).default(50) });
const seq = schemas.wholeNumber(0);
const eventPaging = z.object({ after: seq.default(0), limit: schemas.wholeNumber(1, 10_000).default(1000) });
const EVENT_PAGE_BYTES = 1024 * 1024;

/** The routes that only read the journal. */
export const readingRoutes: readonly Route[] = [
  route({
    method: "get",
    path: "/runs",
    summary: "list runs, newest first",
    query: runPaging.extend({
      search: z.string().optional(),
      status: schemas.status.optional(),
      label: schemas.id.optional(),
      topLevel: z.stringbool().optional().describe("Leaves out sub-agents' runs"),
      threadId: schemas.id.optional(),
      userId: schemas.id.optional(),
    }),
    replies: { 200: schemas.runPage },
    async handle(call) {
      const { http, caller, query } = call;
      if (query.userId !== undefined && !mayReach(caller, query.userId)) return http.json({ runs: [] });
      return http.json(await runPage(call, query));
    },
  }),
  route({
    method: "get",
    path: "/runs/:id",
    summary: "read a run and its result",
    replies: { 200: schemas.run.extend({ result: schemas.result.optional() }) },
    async handle(call) {
      const { http, store, caller, id } = call;
      const run = await findRun(store, caller, id);
      return replyWithJson(http, { ...run, result: run.status === "running" ? undefined : await resultAt(call, run) });
    },
  }),
  route({
    method: "get",
    path: "/runs/:id/events",
    summary: "read or stream a run's events",
    query: eventPaging,
    replies: { 200: schemas.eventPage, 204: null },
    streams: true,
    async handle(call) {
      const { http, store, caller, id, query } = call;
      const { threadId, status } = await findRun(store, caller, id);
      if (!wantsStream(http, false)) return eventPage(call, (range) => store.readRun(id, range));
      const after = parse(seq, http.req.header("last-event-id") ?? query.after, "Last-Event-ID");
      const nothingLeft = status !== "running" && (await store.readRun(id, { after, limit: 1 })).length === 0;
      return nothingLeft ? http.body(null, 204) : streamEvents(call, { runId: id, threadId, after }, true);
    },
  }),
  route({
    method: "get",
    path: "/runs/:id/calls/:callId/attachments/:index",
    summary: "download what a call attached to its result",
    replies: { 200: null },
    downloads: true,
    handle: (call) => replyWithAttachment(call, call.id),
  }),
  route({
    method: "get",
    path: "/runs/:id/diagnosis",
    summary: "learn where a run stuck, and what to change",
    access: "operator",
    replies: { 200: z.looseObject({ summary: z.string(), findings: z.array(schemas.reason) }) },
    async handle({ http, agent, store, caller, id }) {
      await findRun(store, caller, id);
      return http.json<object>(await diagnose(agent.store, id));
    },
  }),
  route({
    method: "get",
    path: "/runs/:id/steps/:step/request",
    summary: "read what the model was sent",
    access: "operator",
    replies: { 200: z.looseObject({ model: z.string(), request: z.looseObject({}), body: z.any().optional() }) },
    async handle({ http, agent, id }) {
      const step = parse(schemas.wholeNumber(1), http.req.param("step"), "step");
      return http.json<object>(await requestAt(agent.store, id, step, { models: agent.models }));
    },
  }),
  route({
    method: "get",
    path: "/threads/:id",
    summary: "list a thread's runs, newest first",
    query: runPaging,
    replies: { 200: schemas.runPage.extend({ threadId: schemas.id }) },
    async handle(call) {
      await requireThread(call.store, call.caller, call.id);
      return call.http.json({ threadId: call.id, ...(await runPage(call, { ...call.query, threadId: call.id })) });
    },
  }),
  route({
    method: "get",
    path: "/threads/:id/events",
    summary: "read a thread's events",
    query: eventPaging,
    replies: { 200: schemas.eventPage },
    async handle(call) {
      await requireThread(call.store, call.caller, call.id);
      return eventPage(call, (range) => call.store.readThread(call.id, range));
    },
  }),
];

export async function replyWithAttachment(
  { http, store, attachmentsOf, caller }: Call,
  runId: string,
): Promise<Response> {
  await findRun(store, caller, runId);
  const callId = http.req.param("callId") ?? "";
  const index = parse(schemas.wholeNumber(0), http.req.param("index"), "index");
  const attachment = (await attachmentsOf(runId, callId))[index];
  if (!attachment) throw new HttpError("not_found", `The call ${callId} has no attachment ${index}.`);
  return http.body(Buffer.from(attachment.data, "base64"), 200, downloadHeaders(attachment));
}

function oneMore<Query extends { readonly limit: number }>(query: Query): Query {
  return { ...query, limit: query.limit + 1 };
}

async function runPage({ store, caller }: Call, query: RunQuery & { readonly limit: number }): Promise<object> {
  const isOperator = caller.role === "operator";
  const userId = query.userId ?? (isOperator ? undefined : caller.userId);
  const whose = userId === undefined ? {} : { userId, orUserIdPrefix: customerPrefix(userId) };
  // A search that found a sub-agent's run would give away its task, word by word.
  const isFound = (run: RunSummary): boolean => isOperator || query.search === undefined || !run.parentRunId;
  // A fork's copies of earlier runs show only as the history of its thread.
  const isListed = (run: RunSummary): boolean => query.threadId !== undefined || run.copyOf === undefined;
  const runs: RunSummary[] = [];
  for (let before = query.before; runs.length <= query.limit; ) {
    const read = await store.listRuns({ ...oneMore(query), ...whose, before });
    runs.push(...read.filter(isListed).filter(isFound));
    if (read.length <= query.limit) break;
    before = read.at(-1)?.runId;
  }
  const { items, next } = pageOf(runs, query.limit, (run) => run.runId);
  return { runs: items, next };
}

async function eventPage(
  { http, query }: Call<EventRange>,
  read: (range: EventRange) => Promise<JournalEvent[]>,
): Promise<Response> {
  const events = await read({ ...query, maxBytes: EVENT_PAGE_BYTES });
  const last = events.at(-1)?.seq;
  const hasMore = last !== undefined && (await read({ after: last, limit: 1 })).length > 0;
  return replyWithJson(http, { events, next: hasMore ? last : undefined });
}
