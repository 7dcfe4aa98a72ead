import { STATUS_CODES } from "node:http";
import { z } from "zod";
import { ownVersion } from "../tools/own-version.embed.ts";
import { SSE } from "./event-stream.ts";
import { JSON_TYPE } from "./replies.ts";
import { type Route, route } from "./route.ts";
import * as schemas from "./schemas.ts";

const failure = z.looseObject({ error: schemas.reason });

/** The route that describes these routes and itself. */
export function openApiRoute(described: readonly Route[]): Route {
  let paths: Record<string, Record<string, object>> | undefined;
  const own = route({
    method: "get",
    path: "/openapi.json",
    summary: "read this document",
    access: "public",
    replies: { 200: z.looseObject({ openapi: z.string() }) },
    handle({ http, hasAuth }) {
      paths ??= pathsOf([...described, own]);
      return http.json({
        openapi: "3.1.0",
        info: { title: "glassloop", version: ownVersion() },
        servers: [{ url: "." }],
        security: hasAuth ? [{ bearer: [] }] : [],
        components: { securitySchemes: { bearer: { type: "http", scheme: "bearer" } } },
        paths,
      });
    },
  });
  return own;
}

function pathsOf(routes: readonly Route[]): Record<string, Record<string, object>> {
  const paths: Record<string, Record<string, object>> = {};
  for (const each of routes) {
    const path = each.path.replace(/:(\w+)/g, "{$1}");
    paths[path] = { ...paths[path], [each.method]: operationOf(each) };
  }
  return paths;
}

function operationOf(route: Route): object {
  const { method, path, summary, access, body, replies, streams, downloads } = route;
  const responses = Object.entries(replies).map(([status, schema]) => {
    const stream = streams && status === "200" && { [SSE]: { schema: { type: "string" } } };
    const content = { ...(schema && jsonContent(schema)), ...stream, ...(downloads && { "*/*": {} }) };
    return [status, { description: STATUS_CODES[status], ...((schema || stream || downloads) && { content }) }];
  });
  return {
    operationId: method + path.replace(/\W+(\w)/g, (_, letter: string) => letter.toUpperCase()),
    summary: summary.charAt(0).toUpperCase() + summary.slice(1),
    ...(access === "operator" && { description: "Operators only." }),
    ...(access === "public" && { security: [] }),
    parameters: parametersOf(route),
    ...(body && { requestBody: { required: true, content: jsonContent(body) } }),
    responses: { ...Object.fromEntries(responses), default: { description: "Refused", content: jsonContent(failure) } },
  };
}

function parametersOf({ method, path, query, body, replies, streams }: Route): object[] {
  const text = { type: "string" };
  const inPath = [...path.matchAll(/:(\w+)/g)].map(([, name]) => ({ name, in: "path", required: true, schema: text }));
  const fields = Object.entries((query && jsonSchemaOf(query).properties) ?? {});
  const headers = [
    body && "Idempotency-Key",
    202 in replies && streams && "Prefer",
    streams && method === "get" && "Last-Event-ID",
  ];
  return [
    ...inPath,
    ...fields.map(([name, schema]) => ({ name, in: "query", schema })),
    ...headers.filter(Boolean).map((name) => ({ name, in: "header", schema: text })),
  ];
}

function jsonContent(schema: z.ZodType): object {
  return { [JSON_TYPE]: { schema: jsonSchemaOf(schema) } };
}

function jsonSchemaOf(schema: z.ZodType): z.core.JSONSchema.BaseSchema {
  const { $schema: _dialect, ...rest } = z.toJSONSchema(schema, { io: "input" });
  return rest;
}
