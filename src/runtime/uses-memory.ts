import type { Tool } from "../core/index.ts";
import { isDelegating } from "./delegation.ts";
import type { AgentOptions } from "./options.ts";

/** Whether an agent or any of its sub-agents has long-term memory, so that its runs need a user. */
export function usesMemory({ memory, tools = [] }: Pick<AgentOptions, "memory" | "tools">): boolean {
  const reaches = (tool: Tool | undefined): boolean =>
    tool !== undefined && ((isDelegating(tool) && usesMemory(tool.agent.options)) || reaches(tool.fallback));
  return memory !== undefined || tools.some(reaches);
}
