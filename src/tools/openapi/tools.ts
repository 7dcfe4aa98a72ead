import { createHash } from "node:crypto";
import { type JsonObject, type KeysOf, refuseUnknown, type Tool, UsageError } from "../../core/index.ts";
import { isLoopback } from "../../http/index.ts";
import type { ToolOverrides } from "../mcp/config.ts";
import { outsideSchema } from "../schema.ts";
import { tool } from "../tool.ts";
import { type Access, Security } from "./credentials.ts";
import { type ApiDocument, listOr, objectOr, textOr, Unusable } from "./document.ts";
import { type Listed, listOperations, METHODS, readOperation } from "./operations.ts";
import { resultOf } from "./reply.ts";
import { describeRequest, type Route, requestFor } from "./request.ts";
import { Schemas } from "./schemas.ts";
import { send } from "./send.ts";

export interface OpenapiOptions extends Access {
  /** In place of every server that the document names. */
  readonly baseURL?: string;
  /** Only these operations: by name, by tag or by method, as in "GET". */
  readonly include?: readonly string[];
  readonly exclude?: readonly string[];
  /** By an operation's name. */
  readonly overrides?: Readonly<Record<string, ToolOverrides>>;
  /** Goes before each tool's name. */
  readonly prefix?: string;
  /** For one call. The default is 30 s. */
  readonly timeoutMs?: number;
  /** Whether the model finds the tools by search. The default is yes, for over 40. */
  readonly deferred?: boolean;
  /** The path parameters whose values may hold a slash, such as a file's path. */
  readonly allowSlashes?: readonly string[];
  /** Private hosts, besides the API's own origin, that a read may be redirected to. As in `fetchUrl`. */
  readonly allowPrivate?: readonly string[];
  /** Hears of each operation that is left out. The default is a process warning. */
  readonly onWarning?: (message: string) => void;
}

// biome-ignore format: a list of names
const OPTIONS: KeysOf<OpenapiOptions> = {
  baseURL: 1, credentials: 1, headers: 1, include: 1, exclude: 1, overrides: 1, prefix: 1, timeoutMs: 1, deferred: 1,
  allowSlashes: 1, allowPrivate: 1, onWarning: 1,
};
/** With more, the runtime might put the agent's own tools out of view along with these. */
const MOST_IN_VIEW = 40;

export function toolsFor(document: ApiDocument, options: OpenapiOptions): Tool[] {
  refuseUnknown(options, OPTIONS, "openapiTools()");
  const { onWarning = process.emitWarning, allowSlashes = [] } = options;
  const problems: string[] = [];
  const leaveOut = (what: string, why: string): void =>
    void problems.push(`${what} in ${document.name} is left out, because ${why}.`);
  const all = listOperations(document, leaveOut);
  const chosen = chosenOf(document, all, options);
  const security = new Security(document, options);
  const schemas = new Schemas(document);
  const isSupplied = security.supplies.bind(security);
  const deferred = options.deferred ?? (chosen.length > MOST_IN_VIEW || undefined);
  const tools = chosen.flatMap((listed) => {
    try {
      const operation = readOperation(document, schemas, listed, isSupplied);
      const base = baseOf(document, listed, options.baseURL, security.isGiven);
      return [toolOf({ operation, base, others: all, allowSlashes, isSupplied }, security, { ...options, deferred })];
    } catch (error) {
      if (!(error instanceof Unusable)) throw error;
      leaveOut(`${listed.method} ${listed.path}`, error.message);
      return [];
    }
  });
  if (tools.length === 0) throw new UsageError(problems[0] ?? `There are no operations to offer in ${document.name}.`);
  for (const problem of problems) onWarning(problem);
  return tools;
}

/** A name that matches nothing is refused, since a misspelt `exclude` would leave the operation on offer. */
function chosenOf(document: ApiDocument, all: readonly Listed[], options: OpenapiOptions): Listed[] {
  const { include, exclude = [], overrides = {} } = options;
  const isNamed = ({ name, method, definition }: Listed, word: string): boolean =>
    [name, method, definition.operationId, ...listOr(definition.tags)].includes(word);
  const unknown =
    [...(include ?? []), ...exclude].find(
      (word) => !METHODS.includes(word) && !all.some((each) => isNamed(each, word)),
    ) ?? Object.keys(overrides).find((word) => !all.some(({ name }) => name === word));
  if (unknown !== undefined) {
    const names = all.map(({ name }) => name).slice(0, 30);
    const more = all.length > names.length ? ", …" : ".";
    throw new UsageError(`There is no ${unknown} in ${document.name}. Its operations are: ${names.join(", ")}${more}`);
  }
  const isIn = (words: readonly string[], listed: Listed): boolean => words.some((word) => isNamed(listed, word));
  return all.filter((each) => (!include || isIn(include, each)) && !isIn(exclude, each));
}

function baseOf(document: ApiDocument, listed: Listed, baseURL: string | undefined, hasCredentials: boolean): URL {
  const lists = [listed.definition, listed.item, document.root].map(({ servers }) => listOr(servers));
  const server = objectOr(lists.find((each) => each.length > 0)?.[0]);
  const stated = textOr(server.url).replace(/\{([^{}]+)\}/g, (whole, name: string) =>
    String(objectOr(objectOr(server.variables)[name]).default ?? whole),
  );
  const address = baseURL ?? (stated || "/");
  const from = baseURL === undefined ? document.url?.href : undefined;
  const base = !address.includes("{") && URL.canParse(address, from) ? new URL(address, from) : undefined;
  if (!base || !/^https?:$/.test(base.protocol) || base.username || base.password) {
    if (baseURL !== undefined) throw new UsageError("`baseURL` must be an http(s) address with no user or password.");
    throw new Unusable(
      `the document gives no whole address for its server${stated && ` (${stated})`}. Set \`baseURL\``,
    );
  }
  if (hasCredentials && baseURL === undefined && base.protocol === "http:" && !isLoopback(base)) {
    throw new Unusable(`credentials would go unencrypted to ${base.origin}. If that is meant, give it as \`baseURL\``);
  }
  return base;
}

function toolOf(route: Route, security: Security, options: OpenapiOptions): Tool {
  const { operation } = route;
  const { name, description, method, accept, idempotencyHeader } = operation;
  const { prefix = "", timeoutMs, deferred, overrides = {}, allowPrivate = [] } = options;
  return tool({
    name: prefix + name,
    description,
    ...(method === "GET" ? { effect: "read" } : { effect: "write" }),
    ...(method === "GET" && (overrides[name]?.effect ?? "read") !== "write" && { retry: { times: 1 } }),
    timeoutMs,
    deferred,
    preview: (input) => describeRequest(requestFor(route, input as JsonObject), (input as JsonObject).body),
    ...overrides[name],
    input: outsideSchema(operation.input),
    async run(input, context) {
      const { headers, ...request } = requestFor(route, input as JsonObject);
      const proof = await security.proofFor(operation.definition, context);
      const key = idempotencyHeader && { [idempotencyHeader]: uuidOf(context.idempotencyKey) };
      const whole = { ...request, headers: { accept, ...headers, ...key } };
      return resultOf(operation, await send(whole, proof, { signal: context.signal, allowPrivate }), proof);
    },
  });
}

/** Some APIs take only a UUID. */
function uuidOf(key: string): string {
  const digits = createHash("sha256").update(key).digest("hex");
  return digits.replace(/^(.{8})(.{4})(.{3})(.{3})(.{12}).*/, "$1-$2-4$3-8$4-$5");
}
