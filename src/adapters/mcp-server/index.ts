import type { Readable, Writable } from "node:stream";
import type * as Sdk from "@modelcontextprotocol/server";
import { DEFAULT_USER, mayWrite } from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import { usesMemory } from "../../runtime/agent-tree.ts";
import { handoffTargets } from "../../runtime/handoff.ts";
import { ownVersion } from "../../tools/own-version.embed.ts";
import { loadPeer } from "../../tools/peer.ts";
import { describeAgentTool, TASK_PROPERTY } from "../agent-as-tool.ts";
import { AgentTool, type McpToolOptions, type TaskArguments } from "./agent-tool.ts";

export interface ServeMcpOptions<Context = unknown> extends McpToolOptions<Context> {
  /** The defaults are standard input and output. */
  readonly input?: Readable;
  readonly output?: Writable;
  /** Stops the server. */
  readonly signal?: AbortSignal;
}

const THREAD_PROPERTY = {
  type: "string",
  description: "Only to follow up: the thread_id of an earlier result.",
} as const;
/** A run asks once for each step that writes, and the SDK's own limit is 8. */
const MOST_ROUNDS = 1_000;

/** Offers the agent as one MCP tool. Resolves when the client has left and its runs have been cancelled. */
export async function serveMcp<Output, Context>(
  agent: Agent<Output, Context>,
  options: ServeMcpOptions<Context> = {},
): Promise<void> {
  const loading = Promise.all([import("@modelcontextprotocol/server"), import("@modelcontextprotocol/server/stdio")]);
  const [sdk, stdio] = await loadPeer(loading, "Serving MCP", "@modelcontextprotocol/server");
  const { name, description } = describeAgentTool(agent, options);
  // A client on standard input is one person's, as the command line is.
  const { userId = usesMemory(agent.options) ? DEFAULT_USER : undefined } = options;
  const agentTool = new AgentTool(sdk, agent as Agent<unknown>, { ...options, userId });
  const properties = { task: TASK_PROPERTY, thread_id: THREAD_PROPERTY };
  const inputSchema = sdk.fromJsonSchema<TaskArguments>({ type: "object", properties, required: ["task"] });
  const writes = reachesWrite(agent as Agent<unknown>) && !options.readOnly && !options.dryRun;
  const calls = new Set<Promise<unknown>>();

  const makeServer = (): Sdk.McpServer => {
    const server = new sdk.McpServer({ name, version: ownVersion() }, { inputRequired: { maxRounds: MOST_ROUNDS } });
    server.registerTool(
      name,
      { description, inputSchema, annotations: { readOnlyHint: !writes } },
      (input, context) => {
        const envelope: Record<string, unknown> = context.mcpReq.envelope ?? {};
        const declared = envelope[sdk.CLIENT_CAPABILITIES_META_KEY] ?? server.server.getClientCapabilities();
        const call = agentTool.call(input, context, showsForms(declared as Sdk.ClientCapabilities | undefined));
        calls.add(call);
        return call.finally(() => calls.delete(call));
      },
    );
    return server;
  };

  const { input = process.stdin, output = process.stdout, signal } = options;
  const transport = new stdio.StdioServerTransport(input, output);
  const serving = stdio.serveStdio(makeServer, { transport });
  await untilClosed(transport, signal);
  await serving.close();
  await Promise.allSettled(calls);
}

function reachesWrite(agent: Agent<unknown>): boolean {
  const agents = [...handoffTargets(agent.options).values()];
  return agents.some(({ tools }) => agent.with({ tools }).tools.some(({ spec }) => mayWrite(spec)));
}

/** An empty `elicitation` is how older clients say that they show forms. */
function showsForms({ elicitation }: Sdk.ClientCapabilities = {}): boolean {
  return elicitation !== undefined && (elicitation.form !== undefined || elicitation.url === undefined);
}

function untilClosed(transport: Sdk.Transport, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const { onclose } = transport;
    transport.onclose = () => {
      onclose?.();
      resolve();
    };
    if (signal?.aborted) resolve();
    signal?.addEventListener("abort", () => resolve(), { once: true });
  });
}
