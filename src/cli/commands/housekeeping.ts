import type { Command } from "commander";
import { withAgentFlags } from "../flags.ts";
import { action } from "./action.ts";

export function declare(program: Command): void {
  program
    .command("init")
    .description("write a small project: an agent, a tool and a test")
    .argument("[folder]", "where to write it", ".")
    .action(action(async (folder) => (await import("../actions/init.ts")).init(folder)));

  program
    .command("pull")
    .description("fetch a local model or embedder, and the engine that runs it")
    .argument("[name]", `a name from --list, or "local" for this machine's default model`, "local")
    .option("--list", "list the names, and fetch nothing")
    .action(action(async (name, flags) => (await import("../actions/pull.ts")).pull(name, flags)));

  program
    .command("models")
    .description("list the models that a provider offers, as --model takes them")
    .argument("[provider]", "such as deepseek, ollama or local (default: each whose key is set, and local)")
    .option("--base-url <url>", "ask this OpenAI-compatible endpoint")
    .option("--json", "print JSON")
    .action(action(async (provider, flags) => (await import("../actions/models.ts")).models(provider, flags)));

  const doctor = program
    .command("doctor")
    .description("check versions, proxy, keys, the database and whether the model answers")
    .option("--json", "print JSON")
    .action(action(async (flags) => (await import("../actions/doctor.ts")).doctor(flags)));
  withAgentFlags(doctor);
}
