import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { Agent, type AgentOptions, type RunResult } from "glassloop";
import { builtinTools } from "glassloop/tools";
import { isRight, type Task } from "./task.ts";

export interface Outcome {
  readonly task: Task;
  readonly result: RunResult;
  readonly right: boolean;
}

/** Runs each task on an agent with all the built-in tools. Right means a call that worked, then the right answer. */
export async function score(
  tasks: readonly Task[],
  options: Pick<AgentOptions, "model" | "instructions" | "protocol" | "examples" | "embedder">,
  onOutcome: (outcome: Outcome) => void = () => {},
): Promise<Outcome[]> {
  const root = await mkdtemp(join(tmpdir(), "glassloop-one-call-"));
  try {
    for (const { path, text } of tasks.flatMap(({ file }) => file ?? [])) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), text);
    }
    const agent = new Agent({ ...options, tools: builtinTools({ root }), limits: { steps: 4 } });
    const outcomes: Outcome[] = [];
    for (const task of tasks) {
      const result = await agent.run(task.question);
      const called = result.steps.some(({ observations }) => observations.some(({ ok }) => ok));
      const outcome = {
        task,
        result,
        right: result.status === "completed" && called && isRight(task, result.output ?? ""),
      };
      outcomes.push(outcome);
      onOutcome(outcome);
    }
    return outcomes;
  } finally {
    await rm(root, { recursive: true });
  }
}

export function describeOutcome({ task, result, right }: Outcome): string {
  const calls = result.steps.flatMap((step) => step.calls.map(({ tool, input }) => `${tool} ${JSON.stringify(input)}`));
  const answer = JSON.stringify(result.output ?? result.reason?.message);
  return `${right ? "right" : "WRONG"}  ${task.question}\n       ${[...calls, answer].join(" -> ")}${right ? "" : ` (expected ${task.expected})`}`;
}
