import type { Command } from "commander";
import { wholeNumber, withAgentFlags, withUserLimitFlags } from "../flags.ts";
import { action } from "./action.ts";

const EPILOGUE = `
Give it the same agent (or --root), model and --db postgres://… as \`glassloop serve\`.

Environment:
  GLASSLOOP_WEBHOOK_SECRET  signs the webhook's deliveries`;

export function declare(program: Command): void {
  const worker = program
    .command("worker")
    .description("drive the runs that servers queue in Postgres")
    .option("--json", "changes nothing: the log is always JSON lines")
    .option("--concurrency <n>", "runs to drive at once (default: 50)", wholeNumber)
    .option("--cluster-concurrency <n|none>", "runs at once across all workers; kept until set again", capOf)
    .option("--lock-seconds <n>", "how long a worker may be silent before its runs move (default: 20)", wholeNumber)
    .option("--drain-seconds <n>", "how long SIGTERM waits for running steps (default: 25)", wholeNumber)
    .option("--webhook <url>", "POST here when a run waits or ends")
    .addHelpText("after", EPILOGUE)
    .action(action(async (flags) => (await import("../actions/worker.ts")).worker(flags)));
  withAgentFlags(withUserLimitFlags(worker));
}

function capOf(text: string): number {
  return text === "none" ? Number.POSITIVE_INFINITY : wholeNumber(text);
}
