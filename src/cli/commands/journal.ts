import { type Command, Option } from "commander";
import { collect, collectList, wholeNumber, withStoreFlags } from "../flags.ts";
import { action } from "./action.ts";

const STATUSES = ["running", "completed", "waiting", "stopped", "cancelled", "failed"];

export function declare(program: Command): void {
  const runs = program
    .command("runs")
    .description("list runs, newest first")
    .addOption(new Option("--status <status>", "only runs with this status").choices(STATUSES))
    .option("--thread <id>", "only this thread's")
    .option("--user <id>", "only this user's")
    .option("--label <text>", "only runs with this label")
    .option("--search <text>", "only runs whose task holds this")
    .option("--limit <n>", "how many", wholeNumber, 20)
    .option("--json", "print JSON")
    .action(action(async (flags) => (await import("../actions/runs.ts")).runs(flags)));
  withStoreFlags(runs);

  const show = program
    .command("show")
    .description("print a run's trace and answer")
    .argument("<run>", "a run's id, or the start of it")
    .option("--step <n>", "only this step, in full", wholeNumber)
    .option("--request", "with --step: print what was sent to the model, as JSON")
    .option(
      "--model <name>",
      "with --request: the run's model, if it is local or the run is of an earlier release",
      collect,
    )
    .option("--base-url <url>", "with --model: its endpoint, to which nothing is sent")
    .option("--save-attachments <folder>", "write the files that tools attached, and print their paths")
    .option("--full", "shorten nothing")
    .option("--json", "print the result as JSON")
    .option("--events", "print the journal, one JSON event a line")
    .action(action(async (id, flags) => (await import("../actions/show.ts")).show(id, flags)));
  withStoreFlags(show);

  const usage = program
    .command("usage")
    .description("sum runs, tokens and cost")
    .option("--by <keys>", "any of user, label, model and day, separated by commas (default: model)", collectList)
    .option("--from <date>", "the first day, such as 2026-01-01")
    .option("--to <date>", "the last day")
    .option("--time-zone <name>", "whose days they are (default: this machine's)")
    .option("--user <id>", "only this user's")
    .option("--label <text>", "only runs with this label")
    .option("--model <id>", "only this model's")
    .option("--json", "print JSON")
    .action(action(async (flags) => (await import("../actions/usage.ts")).usage(flags)));
  withStoreFlags(usage);

  const prune = program
    .command("prune")
    .description("delete the threads whose runs all ended before a given time")
    .requiredOption("--before <when>", "an age, such as 30d, 12h or 8w, or a date, such as 2026-01-31")
    .option("--dry-run", "say what would go, and delete nothing")
    .option("--json", "print JSON")
    .action(action(async (flags) => (await import("../actions/prune.ts")).pruneThreads(flags)));
  withStoreFlags(prune);
}
