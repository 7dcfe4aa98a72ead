import type { Command } from "commander";
import { collect, collectList, withAgentFlags, withOutputFlags, withStartFlags, withStoreFlags } from "../flags.ts";
import { action } from "./action.ts";

export function declare(program: Command): void {
  const run = program
    .command("run")
    .description("run a task and print its answer")
    .argument("[task...]", "what to do; without it, standard input is read")
    .option("--input <task>", "the task, as a flag")
    .option(
      "--attach <file>",
      "add a text, PDF, Word, Excel or image file as untrusted input; - is standard input",
      collect,
    )
    .option("--image <file|url>", "add an image as untrusted input", collect)
    .option("--encoding <name>", "of attached text and standard input (default: utf-8)")
    .action(action(async (words, flags) => (await import("../actions/run.ts")).run(words, flags)));
  withOutputFlags(withAgentFlags(withStartFlags(run)));

  const resume = program
    .command("resume")
    .description("carry on a run that waits, stopped, failed or was killed")
    .argument("[run]", "a run's id, or the start of it")
    .option("--due", "in place of a run: all of this agent's whose sleep is over or whose request has lapsed")
    .option("--approve <id|all>", "let a call run", collectList)
    .option("--deny <id|all>", "refuse a call", collectList)
    .option("--reason <text>", "why, for the model; with --deny")
    .option("--edit <json>", "the arguments to run it with; with one --approve")
    .option("--remember <tool|host>", "allow the tool or the host for the rest of the thread; with --approve")
    .option("--answer <text>", "answer a question; ID=TEXT when there are several", collect)
    .option("--input <json>", "give the input that a tool waits for; ID=JSON when there are several", collect)
    .option("--input-file <file>", "the same from a file, or ID=FILE; - is standard input", collect)
    .option("--happened <id>", "a call whose outcome is unknown, or whose code changed, did take effect", collectList)
    .option("--retry <id>", "such a call is to run again", collectList)
    .option("--hand-over", "give this agent a run that is another's")
    .option("--thread <id>", "refuse a run that is not in this conversation")
    .action(action(async (id, flags) => (await import("../actions/resume.ts")).resume(id, flags)));
  withOutputFlags(withAgentFlags(resume));

  const steer = program
    .command("steer")
    .description("add your words to a run, whichever process drives it; if it has ended, they start the next")
    .argument("<run>", "a run's id, or the start of it")
    .argument("<words...>", "what to say; - is standard input")
    .action(action(async (id, words, flags) => (await import("../actions/steer.ts")).steer(id, words, flags)));
  withOutputFlags(withAgentFlags(steer));

  const cancel = program
    .command("cancel")
    .description("end a run for good, whichever process drives it")
    .argument("<run>", "a run's id, or the start of it")
    .option("--json", "print JSON")
    .action(action(async (id, flags) => (await import("../actions/cancel.ts")).cancel(id, flags)));
  withStoreFlags(cancel);

  const chat = program
    .command("chat")
    .description("have a conversation; typing steers a turn, and Ctrl-C cancels it")
    .action(action(async (flags) => (await import("../actions/chat.ts")).chat(flags)));
  withOutputFlags(withAgentFlags(withStartFlags(chat)));
}
