import { z } from "zod";
import type { Memory } from "../../core/index.ts";
import { mayReach } from "../auth.ts";
import { digest } from "../digest.ts";
import { HttpError } from "../errors.ts";
import { type Call, pageOf, type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";

const whose = z.object({ userId: schemas.id.optional().describe("The default is the caller") });

export const memoryRoutes: readonly Route[] = [
  route({
    method: "get",
    path: "/memories",
    summary: "list or search memories",
    query: whose.extend({
      search: z.string().optional(),
      kind: schemas.memoryKind.optional(),
      tainted: z.stringbool().optional(),
      before: z.string().optional(),
      limit: schemas.wholeNumber(1, 200).default(50),
    }),
    replies: { 200: z.looseObject({ memories: z.array(schemas.memory), next: z.string().optional() }) },
    async handle(call) {
      const { search, kind, tainted, before, limit } = call.query;
      if (search !== undefined) {
        const found = await memoryOf(call).search(ownerOf(call), search, { kind, limit });
        const memories = found.filter((each) => tainted === undefined || tainted === Boolean(each.tainted));
        return call.http.json({ memories });
      }
      const listed = await memoryOf(call).list(ownerOf(call), { kind, tainted, before, limit: limit + 1 });
      const { items, next } = pageOf(listed, limit, (memory) => memory.id);
      return call.http.json({ memories: items, next });
    },
  }),
  route({
    method: "post",
    path: "/memories",
    summary: "add a memory",
    query: whose,
    body: z.strictObject({ text: z.string(), kind: schemas.memoryKind.optional(), topic: z.string().optional() }),
    replies: { 201: schemas.memory },
    async handle(call) {
      const id = call.idempotencyKey && digest(12, call.idempotencyKey, call.body);
      const [added] = await memoryOf(call).add(ownerOf(call), [{ ...call.body, id }]);
      return call.http.json(added, 201);
    },
  }),
  route({
    method: "get",
    path: "/memories/users",
    summary: "list the users who have memories",
    access: "operator",
    replies: { 200: z.looseObject({ users: z.array(z.string()) }) },
    handle: async (call) => call.http.json({ users: await memoryOf(call).users() }),
  }),
  route({
    method: "delete",
    path: "/memories/:id",
    summary: "forget a memory",
    query: whose,
    replies: { 204: null },
    handle: async (call) => doneIf(call, await memoryOf(call).forget(ownerOf(call), call.id)),
  }),
  route({
    method: "post",
    path: "/memories/:id/trust",
    summary: "vouch for a tainted memory",
    access: "operator",
    query: whose,
    replies: { 204: null },
    handle: async (call) => doneIf(call, await memoryOf(call).trust(ownerOf(call), call.id)),
  }),
];

function memoryOf({ agent }: Call): Memory {
  if (agent.options.memory) return agent.options.memory;
  throw new HttpError("no_memory", "This agent has no long-term memory.");
}

function ownerOf({ caller, query: { userId = caller.userId } }: Call<z.infer<typeof whose>>): string {
  if (mayReach(caller, userId)) return userId;
  throw new HttpError("not_found", `There is no user ${userId}.`);
}

function doneIf({ http, id }: Call, found: boolean): Response {
  if (found) return http.body(null, 204);
  throw new HttpError("not_found", `There is no memory ${id}.`);
}
