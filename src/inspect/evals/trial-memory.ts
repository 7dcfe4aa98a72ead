import type { Memory, Tool } from "../../core/index.ts";
import { Agent } from "../../runtime/agent.ts";
import { type DelegatingTool, isDelegating } from "../../runtime/delegation.ts";
import type { AgentOptions } from "../../runtime/options.ts";

/** The changes that put `memory` in the place of an agent's own, and of each of its sub-agents'. */
export function replacingMemory(options: AgentOptions<unknown>, memory: Memory): AgentOptions<unknown> {
  const replaced = (tool: Tool): Tool => {
    const fallback = tool.fallback && replaced(tool.fallback);
    if (!isDelegating(tool)) return fallback ? { ...tool, fallback } : tool;
    const own = tool.agent.options;
    const { agent, delegate } = new Agent({ ...own, ...replacingMemory(own, memory) }).asTool() as DelegatingTool;
    return Object.assign({ ...tool, fallback }, { agent, delegate });
  };
  return { memory: options.memory && memory, tools: options.tools?.map(replaced) };
}
