import { z } from "zod";
import { findRun } from "../records.ts";
import { nameRun, RUN_REPLIES, replyWithRun, wantsNoWait } from "../replies.ts";
import { type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";

const drives = { method: "post", replies: RUN_REPLIES, streams: true } as const;

/** The routes that start runs, carry them on and end them. */
export const runningRoutes: readonly Route[] = [
  route({
    ...drives,
    path: "/chat",
    summary: "start a run",
    body: schemas.chat,
    async handle(call) {
      const task = { background: wantsNoWait(call.http), ...call.body };
      return replyWithRun(call, await call.runs.start(call, task));
    },
  }),
  route({
    ...drives,
    path: "/runs/:id/messages",
    summary: "add words to a run, or start its thread's next if it has ended",
    body: schemas.message,
    handle: async (call) => replyWithRun(call, await call.runs.steer(call, call.id, call.body)),
  }),
  route({
    ...drives,
    path: "/runs/:id/decisions",
    summary: "approve, deny, answer or give input to pending calls",
    body: z.strictObject({
      decisions: z
        .record(z.string(), schemas.decision)
        .refine((decisions) => Object.keys(decisions).length > 0, "expected at least one"),
    }),
    handle: async (call) => replyWithRun(call, await call.runs.decide(call, call.id, call.body.decisions)),
  }),
  route({
    method: "post",
    path: "/runs/:id/input/:name",
    summary: "give a run the input that it waits for, by name",
    query: z.object({ request: schemas.wholeNumber(1).optional() }),
    body: z.any().describe("The input itself"),
    replies: { 202: schemas.runRef.extend({ repeated: z.boolean() }) },
    async handle(call) {
      const { http, runs, id, body, query } = call;
      const given = await runs.giveInput(call, id, { name: http.req.param("name") ?? "", data: body, ...query });
      nameRun(http, given);
      return http.json(given, 202);
    },
  }),
  route({
    ...drives,
    path: "/runs/:id/resume",
    summary: "carry on a run that stopped or failed",
    body: z.strictObject({ limits: schemas.limits.optional() }),
    handle: async (call) => replyWithRun(call, await call.runs.resume(call, call.id, call.body.limits)),
  }),
  route({
    ...drives,
    path: "/runs/:id/fork",
    summary: "fork a run",
    access: "operator",
    body: schemas.fork,
    handle: async (call) => replyWithRun(call, await call.runs.fork(call, call.id, call.body)),
  }),
  route({
    method: "post",
    path: "/runs/:id/retry",
    summary: "give up the model request that a run waits on, and ask again",
    replies: { 202: schemas.runRef },
    async handle({ http, agent, store, caller, id }) {
      const { runId, threadId } = await findRun(store, caller, id);
      await agent.retry(runId);
      return http.json({ runId, threadId }, 202);
    },
  }),
  route({
    method: "post",
    path: "/runs/:id/cancel",
    summary: "cancel a run",
    replies: { 200: schemas.run },
    async handle({ http, store, runs, caller, id }) {
      await findRun(store, caller, id);
      await runs.cancel(id);
      return http.json(await findRun(store, caller, id));
    },
  }),
];
