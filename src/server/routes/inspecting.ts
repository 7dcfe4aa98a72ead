import { z } from "zod";
import type { Reviewer } from "../../inspect/reviewer.ts";
import { modelNamed } from "../../runtime/thread-models.ts";
import { createRedactor } from "../../safety/index.ts";
import { HttpError } from "../errors.ts";
import { findRun } from "../records.ts";
import { type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";

/** For finding out what goes wrong, and making a test of it. Their code is loaded when an operator first asks. */
export const inspectingRoutes: readonly Route[] = [
  route({
    method: "get",
    path: "/findings",
    summary: "group recent runs by what went wrong",
    access: "operator",
    query: z
      .object({
        limit: schemas.wholeNumber(1, 100_000),
        from: schemas.wholeNumber(0).describe("Milliseconds since the epoch"),
        ...{ userId: schemas.id, label: schemas.id },
      })
      .partial(),
    replies: {
      200: z.looseObject({ runs: z.int(), flagged: z.int(), groups: z.array(z.looseObject({ code: z.string() })) }),
    },
    async handle({ http, agent, query: { from, ...query } }) {
      const { diagnoseAll } = await import("../../inspect/diagnosis/survey.ts");
      return http.json<object>(await diagnoseAll(agent.store, { ...query, since: from, signal: http.req.raw.signal }));
    },
  }),
  route({
    method: "post",
    path: "/runs/:id/opinion",
    summary: "send a run to a model for its opinion",
    access: "operator",
    body: z.strictObject({ model: z.string().min(1).max(200), language: z.string().max(40).optional() }),
    replies: {
      200: z.looseObject({ model: z.string(), summary: z.string(), points: z.array(z.looseObject({ step: z.int() })) }),
    },
    async handle({ http, agent, store, caller, id, body: { model, language } }) {
      await findRun(store, caller, id);
      const { opinionOn } = await import("../../inspect/diagnosis/opinion.ts");
      const own = agent.models.find((each) => each.id === model);
      const chosen = own
        ? { model: own }
        : { modelSettings: agent.options.modelSettings, ...modelNamed(model, agent.options) };
      const options = { ...(chosen as Reviewer), prices: agent.options.prices, language, signal: http.req.raw.signal };
      const opinion = await opinionOn(agent.store, id, options).catch((error: Error) => {
        throw error.name === "ModelError" ? new HttpError("unavailable", error.message) : error;
      });
      return http.json<object>(opinion);
    },
  }),
  route({
    method: "get",
    path: "/runs/:id/case",
    summary: "make an eval case of a run",
    access: "operator",
    replies: { 200: z.looseObject({ case: z.looseObject({ id: z.string() }), yaml: z.string() }) },
    async handle({ http, agent, store, caller, id }) {
      await findRun(store, caller, id);
      const { caseFromRun, caseText } = await import("../../evals/from-run.ts");
      const made = await caseFromRun(agent.store, id, {
        redactor: createRedactor(agent.options.redact || undefined, []),
      });
      return http.json<object>({ case: made, yaml: caseText(made, id) });
    },
  }),
];
