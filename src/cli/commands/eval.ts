import { type Command, InvalidArgumentError } from "commander";
import { collect, wholeNumber, withAgentFlags, withStoreFlags } from "../flags.ts";
import { action } from "./action.ts";

const EPILOGUE = `
A case, in YAML:
  - task: What is 17 * 23?
    expect: { answer: 391, calls: [calculator] }

Exit status: 0 passed, 1 failed, 2 wrong usage, 130 cancelled.`;

export function declare(program: Command): void {
  const command = program
    .command("eval")
    .description("run a file of cases and score the agent, or compare two results")
    .argument("<file>", "cases in YAML or JSON Lines, or the results that --out wrote")
    .option("--repeats <n>", "trials of each case (default: 1)", wholeNumber)
    .option("--concurrency <n>", "trials at once (default: 1)", wholeNumber)
    .option("--only <id|tag>", "only these cases; may be repeated", collect)
    .option("-o, --out <file>", "where the results go (default: a new file in .glassloop/evals)")
    .option("--resume", "keep the trials that --out has, and run the rest")
    .option("--compare <results>", "compare with these earlier results; fails if clearly worse")
    .option("--min-pass <percent>", "fail below this pass rate (default: 100, unless comparing)", percentage)
    .option("--judge <model>", "the model that grades by a case's rubric")
    .option("--judge-base-url <url>", "with --judge: its endpoint")
    .option("--scorers <file>", "a module whose exported functions are the cases' scorers")
    .option("--json", "print JSON")
    .option("-q, --quiet", "show no progress")
    .addHelpText("after", EPILOGUE)
    .action(action(async (file, flags) => (await import("../actions/eval.ts")).evaluateFile(file, flags)));
  withAgentFlags(command);

  const making = program
    .command("case")
    .description("turn a run into an eval case, whose tools answer from the recording")
    .argument("<run>", "a run's id, or the start of it")
    .option("-o, --output <file>", "add it to this file of cases (default: print it)")
    .option("--id <text>", "the case's id (default: the run's)")
    .option("--rubric <text>", "what a good answer does, for a judge; may be repeated", collect)
    .action(action(async (id, flags) => (await import("../actions/case.ts")).makeCase(id, flags)));
  withStoreFlags(making);
}

function percentage(text: string): number {
  const value = /^\d+(\.\d+)?%?$/.test(text) ? Number.parseFloat(text) : Number.NaN;
  // A gate of 0.9% that was meant as 90% would pass nearly anything.
  if (value > 0 && value <= 1 && !text.endsWith("%"))
    throw new InvalidArgumentError(`Write ${Math.round(value * 100)}% or ${text}%.`);
  if (value <= 100) return value;
  throw new InvalidArgumentError("It must be a percentage from 0 to 100.");
}
