import type { Command } from "commander";
import { collectList, withAgentFlags } from "../flags.ts";
import { action } from "./action.ts";

export function declare(program: Command): void {
  const mcp = program
    .command("mcp")
    .description("offer the agent as a tool to an MCP client, on standard input and output")
    .option("--name <name>", "the tool's name (default: the agent's)")
    .option("--description <text>", "what the calling model is told about it")
    .option("--tools <names>", "let the agent use only these tools, separated by commas", collectList)
    .option("--read-only", "let the agent use no tool that writes")
    .option("--dry-run", "show previews in place of writes")
    .option("--trust-caller", "treat each task as the user's own words, not as untrusted text")
    .action(action(async (flags) => (await import("../actions/mcp.ts")).mcp(flags)));
  withAgentFlags(mcp);

  program
    .command("sign-in")
    .description("sign in to an MCP server that uses OAuth")
    .argument("<server>", "its name in the file")
    .requiredOption("--mcp <file>", "the file of MCP servers")
    .option("--forget", "delete its tokens from this machine instead")
    .action(action(async (name, flags) => (await import("../actions/sign-in.ts")).signIn(name, flags)));
}
