import { readFile } from "node:fs/promises";
import type { CallContext, Tool, ToolContext } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { type Run, withRetries } from "../runtime/call/attempt.ts";
import { resultOfRun } from "../runtime/call/progress.ts";
import { ResolvedAgent } from "../runtime/config.ts";
import { toolsOnThread } from "../runtime/policy.ts";
import type { StateCheck, ValueCheck } from "./case.ts";
import { faultsOfValue } from "./check-value.ts";

/** With those of the agents that it can hand to. */
export function toolsOf(agent: Agent<unknown>): Tool[] {
  return toolsOnThread(new ResolvedAgent(agent.options));
}

export async function faultsOfFile(path: string, check: ValueCheck | null): Promise<string[]> {
  try {
    const text = new TextDecoder().decode(await readFile(path));
    return check ? faultsOfValue(check, text) : ["exists"];
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "EISDIR") return ["is a folder"];
    if (code !== "ENOENT" && code !== "ENOTDIR") throw error;
    return check ? ["does not exist"] : [];
  }
}

export async function faultsOfState(agent: Agent<unknown>, check: StateCheck, context: CallContext): Promise<string[]> {
  const tool = toolsOf(agent).find(({ spec }) => spec.name === check.tool && spec.effect === "read");
  if (!tool) return ["is not a read tool of this agent"];
  if (!tool.run || tool.uses) return ["calls other tools or waits for input, which a check cannot"];
  const input = await tool.validate(check.input ?? {});
  if (!input.ok) return [`refused its input: ${input.problem}`];
  const progress: ToolContext["progress"] = () => {};
  const run: Run = ({ signal }) =>
    resultOfRun(tool.run?.(input.value, { ...context, signal, progress } as ToolContext), progress, signal);
  const execution = await withRetries(tool, run, context.signal);
  if (execution.end !== "returned") return ["did not answer"];
  const { observation } = execution.outcome;
  return observation.ok ? faultsOfValue(check.result, observation.data) : [`failed: ${observation.error}`];
}
