import { createRequire } from "node:module";
import { Command } from "commander";
import * as batch from "./commands/batch.ts";
import * as evals from "./commands/eval.ts";
import * as housekeeping from "./commands/housekeeping.ts";
import * as inspect from "./commands/inspect.ts";
import * as journal from "./commands/journal.ts";
import * as mcp from "./commands/mcp.ts";
import * as memory from "./commands/memory.ts";
import * as running from "./commands/running.ts";
import * as serve from "./commands/serve.ts";
import * as worker from "./commands/worker.ts";
import { EXIT } from "./exit.ts";

const EPILOGUE = `
Examples:
  glassloop run "What is the total in expenses.csv?"
  glassloop chat --model deepseek/deepseek-flash --user me
  glassloop resume 3fa9 --approve all

\`glassloop COMMAND --help\` lists a command's flags.
The answer goes to standard output and the trace to standard error.
Exit status: 0 completed, 1 failed, 2 wrong usage, 3 waiting, 4 stopped, 130 cancelled.`;

const USAGE_HINT = 'The command comes first, as in: glassloop run "TASK" --model NAME. `glassloop --help` lists them.';

/** Declarations only, so that help is instant: each command imports its work when it runs. */
export function createProgram(): Command {
  const program = new Command("glassloop")
    .description("An LLM agent runtime that you can see through.")
    .version(createRequire(import.meta.url)("glassloop/package.json").version)
    .addHelpText("after", EPILOGUE)
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage));
  running.declare(program);
  batch.declare(program);
  serve.declare(program);
  worker.declare(program);
  journal.declare(program);
  inspect.declare(program);
  evals.declare(program);
  memory.declare(program);
  mcp.declare(program);
  housekeeping.declare(program);
  // Last, or the commands would inherit it.
  return program.showHelpAfterError(USAGE_HINT);
}
