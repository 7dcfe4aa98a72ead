import { type Command, Option } from "commander";
import { embedderOption, wholeNumber, withStoreFlags } from "../flags.ts";
import { action } from "./action.ts";

const work = (): Promise<typeof import("../actions/memory.ts")> => import("../actions/memory.ts");

export function declare(program: Command): void {
  const memory = program.command("memory").description("see and change a user's long-term memory");
  const command = (name: string, description: string): Command =>
    withStoreFlags(memory.command(name).description(description))
      .option("--user <id>", 'whose memory (default: "default")')
      .addOption(embedderOption())
      .option("--json", "print JSON");
  const kind = (description: string, ...more: string[]): Option =>
    new Option("--kind <kind>", description).choices(["preference", "fact", ...more]);

  command("list", "list memories, newest first")
    .addOption(kind("only this kind", "exchange", "document"))
    .option("--tainted", "only those that hold untrusted text, each in full")
    .option("--limit <n>", "how many (default: 50)", wholeNumber)
    .action(action(async (flags) => (await work()).list(flags)));
  command("search <words...>", "find memories, best first")
    .addOption(kind("only this kind", "exchange", "document"))
    .option("--limit <n>", "how many (default: 10)", wholeNumber)
    .action(action(async (words, flags) => (await work()).search(words.join(" "), flags)));
  command("add <text...>", "remember something")
    .addOption(kind("what it is (default: fact)"))
    .option("--topic <name>", "replace earlier memories on this topic")
    .action(action(async (words, flags) => (await work()).add(words.join(" "), flags)));
  command("forget <id...>", "delete memories").action(action(async (ids, flags) => (await work()).forget(ids, flags)));
  command("trust <id...>", "vouch for tainted memories that you have read").action(
    action(async (ids, flags) => (await work()).trust(ids, flags)),
  );
  command("import <file...>", "remember text and Markdown files")
    .option("--trusted", "you wrote these files, so recalling them taints nothing")
    .option("--encoding <name>", "such as gb18030 (default: utf-8)")
    .action(action(async (files, flags) => (await work()).importFiles(files, flags)));
  command("reindex", "embed every memory now, as after a change of embedder").action(
    action(async (flags) => (await work()).reindex(flags)),
  );
}
