import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { DEFAULT_USER, type Embedder, type JsonObject } from "../core/index.ts";
import type { Reviewer } from "../inspect/reviewer.ts";
import type { Agent } from "../runtime/agent.ts";
import { changingSubagents, usesMemory } from "../runtime/agent-tree.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { withFileRoot } from "../tools/builtin/files/root.ts";
import { type AnyCase, type EvalCase, expectationsOf, turnsOf } from "./case.ts";
import type { Attempt } from "./check-run.ts";
import { Conversation } from "./conversation.ts";
import { Grader } from "./grader.ts";
import { Recording } from "./recorded.ts";
import type { Scorer } from "./scorers.ts";

export interface AttemptOptions {
  readonly userId?: string;
  readonly embedder?: Embedder;
  readonly signal?: AbortSignal;
  readonly locals?: unknown;
  readonly judge?: Reviewer;
  readonly scorers?: Readonly<Record<string, Scorer>>;
}

type Checked = Attempt & { readonly faults: readonly string[] };

/** Runs a case on a new thread, with a memory of its own and, if it works on files, a folder of its own. */
export async function attemptCase(
  agentIn: (folder: string | undefined) => Agent<unknown>,
  evalCase: AnyCase,
  options: AttemptOptions = {},
): Promise<Checked> {
  const { files, approve = [], memories = [] } = evalCase;
  const needsFolder =
    expectationsOf(evalCase).some((expect) => expect.files) ||
    approve.includes("write_file") ||
    approve.includes("edit_file");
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

/** A trial ends at the first turn that fails, since the later ones were written for another conversation. */
async function runAndCheck(
  given: Agent<unknown>,
  evalCase: AnyCase,
  folder: string | undefined,
  options: AttemptOptions,
): Promise<Checked> {
  const { tools: allowTools, approve = [], limits } = evalCase;
  const { userId, signal = new AbortController().signal } = options;
  const recording = evalCase.recorded && new Recording(evalCase);
  const agent = recording ? given.with(recording.changesTo(given.options)) : given;
  const context: JsonObject | undefined =
    folder === undefined ? evalCase.context : { ...evalCase.context, root: folder };
  const locals = options.locals ?? (await agent.options.locals?.({ userId, context }));
  const approves = (tool: string): boolean => approve.includes(tool) || recording?.standsInFor(tool) === true;
  const conversation = new Conversation(agent, { allowTools, context, userId, locals, limits, signal }, approves);
  const grader = new Grader({ ...options, agent, conversation, evalCase, folder, context, locals, signal });
  const turns = turnsOf(evalCase);
  let faults: string[] = [];
  for (const [index, { task, expect }] of turns.entries()) {
    const outcome = await conversation.say(task);
    const isLast = index === turns.length - 1;
    // Unless the case says how a turn ends, the next one may answer a question or follow a run that stopped.
    const goesOn = outcome.status === "stopped" || outcome.result.pending.some(({ type }) => type === "question");
    const status = isLast ? evalCase.expect?.status : goesOn ? outcome.status : undefined;
    if (expect || !isLast) faults = await grader.faultsOf({ status, ...expect }, outcome, index);
    faults = faults.map((fault) => `turn ${index + 1}: ${fault}`);
    if (faults.length > 0 || grader.outage) break;
    if (isLast && evalCase.expect)
      faults = await grader.faultsOf({ status: expect?.status, ...evalCase.expect }, conversation.whole, index);
  }
  const { result: _result, runIds: _runIds, ...attempt } = conversation.whole;
  return { ...attempt, ...grader.verdicts, faults, ...(recording?.misses.length && { unrecorded: recording.misses }) };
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
