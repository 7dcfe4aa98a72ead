import { z } from "zod";
import { customerPrefix } from "../../dispatch/callers.ts";
import { mayReach } from "../auth.ts";
import { HttpError } from "../errors.ts";
import { type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";

const moment = z
  .string()
  .transform((text) => (/^\d{9,}$/.test(text) ? Number(text) : text))
  .describe("A day such as 2026-03-01, or milliseconds since the epoch");

const grouping = z
  .string()
  .transform((names) => names.split(","))
  .pipe(z.array(z.enum(["user", "label", "model", "day"])))
  .describe("Any of user, label, model and day, with commas between");

const sums = z.looseObject({ runs: z.int(), requests: z.int(), usage: schemas.usage });
const keys = z.object({ userId: z.string(), label: z.string(), model: z.string(), day: z.string() }).partial();

export const usageRoute: Route = route({
  method: "get",
  path: "/usage",
  summary: "sum runs, tokens and cost",
  query: z
    .object({
      ...{ by: grouping, userId: schemas.id, label: schemas.id, model: z.string() },
      ...{ from: moment, to: moment, timeZone: schemas.timeZone },
    })
    .partial(),
  replies: { 200: z.looseObject({ rows: z.array(sums.extend(keys.shape)), total: sums, timeZone: z.string() }) },
  async handle({ http, agent, caller, query }) {
    const { userId = caller.role === "operator" ? undefined : caller.userId } = query;
    if (userId !== undefined && !mayReach(caller, userId))
      throw new HttpError("not_found", `There is no user ${userId}.`);
    const whose = userId === undefined ? {} : { userId, orUserIdPrefix: customerPrefix(userId) };
    return http.json<object>(await agent.store.usage({ ...query, ...whose }));
  },
});
