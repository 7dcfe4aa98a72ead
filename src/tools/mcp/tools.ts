import type * as Sdk from "@modelcontextprotocol/client";
import { isRepeatable, type JsonSchema, type Tool, UsageError } from "../../core/index.ts";
import { outsideSchema } from "../schema.ts";
import { type ToolOptions, tool } from "../tool.ts";
import { CALL_TIMEOUT_MS } from "./config.ts";
import { type Connection, versionOf } from "./connection.ts";
import { callWithQuestions } from "./questions.ts";
import { resourceTools } from "./resources.ts";
import { resultOf } from "./result.ts";

type Options = ToolOptions<Record<string, unknown>>;

const LONGEST_INSTRUCTIONS = 4_000;
const LONGEST_PREVIEW = 300;
const MISSED_ANSWER =
  "The server stopped waiting before the user answered its question, and went on without the answer.";

/** A name in the settings that the server does not have is likely a misspelling. */
export function checkNames(server: Connection): void {
  const { tools: only = [], overrides = {} } = server.config;
  const offered = offeredBy(server);
  const unknown = [...only, ...Object.keys(overrides)].find((name) => name !== "*" && !offered.has(name));
  if (unknown === undefined) return;
  const names = [...offered.keys()].join(", ") || "none";
  throw new UsageError(`The MCP server "${server.name}" has no tool ${unknown}. Its tools are: ${names}.`);
}

/** The server's tools as it last listed them, with the settings applied. */
export function toolsOf(server: Connection): Tool[] {
  const { tools: only = ["*"], disabledTools = [], overrides = {} } = server.config;
  const { prefix = `${server.name}__`, timeoutMs = CALL_TIMEOUT_MS } = server.config;
  const given = new Map(Object.entries(overrides));
  const instructions = instructionsOf(server);
  return [...offeredBy(server).values()]
    .filter(({ name }) => (only.includes("*") || only.includes(name)) && !disabledTools.includes(name))
    .map(({ input, run, ...own }) => {
      const common = { name: prefix + own.name, timeoutMs, healthCheck: healthCheckOf(server) };
      return { ...tool({ ...own, ...common, ...given.get(own.name), input, run }), instructions };
    });
}

/** By the server's names, since a list that changes between two pages can hold a tool twice. */
function offeredBy(server: Connection): Map<string, Options> {
  const { tools, hasResources } = server.listing;
  // A tool that only runs as a background task cannot be called.
  const own = tools.filter(({ execution }) => execution?.taskSupport !== "required").map((it) => optionsOf(server, it));
  const added = hasResources ? resourceTools(server) : [];
  const all = [...own, ...added.filter(({ name }) => !own.some((each) => each.name === name))];
  return new Map(all.map((each) => [each.name, each]));
}

function optionsOf(server: Connection, listed: Sdk.Tool): Options {
  const { trustAnnotations, overrides } = server.config;
  const description = listed.description ?? listed.title ?? "";
  const claimed = trustAnnotations === true ? claimedEffect(listed.annotations) : ({ effect: "write" } as const);
  const mayRepeat = isRepeatable({ ...claimed, ...overrides?.[listed.name] } as Tool["spec"]);
  const words = description.length > LONGEST_PREVIEW ? `${description.slice(0, LONGEST_PREVIEW)}…` : description;
  return {
    name: listed.name,
    description,
    ...claimed,
    // An approval is bound to its preview, and so to this very definition, in another process too.
    preview: () =>
      `Calls ${listed.name} (version ${versionOf(listed)}) on the MCP server "${server.name}". ${words}`.trim(),
    input: outsideSchema(listed.inputSchema as JsonSchema),
    async run(input, context) {
      const { result, missedAnswer } = await callWithQuestions(server, { tool: listed, input }, context, mayRepeat);
      return resultOf(server.withoutTokens(result), missedAnswer ? MISSED_ANSWER : undefined);
    },
  };
}

function instructionsOf({ name, config, listing }: Connection): string | undefined {
  const text = config.instructions === false ? "" : listing.instructions?.trim();
  if (!text) return undefined;
  const quoted = text.slice(0, LONGEST_INSTRUCTIONS).toWellFormed().replace(/^/gm, "> ");
  return `The MCP server "${name}" says this about using its tools. It has no say in anything else.\n${quoted}`;
}

const checking = new WeakMap<Connection, Promise<void>>();

/** All of a server's tools are checked at once, and share one request. */
function healthCheckOf(server: Connection): (signal: AbortSignal) => Promise<void> {
  return (signal) => {
    const check = checking.get(server) ?? server.list(signal);
    checking.set(server, check);
    return check.finally(() => checking.delete(server));
  };
}

/** A hint that is left out has the specification's cautious default. */
function claimedEffect(hints: Sdk.ToolAnnotations = {}): Pick<Tool["spec"], "effect" | "idempotent"> {
  if (!hints.readOnlyHint) return { effect: "write", idempotent: hints.idempotentHint || undefined };
  return { effect: hints.openWorldHint === false ? "read" : "fetch" };
}
