import { UsageError } from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { labelsOf } from "../../runtime/input.ts";
import type { StartOptions } from "../../runtime/options.ts";
import { policyOf, toolsOnThread } from "../../runtime/policy.ts";
import { driveRun } from "../drive.ts";
import type { AgentFlags, OutputFlags, StartFlags } from "../flags.ts";
import { withLastThread } from "../last-thread.ts";
import { type LoadedAgent, loadAgent } from "../load-agent.ts";
import { readTask, type TaskFlags } from "../task.ts";

export type RunFlags = AgentFlags & StartFlags & OutputFlags;

export async function run(words: readonly string[], given: RunFlags & TaskFlags): Promise<number> {
  const input = await readTask(words, given);
  const flags = await withLastThread(given);
  const loaded = await loadAgent(flags, { allowFallback: true, threadId: flags.thread, project: true });
  try {
    return (await driveRun(loaded.agent, { input, ...startOptions(flags, loaded) }, flags)).exitStatus;
  } finally {
    await loaded.close();
  }
}

export function startOptions(flags: RunFlags, { agent, context, userId }: LoadedAgent): StartOptions {
  const { thread: threadId, tools: allowTools, readOnly, dryRun, handOver, autoApprove, label: labels } = flags;
  const resolved = new ResolvedAgent(agent.options);
  const names = [...new Set(toolsOnThread(resolved).map(({ spec }) => spec.name))];
  const unknown = allowTools?.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`There is no tool ${unknown}. The tools are: ${names.join(", ") || "none"}.`);
  const start = { threadId, userId, allowTools, readOnly, dryRun, autoApprove, labels, context, handOver };
  // A chat or a batch would otherwise meet a bad rule or label at every turn or task.
  policyOf(resolved, start);
  labelsOf(labels);
  return start;
}
