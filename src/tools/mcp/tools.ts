import type * as Sdk from "@modelcontextprotocol/client";
import { type JsonSchema, type Tool, UsageError } from "../../core/index.ts";
import { outsideSchema } from "../schema.ts";
import { tool } from "../tool.ts";
import { CALL_TIMEOUT_MS, type ToolOverrides } from "./config.ts";
import type { Connection } from "./connection.ts";
import { dataOf } from "./result.ts";

export async function toolsOf(server: Connection): Promise<Tool[]> {
  const { tools: only = ["*"], disabledTools = [], overrides = {} } = server.config;
  // A tool that only runs as a background task cannot be called.
  const listed = (await server.listTools()).filter(({ execution }) => execution?.taskSupport !== "required");
  // By name, since a list that changes between two pages can hold a tool twice.
  const offered = new Map(listed.map((each) => [each.name, each]));
  const unknown = [...only, ...Object.keys(overrides)].find((name) => name !== "*" && !offered.has(name));
  if (unknown !== undefined) {
    const names = [...offered.keys()].join(", ") || "none";
    throw new UsageError(`The MCP server "${server.name}" has no tool ${unknown}. Its tools are: ${names}.`);
  }
  const given = new Map(Object.entries(overrides));
  return [...offered.values()]
    .filter(({ name }) => (only.includes("*") || only.includes(name)) && !disabledTools.includes(name))
    .map((each) => toolOf(server, each, given.get(each.name)));
}

function toolOf(server: Connection, listed: Sdk.Tool, overrides?: ToolOverrides): Tool {
  const { prefix = `${server.name}__`, timeoutMs = CALL_TIMEOUT_MS, trustAnnotations } = server.config;
  return tool({
    name: prefix + listed.name,
    description: listed.description ?? listed.title ?? "",
    timeoutMs,
    healthCheck: healthCheckOf(server),
    ...(trustAnnotations === true ? claimedEffect(listed.annotations) : { effect: "write" }),
    ...overrides,
    input: outsideSchema(listed.inputSchema as JsonSchema),
    run: async (values, { signal }) => dataOf(await server.call(listed, values, signal)),
  });
}

const checking = new WeakMap<Connection, Promise<void>>();

/** All of a server's tools are checked at once, and share one request. */
function healthCheckOf(server: Connection): (signal: AbortSignal) => Promise<void> {
  return (signal) => {
    const check = checking.get(server) ?? server.listTools(signal).then(() => {});
    checking.set(server, check);
    return check.finally(() => checking.delete(server));
  };
}

/** A hint that is left out has the specification's cautious default. */
function claimedEffect(hints: Sdk.ToolAnnotations = {}): Pick<Tool["spec"], "effect" | "idempotent"> {
  if (!hints.readOnlyHint) return { effect: "write", idempotent: hints.idempotentHint || undefined };
  return { effect: hints.openWorldHint === false ? "read" : "fetch" };
}
