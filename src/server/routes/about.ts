import { z } from "zod";
import { mayWrite, type ToolSpec } from "../../core/index.ts";
import { ownVersion } from "../../tools/own-version.embed.ts";
import type { Caller } from "../auth.ts";
import type { Health } from "../health.ts";
import { type Route, route } from "../route.ts";
import * as schemas from "../schemas.ts";
import { isOffered } from "../visible.ts";

const health = z.looseObject({
  status: z.enum(["ok", "degraded", "down", "draining"]),
  checks: z.array(z.looseObject({ kind: z.string(), name: z.string(), ok: z.boolean(), error: z.string().optional() })),
  runs: z.looseObject({ running: z.int(), queued: z.int() }).optional(),
});

const tool = z.looseObject({
  name: z.string(),
  description: z.string(),
  effect: z.string().describe("The most that a call may do, with the calls that it makes"),
  childWrites: z.boolean().optional(),
  handsTo: z.string().optional().describe("The agent that it passes the thread to"),
  hidden: z.boolean().optional().describe("The model is not offered it. Only operators see these."),
});

function describeTool(spec: ToolSpec, { role }: Caller): z.infer<typeof tool>[] {
  const { name, description, childWrites, handsTo, hidden } = spec;
  const effect = mayWrite(spec) ? "write" : spec.effect;
  if (role === "operator") return [{ name, description, effect, childWrites, handsTo, hidden }];
  return isOffered(spec) ? [{ name, description: "", effect, childWrites, handsTo }] : [];
}

/** The routes about the server itself. */
export function aboutRoutes(checkHealth: () => Promise<Health>, maxBodyBytes: number): Route[] {
  return [
    route({
      method: "get",
      path: "/live",
      summary: "learn that the process answers",
      access: "public",
      replies: { 200: z.looseObject({ status: z.literal("ok") }) },
      handle: ({ http }) => http.json({ status: "ok" }),
    }),
    route({
      method: "get",
      path: "/health",
      summary: "check the store, the models and the tools",
      access: "public",
      replies: { 200: health, 503: health },
      async handle({ http, runs, caller }) {
        if (runs.intake.draining) return http.json({ status: "draining", checks: [] }, 503);
        const found = await checkHealth();
        const shown = caller.role === "operator" ? found : { status: found.status, checks: [] };
        return http.json(shown, found.status === "down" ? 503 : 200);
      },
    }),
    route({
      method: "get",
      path: "/me",
      summary: "learn who the caller is",
      replies: { 200: z.looseObject({ auth: z.boolean(), userId: schemas.id, role: z.enum(["user", "operator"]) }) },
      handle: ({ http, hasAuth, caller }) => http.json({ auth: hasAuth, userId: caller.userId, role: caller.role }),
    }),
    route({
      method: "get",
      path: "/agent",
      summary: "describe the agent",
      replies: {
        200: z.looseObject({
          name: z.string(),
          version: z.string(),
          models: z.array(z.string()),
          tools: z.array(tool),
          limits: z.looseObject({ steps: z.number(), callsPerStep: z.number() }),
          maxBodyBytes: z.int(),
          memory: z.boolean(),
        }),
      },
      handle: ({ http, agent, runs, caller }) =>
        http.json({
          name: agent.name,
          version: ownVersion(),
          models: agent.models.map(({ id }) => id),
          tools: agent.tools.flatMap(({ spec }) => describeTool(spec, caller)),
          limits: runs.limits,
          maxBodyBytes,
          memory: agent.options.memory !== undefined,
        }),
    }),
  ];
}
