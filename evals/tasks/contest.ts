import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Agent, askUser, type Tool, ToolError } from "glassloop";
import { builtinTools, codeTool } from "glassloop/tools";
import { attemptCase } from "../../src/evals/attempt.ts";
import type { EvalCase } from "../../src/evals/case.ts";
import { parseCases } from "../../src/evals/case-file.ts";
import { noModel } from "./no-model.ts";
import { aiSdk, type Contestant, plainLoop, STEPS } from "./rivals.ts";

const OFFLINE = ["calculator", "read_file", "list_files", "search_files", "analyze_table"];

export function casesOf(set: string): EvalCase[] {
  return parseCases(readFileSync(join(import.meta.dirname, `${set}.yaml`), "utf8")).filter((each) => "task" in each);
}

/** The command line's tools, on the set's folder. Those that would reach the network or write are offered, and refuse. */
export function toolsOf(set: string): Tool[] {
  const refuse = (): never => {
    throw new ToolError("This tool is not available now.");
  };
  return [...builtinTools({ root: join(import.meta.dirname, set) }), askUser()].map((tool) =>
    OFFLINE.includes(tool.spec.name) ? tool : { ...tool, run: refuse },
  );
}

const glassloop: Contestant = (task, model, tools) => {
  // Its last step only asks for a best guess and ends as `stopped`, which fails, so that one is not counted.
  const agent = new Agent<unknown>({ model, tools, limits: { steps: STEPS + 1 } });
  return attemptCase(() => agent, { id: "", task, expect: {} });
};

export const CONTESTANTS: Readonly<Record<string, Contestant>> = {
  glassloop,
  "glassloop-code": (task, model, tools) => {
    const forCode = tools.filter(({ spec }) => spec.kind !== "question");
    return glassloop(task, model, [...tools, codeTool({ tools: forCode, offered: true })]);
  },
  plain: plainLoop,
  "ai-sdk": aiSdk,
  "no-model": (task, _model, tools) => glassloop(task, noModel(OFFLINE), tools),
};
