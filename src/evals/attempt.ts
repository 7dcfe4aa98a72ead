import { mkdir, mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import {
  allCalls,
  type CallContext,
  DEFAULT_USER,
  type Embedder,
  type Json,
  type JsonObject,
  type RunningThread,
  type RunResult,
  type Tool,
  type ToolContext,
  Transcript,
} from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { changingSubagents, usesMemory } from "../runtime/agent-tree.ts";
import { type Run, withRetries } from "../runtime/call/attempt.ts";
import { resultOfRun } from "../runtime/call/progress.ts";
import { ResolvedAgent } from "../runtime/config.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { toolsOnThread } from "../runtime/policy.ts";
import { withFileRoot } from "../tools/builtin/files/root.ts";
import type { EvalCase, StateCheck, ValueCheck } from "./case.ts";
import type { Attempt } from "./check-run.ts";
import { faultsOfValue } from "./check-value.ts";

export interface AttemptOptions {
  readonly userId?: string;
  readonly embedder?: Embedder;
  readonly signal?: AbortSignal;
  readonly locals?: unknown;
}

/** With those of the agents that it can hand to. */
export function toolsOf(agent: Agent<unknown>): Tool[] {
  return toolsOnThread(new ResolvedAgent(agent.options));
}

/** Runs a case on a new thread, with a memory of its own and, if it works on files, a folder of its own. */
export async function attemptCase(
  agentIn: (folder: string | undefined) => Agent<unknown>,
  evalCase: EvalCase,
  options: AttemptOptions = {},
): Promise<Attempt> {
  const { files, approve = [], expect, memories = [] } = evalCase;
  const needsFolder = expect.files !== undefined || approve.includes("write_file") || approve.includes("edit_file");
  return inFolder(files ?? (needsFolder ? {} : undefined), async (root) => {
    const agent = agentIn(root);
    if (!usesMemory(agent.options)) return runAndCheck(agent, evalCase, root, options);
    const { userId = DEFAULT_USER, embedder = agent.options.embedder } = options;
    const memory = (await import("../memory/sqlite.ts")).sqliteMemory(":memory:", {
      embedder,
    });
    try {
      await memory.add(
        userId,
        memories.map((text) => ({ text })),
      );
      const replaced = (own: AgentOptions<unknown>): AgentOptions<unknown> => ({ memory: own.memory && memory });
      const tools = changingSubagents(agent.options.tools, replaced);
      return await runAndCheck(agent.with({ ...replaced(agent.options), tools }), evalCase, root, {
        ...options,
        userId,
      });
    } finally {
      await memory.close();
    }
  });
}

async function runAndCheck(
  agent: Agent<unknown>,
  evalCase: EvalCase,
  root: string | undefined,
  { userId, locals: given, signal = new AbortController().signal }: AttemptOptions,
): Promise<Attempt> {
  const { task, tools: allowTools, approve = [], expect } = evalCase;
  const context: JsonObject | undefined = root === undefined ? evalCase.context : { ...evalCase.context, root };
  const locals = given ?? (await agent.options.locals?.({ userId, context }));
  let result = await agent.run(task, { allowTools, context, userId, locals, signal });
  for (let asked = approvable(result, approve); asked.length > 0; asked = approvable(result, approve)) {
    const decisions = Object.fromEntries(asked.map((id) => [id, { type: "approve" } as const]));
    result = await agent.resume(result.runId, { decisions, by: "eval", locals, signal });
  }
  const { runId, threadId, status, reason, output, usage } = result;
  const transcript = new Transcript(await agent.store.readThread(threadId));
  const faults: string[] = [];
  for (const [path, check] of Object.entries(expect.files ?? {})) {
    faults.push(...(await faultsOfFile(join(root ?? "", path), check)).map((fault) => `${path} ${fault}`));
  }
  for (const [index, check] of (expect.state ?? []).entries()) {
    const runtime = { thread: transcript.thread as RunningThread, transcript: async () => transcript };
    const ids = {
      runId,
      threadId,
      userId,
      callId: `state.${index + 1}`,
      idempotencyKey: `${runId}:state.${index + 1}`,
    };
    const found = await faultsOfState(agent, check, { ...ids, context, locals, runtime, signal });
    faults.push(...found.map((fault) => `afterwards, ${check.tool} ${fault}`));
  }
  const calls = transcript.steps
    .flatMap((step) => allCalls(step.calls))
    .filter(({ kind }) => !kind)
    .map(({ tool, input, result, parentId }) => ({ tool, input, ok: result?.observation.ok, parentId }));
  return {
    runId,
    status: signal.aborted ? "cancelled" : status,
    reason: reason && { ...reason, message: reason.message + notWaitedFor(result) },
    answer: output as Json,
    calls,
    usage,
    faults,
  };
}

function notWaitedFor({ status, pending }: RunResult<unknown>): string {
  if (status !== "waiting") return "";
  if (pending.length === 0) return " An evaluation does not wait for that, so the case ends here.";
  if (pending.some(({ type }) => type === "approval")) return " The case's `approve` does not list it.";
  return " An evaluation cannot settle that, so the case ends here.";
}

/** Gives `work` and the built-in file tools a new folder that holds `files`, if given, and removes it afterwards. */
async function inFolder<Value>(
  files: EvalCase["files"],
  work: (folder: string | undefined) => Promise<Value>,
): Promise<Value> {
  if (!files) return work(undefined);
  const folder = await mkdtemp(join(tmpdir(), "glassloop-eval-"));
  try {
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(folder, path)), { recursive: true });
      await writeFile(join(folder, path), text);
    }
    return await withFileRoot(folder, () => work(folder));
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

function approvable({ status, pending }: RunResult<unknown>, tools: readonly string[]): string[] {
  const approvals = pending.filter(({ type, tool }) => type === "approval" && tools.includes(tool));
  return status === "waiting" ? approvals.map(({ id }) => id) : [];
}

async function faultsOfFile(path: string, check: ValueCheck | null): Promise<string[]> {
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

async function faultsOfState(agent: Agent<unknown>, check: StateCheck, context: CallContext): Promise<string[]> {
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
