import type { Command } from "commander";
import { wholeNumber, withAgentFlags, withPolicyFlags } from "../flags.ts";
import { action } from "./action.ts";

const EPILOGUE = `
Each line of the file is {"id": "a", "input": "the task"}, and each id gets one line in the output.
--max-cost is for the whole batch. The other limits are for each task.
The same command carries on a batch that was stopped or killed. To start afresh, delete the output.`;

export function declare(program: Command): void {
  const batch = program
    .command("batch")
    .description("run a file of tasks, and write a line for each")
    .argument("<file>", "JSON Lines; - is standard input")
    .requiredOption("--output <file>", "where the results go, as JSON Lines")
    .option("--concurrency <n>", "tasks to run at once", wholeNumber, 8)
    .option("--json", "print the closing counts as JSON")
    .option("-q, --quiet", "print no progress")
    .addHelpText("after", EPILOGUE)
    .action(action(async (file, flags) => (await import("../actions/batch.ts")).batch(file, flags)));
  withAgentFlags(withPolicyFlags(batch, "Each task:"));
}
