import { type JsonObject, type RunResult, type Tool, ToolError, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { usesMemory } from "../runtime/agent-tree.ts";
import { loadPeer } from "../tools/peer.ts";
import { outsideSchema } from "../tools/schema.ts";
import { tool, toolResult } from "../tools/tool.ts";
import {
  type AgentToolOptions,
  describeAgentTool,
  resultText,
  startOptionsOf,
  TASK_PROPERTY,
} from "./agent-as-tool.ts";
import { type OverridesByName, overridesFor, resultOfBlocks } from "./foreign-tools.ts";

/** The part of LangChain's `StructuredTool` that is used. */
interface LangChainTool {
  readonly name: string;
  readonly description?: string;
  readonly schema: unknown;
  readonly returnDirect?: boolean;
  invoke(input: never, config?: never): Promise<unknown>;
}

export interface LangChainToolOptions<Context = unknown> extends Omit<AgentToolOptions<Context>, "userId"> {
  /** Whose run each call is. A function reads that from the call's config, which the calling model cannot write. */
  readonly userId?: string | ((config: CallConfig) => string | undefined);
}

/** The part of LangChain's `RunnableConfig` that tells who is calling. */
interface CallConfig {
  // biome-ignore lint/suspicious/noExplicitAny: as LangChain has it
  readonly configurable?: Readonly<Record<string, any>>;
  readonly context?: unknown;
}

// biome-ignore lint/suspicious/noTsIgnore: kept in the declarations, so that they compile without the optional peer
/** @ts-ignore */
type DynamicStructuredTool = import("@langchain/core/tools").DynamicStructuredTool;

const MEDIA_BLOCKS: readonly unknown[] = ["image", "image_url", "audio", "video", "file"];

/** LangChain's tools as ours. Each is a write with untrusted output unless `overrides` says otherwise. */
export async function fromLangChainTools(
  tools: readonly LangChainTool[],
  overrides: OverridesByName = {},
): Promise<Tool[]> {
  if (!Array.isArray(tools) || tools.some((each) => typeof each?.invoke !== "function")) {
    throw new UsageError("fromLangChainTools takes a list of LangChain tools, such as [search] or toolkit.getTools().");
  }
  const { toJsonSchema } = await langChain(import("@langchain/core/utils/json_schema"));
  const names = tools.map(({ name }) => name);
  const given = overridesFor(names, overrides);
  return tools.map((foreign: LangChainTool) => {
    const { name, description = "", returnDirect } = foreign;
    const input = outsideSchema(toJsonSchema(foreign.schema as never, { io: "input" }) as JsonObject);
    return tool({
      ...{ name, description, effect: "write", returnDirect: returnDirect || undefined },
      ...given.get(name),
      // As JSON Schema, because `invoke` parses the arguments itself and a transform must not apply twice.
      input,
      run: async (args, { signal, idempotencyKey: id, context, locals }) => {
        // LangChain would unwrap these, and run the tool with arguments that were never checked.
        if (args.type === "tool_call") throw new ToolError('The argument "type" cannot be "tool_call".');
        const call = { type: "tool_call", id, name, args };
        return dataOf(await foreign.invoke(call as never, { signal, context, locals } as never));
      },
    });
  });
}

function dataOf(message: unknown): unknown {
  const { content = message, status } = message as { content?: unknown; status?: string };
  const isBlock = (block: JsonObject): boolean => block?.type === "text" || MEDIA_BLOCKS.includes(block?.type);
  const areBlocks = Array.isArray(content) && content.length > 0 && content.every(isBlock);
  const result = areBlocks ? resultOfBlocks(content) : toolResult(content);
  if (status !== "error") return result;
  throw new ToolError(typeof result.data === "string" ? result.data : JSON.stringify(result.data));
}

/**
 * The agent as a LangChain tool that takes a `task`. The tool message's `artifact` is the run's result,
 * so your code, never the calling model, can `resume` one that waits.
 */
export async function toLangChainTool<Output, Context>(
  agent: Agent<Output, Context>,
  { userId, ...options }: LangChainToolOptions<Context> = {},
): Promise<DynamicStructuredTool> {
  if (userId === undefined && usesMemory(agent.options)) {
    throw new UsageError(
      "This agent has memory, so toLangChainTool needs a userId, or a function that finds it in a call's config.",
    );
  }
  const tools = await langChain(import("@langchain/core/tools"));
  return new tools.DynamicStructuredTool({
    ...describeAgentTool(agent, options),
    schema: { type: "object", properties: { task: TASK_PROPERTY }, required: ["task"] },
    responseFormat: "content_and_artifact",
    func: async ({ task }: { task: string }, _manager, config): Promise<[string, RunResult<Output>]> => {
      const user = typeof userId === "function" ? userId(config ?? {}) : userId;
      const result = await agent.run(task, { ...startOptionsOf({ ...options, userId: user }), signal: config?.signal });
      config?.signal?.throwIfAborted();
      return [resultText(result), result];
    },
  });
}

function langChain<Loaded>(loading: Promise<Loaded>): Promise<Loaded> {
  return loadPeer(loading, "Working with LangChain", "@langchain/core");
}
