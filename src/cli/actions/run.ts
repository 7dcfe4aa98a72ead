import { type Store, UsageError } from "../../core/index.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { labelsOf } from "../../runtime/input.ts";
import type { StartOptions } from "../../runtime/options.ts";
import { policyOf, toolsOnThread } from "../../runtime/policy.ts";
import { driveRun } from "../drive.ts";
import type { AgentFlags, OutputFlags, StartFlags } from "../flags.ts";
import { withLastThread } from "../last-thread.ts";
import { type LoadedAgent, loadAgent } from "../load-agent.ts";
import { readTask, type TaskFlags } from "../task.ts";
import { notice } from "../terminal/output.ts";

export type RunFlags = AgentFlags & StartFlags & OutputFlags;

export async function run(words: readonly string[], given: RunFlags & TaskFlags): Promise<number> {
  const input = await readTask(words, given);
  const flags = await withLastThread(given);
  const loaded = await loadAgent(flags, { allowFallback: true, threadId: flags.thread, project: true });
  try {
    const job = { input, ...startOptions(flags, loaded) };
    if (flags.thread !== undefined) await mindWaitingRun(loaded.agent.store, flags.thread, given.continue === true);
    return (await driveRun(loaded.agent, job, flags)).exitStatus;
  } finally {
    await loaded.close();
  }
}

/** A new run cancels one that waits. `--thread` is documented to, but `--continue` names no thread and means "go on". */
async function mindWaitingRun(store: Store, threadId: string, refuses: boolean): Promise<void> {
  const [last] = await store.listRuns({ threadId, limit: 1 });
  if (last?.status !== "waiting") return;
  const waits = `The run ${last.runId} is waiting. ${last.reason?.message ?? ""}`;
  const ways = "`glassloop resume` settles it, `steer` adds your words to it, and `cancel` gives it up.";
  if (refuses) throw new UsageError(`${waits} ${ways}`, "conflict");
  notice(`${waits} A new run on its thread cancels it. To add words instead, use \`glassloop steer\`.`);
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
