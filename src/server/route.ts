import type { Context } from "hono";
import type { z } from "zod";
import { sliceText } from "../core/index.ts";
import type { AnyAgent } from "../dispatch/dispatcher.ts";
import type { Caller } from "./auth.ts";
import { HttpError } from "./errors.ts";
import type { Asker } from "./intake.ts";
import type { Runs } from "./runs.ts";
import type { View } from "./view.ts";

const MESSAGE_CHARS = 500;

export interface Services {
  readonly agent: AnyAgent;
  readonly runs: Omit<Runs, "followers">;
  readonly hasAuth: boolean;
  /** Whoever set the server up has said that no caller stands for several people. */
  readonly callersArePeople: boolean;
  readonly clientMay: { readonly sendTools: boolean; readonly sendSchemas: boolean };
  viewFor(caller: Caller): View;
}

/** A request that has passed the guards and its route's schemas. */
export interface Call<Query = unknown, Body = unknown> extends Services, View, Asker {
  readonly http: Context;
  /** The path's `:id`. */
  readonly id: string;
  readonly query: Query;
  readonly body: Body;
  /** For a failure after the reply has begun, when the request's own line is in the log already. */
  failMidway(error: unknown): HttpError;
}

/** Both the router and the OpenAPI document are made from these. */
export interface Route<Query = unknown, Body = unknown> {
  readonly method: "get" | "post" | "delete";
  readonly path: string;
  /** It reads on from "Only an operator may". */
  readonly summary: string;
  /** The default is any caller who has signed in. */
  readonly access?: "public" | "operator";
  /** It speaks another's protocol, whose clients add query parameters of their own, such as `api-version`. */
  readonly foreign?: boolean;
  readonly query?: z.ZodType<Query> & { readonly shape: object };
  readonly body?: z.ZodType<Body>;
  /** By status. Null is a reply without a body. */
  readonly replies: Readonly<Record<number, z.ZodType | null>>;
  /** Its 200 may be a stream of server-sent events. */
  readonly streams?: boolean;
  /** Its 200 is a file. */
  readonly downloads?: boolean;
  handle(call: Call<Query, Body>): Response | Promise<Response>;
}

export function route<Query, Body>(definition: Route<Query, Body>): Route {
  return definition;
}

export function parse<Value>(schema: z.ZodType<Value>, value: unknown, name: string): Value {
  // Otherwise each wrong item of a long list gets an issue of its own, and those are slow to make.
  const parsed = schema.safeParse(value, { abortEarly: true } as object);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.slice(0, 3).map(({ path, message }) => `${path.join(".") || name}: ${message}`);
  const field = sliceText(parsed.error.issues[0]?.path.join(".") || name, 0, MESSAGE_CHARS);
  throw new HttpError("invalid", sliceText(problems.join("; "), 0, MESSAGE_CHARS), {
    facts: { problem: "field", field },
  });
}

/** One more than the limit is read, to learn whether there is a next page. */
export function pageOf<Item, Cursor>(
  items: readonly Item[],
  limit: number,
  cursorOf: (item: Item) => Cursor,
): { readonly items: Item[]; readonly next?: Cursor } {
  const last = items.length > limit ? items[limit - 1] : undefined;
  return { items: items.slice(0, limit), next: last === undefined ? undefined : cursorOf(last) };
}
