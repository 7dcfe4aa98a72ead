import { randomUUID } from "node:crypto";
import { type Context, Hono, type MiddlewareHandler } from "hono";
import { cors } from "hono/cors";
import { z } from "zod";
import { DEFAULT_USER, UsageError } from "../core/index.ts";
import { type Log, loggable } from "../dispatch/log.ts";
import { authenticator, type Caller, requireOperator } from "./auth.ts";
import { readJson } from "./body.ts";
import { HttpError, httpErrorOf } from "./errors.ts";
import type { NodeBindings } from "./event-stream.ts";
import { originsOf, sourceGuard } from "./hosts.ts";
import { capacityOf, type HandlerOptions } from "./options.ts";
import { CONTENT_SECURITY_POLICY, pageFile } from "./page.ts";
import { parse, type Route, type Services } from "./route.ts";

export interface Env {
  readonly Bindings: Partial<NodeBindings>;
  readonly Variables: { traceparent?: string; traceId?: string; caller?: Caller };
}

const TRACEPARENT = /^00-(?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2}$/;
const EXPOSED_HEADERS = [
  "glassloop-run-id",
  "glassloop-thread-id",
  "traceparent",
  "retry-after",
  "content-disposition",
];
const NO_MEMBERS = z.strictObject({});
const STRANGER: Caller = { userId: "", role: "user" };

/** The path under which everything is served: empty, or with a slash before it and none after. */
export function basePathOf({ basePath = "" }: HandlerOptions): string {
  if (/^(\/[\w.~-]+)*\/?$/.test(basePath)) return basePath.replace(/\/$/, "");
  throw new UsageError(`basePath looks like /agent, not ${basePath}.`);
}

/** Puts the guards, auth, validation and logging in front of the routes. */
export function createApp(routes: readonly Route[], services: Services, options: HandlerOptions, log: Log): Hono<Env> {
  const { auth, defaultUser = DEFAULT_USER, webDir } = options;
  const { maxBodyBytes } = capacityOf(options);
  const base = basePathOf(options);
  const origins = originsOf(options);
  const checkSource = sourceGuard(options);
  const identify = auth
    ? authenticator(auth)
    : async (): Promise<Caller> => ({ userId: defaultUser, role: "operator" });

  const answer = async (route: Route, http: Context<Env>): Promise<Response> => {
    const identified = identify(http.req.raw);
    const caller = await (route.access === "public" ? identified.catch(() => STRANGER) : identified);
    if (caller !== STRANGER) http.set("caller", caller);
    if (route.access === "operator") requireOperator(caller, route.summary);
    return route.handle({
      http,
      caller,
      ...services,
      ...services.viewFor(caller),
      request: http.req.raw,
      traceparent: http.get("traceparent"),
      idempotencyKey: http.req.header("idempotency-key") || undefined,
      id: http.req.param("id") ?? "",
      query: queryOf(route, http),
      body:
        route.method === "post"
          ? parse(route.body ?? NO_MEMBERS, await readJson(http.req.raw, maxBodyBytes, http.env?.incoming), "body")
          : undefined,
      failMidway(error) {
        const refusal = httpErrorOf(error);
        const fields = { traceId: http.get("traceId"), path: http.req.path, code: refusal.code };
        if (refusal.cause) log.error({ ...fields, error: loggable(refusal.cause) }, "stream failed");
        return refusal;
      },
    });
  };

  const app = new Hono<Env>();
  app.use(traced(log));
  app.use((http, next) => {
    checkSource(http.req.raw, http.env?.incoming?.socket.remoteAddress);
    return next();
  });
  if (origins.length > 0) app.use(cors({ origin: origins, exposeHeaders: EXPOSED_HEADERS, maxAge: 600 }));
  for (const route of routes) app.on(route.method, base + route.path, (http) => answer(route, http));
  if (webDir !== false && webDir !== "")
    app.get(`${base}/*`, (http) => pageFile(http, webDir, http.req.path.slice(base.length)));
  app.notFound((http) => refuse(http, new HttpError("not_found", `There is no ${http.req.method} ${http.req.path}.`)));
  app.onError((error, http) => refuse(http, httpErrorOf(error)));
  return app;
}

/** A filter that is ignored gives a wrong list, so a parameter that the route does not have is refused. */
function queryOf({ query, foreign }: Route, http: Context): unknown {
  if (foreign) return undefined;
  const names = Object.keys(query?.shape ?? {});
  const fields: Record<string, string> = {};
  for (const [name, [value, ...more]] of Object.entries(http.req.queries())) {
    if (!names.includes(name)) {
      throw new HttpError(
        "invalid",
        `There is no query parameter ${name}. This route has: ${names.join(", ") || "none"}.`,
      );
    }
    if (more.length > 0) throw new HttpError("invalid", `The query parameter ${name} is given more than once.`);
    // Forms send a field that was left blank.
    if (value) fields[name] = value;
  }
  return query && parse(query, fields, "query");
}

function refuse(http: Context, error: HttpError): Response {
  return http.json(error.body, error.status, error.headers);
}

/** Logs hold no query, header or body, so neither keys nor what people wrote. */
function traced(log: Log): MiddlewareHandler<Env> {
  return async (http, next) => {
    const startedAt = performance.now();
    const given = http.req.header("traceparent")?.match(TRACEPARENT)?.[0];
    http.set("traceparent", given);
    // A made-up one ties the reply to its line in the log. It names no span, so no run gets it as a parent.
    const traceparent = given ?? `00-${randomHex()}-${randomHex().slice(-16)}-01`;
    http.header("traceparent", traceparent);
    http.set("traceId", traceparent.split("-")[1]);
    http.header("content-security-policy", CONTENT_SECURITY_POLICY);
    http.header("x-content-type-options", "nosniff");
    http.header("referrer-policy", "no-referrer");
    await next();
    const { status, headers } = http.res;
    // Not before, since with CORS on Hono lets an earlier header overrule the route's.
    if (!headers.has("cache-control")) headers.set("cache-control", "no-store");
    const { method, path } = http.req;
    const refusal = http.error && httpErrorOf(http.error);
    const fields = {
      traceId: http.get("traceId"),
      method,
      path,
      status,
      ms: Math.round(performance.now() - startedAt),
      userId: http.get("caller")?.userId,
      runId: headers.get("glassloop-run-id") ?? undefined,
      code: refusal?.code,
    };
    if (refusal?.cause) log.error({ ...fields, error: loggable(refusal.cause) }, "request failed");
    else log.info(fields, "request");
  };
}

/** Node draws the bytes of many UUIDs at once, which it does not for `randomBytes`. */
function randomHex(): string {
  return randomUUID().replaceAll("-", "");
}
