import { type Command, Option } from "commander";
import { collect, collectList, wholeNumber, withAgentFlags, withOutputFlags, withStoreFlags } from "../flags.ts";
import { action } from "./action.ts";

const RUN = "a run's id, or the start of it";
const FORMATS = ["openai", "anthropic", "ai-sdk"];

export function declare(program: Command): void {
  const why = program
    .command("why")
    .description("say where a run went wrong, where its time and tokens went, and what to change")
    .argument("[run]", RUN)
    .addOption(
      new Option("--model <name>", "add this model's opinion; the run is sent to it")
        .argParser(collect)
        .conflicts("all"),
    )
    .option("--base-url <url>", "with --model: its endpoint")
    .option("--all", "group recent runs by finding")
    .option("--limit <n>", "with --all: the newest so many runs (default: 1000)", wholeNumber)
    .option("--since <when>", "with --all: an age, such as 7d, or a date")
    .option("--user <id>", "with --all: only this user's")
    .option("--label <text>", "with --all: only runs with this label")
    .option("--json", "print JSON")
    .action(action(async (id, flags) => (await import("../actions/why-all.ts")).whyRunOrAll(id, flags)));
  withStoreFlags(why);

  const fork = program
    .command("fork")
    .description("take a run again from one step, with another model, other instructions or an edited observation")
    .argument("<run>", RUN)
    .requiredOption("--at <step>", "the step to take again; those before it are copied", wholeNumber)
    .addOption(new Option("--instructions-file <file>", "other instructions, from a file").conflicts("instructions"))
    .option("--observation <call=text>", "another result for a call, as in 2.1='{\"celsius\":5}'")
    .addOption(new Option("--observation-file <call=file>", "the same, from a file").conflicts("observation"))
    .action(action(async (id, flags) => (await import("../actions/fork.ts")).forkRun(id, flags)));
  withOutputFlags(withAgentFlags(fork));

  const replay = program
    .command("replay")
    .description("check today's agent against a recorded run, without calling a model or a tool")
    .argument("<run|file>", "a run's id, or a file from `glassloop export`")
    .option("--ignore <changes>", "accept changes to these: instructions, tools", collectList)
    .option("--strict", "fail on a change of wording too")
    .option("--update", "write today's instructions and tools into the file")
    .option("--json", "print JSON")
    .action(action(async (target, flags) => (await import("../actions/replay.ts")).replayRun(target, flags)));
  withAgentFlags(replay);

  const exporting = program
    .command("export")
    .description("write a run, or the whole database, as JSON Lines")
    .argument("[run]", RUN)
    .option("--all", "every thread and every memory")
    .addOption(new Option("--as-example", "the run as a worked example, in JSON").conflicts(["all", "withSecrets"]))
    .addOption(
      new Option("--as <format>", "the thread up to this run, as another API's messages")
        .choices([...FORMATS, "ai-sdk-ui"])
        .conflicts(["all", "withSecrets", "asExample"]),
    )
    .option("--with-secrets", "add the redacted values, in plain text; a waiting run may need them")
    .option("-o, --output <file>", "write here, not to standard output")
    .action(action(async (id, flags) => (await import("../actions/transfer.ts")).exportJournal(id, flags)));
  withStoreFlags(exporting);

  const importing = program
    .command("import")
    .description(
      "add an export, or another program's conversations, to the database; what it has already stays as it is",
    )
    .argument("<file>", 'from `glassloop export`, or "-" for standard input')
    .addOption(new Option("--from <format>", "the file holds conversations, as JSON or JSON Lines").choices(FORMATS))
    .option("--user <id>", "with --from: whose they are")
    .option("--json", "print JSON")
    .action(action(async (file, flags) => (await import("../actions/transfer.ts")).importFile(file, flags)));
  withStoreFlags(importing);
}
