import type { Tool } from "../core/index.ts";
import { Agent } from "./agent.ts";
import { isSubagent, type SubagentTool } from "./call/delegation.ts";
import { isHandoff } from "./handoff.ts";
import type { AgentOptions } from "./options.ts";

type Options = AgentOptions<unknown>;

/** Whether an agent or any of its sub-agents has long-term memory, so that its runs need a user. */
export function usesMemory({ memory, tools = [] }: Pick<Options, "memory" | "tools">): boolean {
  const remembers = (tool: Tool): boolean => isSubagent(tool) && tool.agent.options.memory !== undefined;
  return memory !== undefined || reachableTools(tools).some(remembers);
}

/** These tools and all behind them: fallbacks, those that they use, and those of sub-agents and handoffs' targets. */
export function reachableTools(tools: readonly Tool[]): Tool[] {
  const found = new Set(tools);
  // A set's iterator also visits what is added on the way.
  for (const tool of found) {
    const theirs = isSubagent(tool) ? tool.agent.options.tools : isHandoff(tool) ? tool.target.tools : undefined;
    for (const next of [tool.fallback, ...(tool.uses ?? []), ...(theirs ?? [])]) if (next) found.add(next);
  }
  return [...found];
}

/** The same tools, with some options changed in each agent behind them, at any depth. */
export function changingSubagents(tools: Options["tools"], changesTo: (own: Options) => Options): Options["tools"] {
  const changed = (tool: Tool): Tool => {
    const fallback = tool.fallback && changed(tool.fallback);
    if (isHandoff(tool)) {
      const { target } = tool;
      return Object.assign(
        { ...tool },
        { target: { ...target, ...changesTo(target), tools: changingSubagents(target.tools, changesTo) } },
      );
    }
    if (!isSubagent(tool)) return { ...tool, fallback, uses: tool.uses?.map(changed) };
    const own = tool.agent.options;
    const copy = new Agent({ ...own, ...changesTo(own), tools: changingSubagents(own.tools, changesTo) });
    const { agent, delegate } = copy.asTool({ name: tool.spec.name }) as SubagentTool;
    agent.origin = tool.agent.origin;
    return Object.assign({ ...tool, fallback }, { agent, delegate });
  };
  return tools?.map(changed);
}
