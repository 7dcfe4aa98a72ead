import { type Command, InvalidArgumentError, Option } from "commander";
import type { Limits, ProtocolName } from "../core/index.ts";

export interface StoreFlags {
  readonly agent?: string;
  readonly db?: string;
}

export interface LimitFlags {
  readonly maxSteps?: number;
  readonly maxCalls?: number;
  readonly maxChildCalls?: number;
  readonly maxTokens?: number;
  readonly maxCost?: number;
  readonly maxSeconds?: number;
}

export interface AgentFlags extends StoreFlags, LimitFlags {
  readonly model?: readonly string[];
  readonly baseUrl?: string;
  readonly protocol?: ProtocolName | "auto";
  readonly thinking?: "on" | "off";
  readonly temperature?: number;
  readonly contextWindow?: number;
  readonly window?: number;
  readonly prices?: string;
  readonly timeZone?: string;
  readonly outputSchema?: string;
  readonly instructions?: string;
  readonly root?: string;
  readonly project?: boolean;
  readonly code?: boolean;
  readonly shell?: boolean;
  readonly shellAllow?: readonly string[];
  readonly shellNetwork?: boolean;
  readonly shellRead?: readonly string[];
  readonly sandbox?: boolean;
  readonly allowHost?: readonly string[];
  readonly mcp?: string;
  readonly openapi?: readonly string[];
  readonly user?: string;
  readonly embedder?: string;
  readonly exchanges?: boolean;
}

export interface OutputFlags {
  readonly json?: boolean;
  readonly quiet?: boolean;
  readonly full?: boolean;
  readonly ask?: boolean;
}

export interface StartFlags {
  readonly thread?: string;
  readonly continue?: boolean;
  readonly tools?: readonly string[];
  readonly readOnly?: boolean;
  readonly dryRun?: boolean;
  readonly handOver?: boolean;
  readonly autoApprove?: readonly string[];
  readonly label?: readonly string[];
}

export const LIMIT_FLAGS = {
  steps: "--max-steps",
  callsPerStep: "--max-calls",
  childCalls: "--max-child-calls",
  tokens: "--max-tokens",
  cost: "--max-cost",
  costUsd: "--max-cost",
  seconds: "--max-seconds",
} as const satisfies Record<keyof Limits, string>;

function storeOptions(): Option[] {
  return [
    option("--agent <file>", "a .ts, .mjs or .js module whose default export is an Agent"),
    option(
      "--db <file|url>",
      "a SQLite file or postgres://… (default: the agent file's store, $GLASSLOOP_DB, or .glassloop/glassloop.db)",
    ),
  ];
}

/** What makes the agent, and so must be given again to resume its run. */
export function agentOptions(): Option[] {
  return [
    ...storeOptions(),
    option(
      "--model <name>",
      "provider/name, local/NAME or a .gguf file; repeat it to list fallbacks (default: the thread's, $GLASSLOOP_MODEL, or a local model)",
      collect,
    ),
    option("--base-url <url>", "an OpenAI-compatible endpoint, such as http://localhost:8080/v1"),
    option("--protocol <name>", "how tools are called; react is plain text, for a model without tool calling").choices([
      "auto",
      "native",
      "react",
    ]),
    option("--thinking <switch>", "whether the model thinks before it replies").choices(["on", "off"]),
    option(
      "--temperature <n>",
      "the sampling temperature",
      numberWhere("0 or more", (value) => value >= 0),
    ),
    option("--context-window <tokens>", "the size of the model's window", wholeNumber),
    option("--window <tokens>", "the most that one request may hold (default: follows the model)", wholeNumber),
    option(
      "--time-zone <name>",
      "whose date and time the model is told, such as Asia/Shanghai (default: this machine's)",
    ),
    option("--prices <file>", "JSON with the prices of models, by their ids (default: $GLASSLOOP_PRICES)"),
    option("--output-schema <file>", "a JSON Schema that the answer must fit"),
    option("--instructions <text|file>", "in place of the agent's own"),
    option("--root <folder>", "the folder that the built-in file tools cannot leave (default: this one)"),
    option("--no-project", "do not read AGENTS.md and skills"),
    option("--code", "offer run_code on an embedded model or a server too"),
    option("--no-code", "do not offer run_code"),
    option("--shell", "let the built-in agent run commands, in a sandbox where the system has one"),
    option(
      "--shell-allow <command>",
      'run it without asking: "git status", "npm test *", or "sandboxed" for any that is',
      collect,
    ),
    option("--shell-network", "let sandboxed commands use the network"),
    option("--shell-read <path>", "let sandboxed commands read this too", collect),
    option("--sandbox", "refuse to run commands without a sandbox"),
    option("--no-sandbox", "run commands with all your own rights"),
    option("--allow-host <host>", "fetch from this host without asking; *.example.com covers subdomains", collectList),
    option("--mcp <file>", "add the tools of the MCP servers in this file"),
    option(
      "--openapi <[name=]file>",
      "add a tool for each operation of this API; its key is $OPENAPI_KEY or $OPENAPI_NAME_KEY",
      collect,
    ),
    option("--user <id>", "turn on long-term memory, as this user"),
    embedderOption(),
    option("--no-exchanges", "keep tasks and answers out of long-term memory"),
  ];
}

export function embedderOption(): Option {
  return option("--embedder <name>", 'for memory: local/NAME, provider/name or "none" (default: $GLASSLOOP_EMBEDDER)');
}

/** For a command that only reads or tends a journal. `--agent` is there for an agent file with a store of its own. */
export function withStoreFlags(command: Command): Command {
  return withOptions(command, "Database (--agent is for a file with a store of its own):", storeOptions());
}

export function withAgentFlags(command: Command): Command {
  withOptions(command, "Agent (flags override the agent file):", agentOptions());
  return withOptions(command, "Limits of a run:", [
    option("--max-steps <n>", "steps (default: 20)", wholeNumber),
    option("--max-calls <n>", "calls in one step (default: 32)", wholeNumber),
    option("--max-child-calls <n>", "calls that tools make in one step (default: 1000)", wholeNumber),
    option("--max-tokens <n>", "tokens, in and out", wholeNumber),
    option("--max-cost <amount>", "cost, in the currency of the model's price", aboveZero),
    option("--max-seconds <n>", "time spent working, not waiting for a person", aboveZero),
  ]);
}

/** For a command that calls `driveRun`. */
export function withOutputFlags(command: Command): Command {
  return withOptions(command, "Output:", [
    option("--json", "print the whole result as JSON, in place of the answer"),
    option("-q, --quiet", "print no trace"),
    option("--full", "shorten nothing in the trace"),
    option("--no-ask", "on a terminal too, exit with status 3 when a person is needed"),
  ]);
}

export function withStartFlags(command: Command): Command {
  withOptions(command, "This run:", [
    option("--thread <id>", "carry on this conversation, or start it"),
    option("--continue", "carry on this folder's last conversation").conflicts("thread"),
    option("--hand-over", "with --thread: give this agent a conversation that is another's"),
  ]);
  return withPolicyFlags(command, "This run:");
}

export function withPolicyFlags(command: Command, heading: string): Command {
  return withOptions(command, heading, [
    option("--tools <names>", "offer only these tools, separated by commas", collectList),
    option("--read-only", "offer no tool that writes"),
    option("--dry-run", "show previews in place of writes"),
    option(
      "--auto-approve <tool[:glob]>",
      "approve this tool's calls; with a glob, only for paths that match",
      collect,
    ),
    option("--label <text>", "to find the run by, and to sum its usage by, such as team=sales", collect),
  ]);
}

export function withUserLimitFlags(command: Command): Command {
  return withOptions(command, "Limits of each user:", [
    option("--user-runs <n>", "runs at once; more wait their turn", wholeNumber),
    option("--user-tokens <n>", "tokens in a period", wholeNumber),
    option("--user-cost <amount>", "cost in a period", aboveZero),
    option("--user-period <period>", "a calendar day or month in UTC (default: day)").choices(["day", "month"]),
  ]);
}

/** `earlier` are those of a run that is carried on. If it was held to dollars, --max-cost moves that limit. */
export function limitsOf(flags: LimitFlags, earlier?: Partial<Limits>): Partial<Limits> {
  const costUsd = earlier?.costUsd === undefined ? undefined : flags.maxCost;
  const { maxSteps: steps, maxCalls: callsPerStep, maxTokens: tokens, maxCost: cost, maxSeconds: seconds } = flags;
  return withoutUnset({ steps, callsPerStep, childCalls: flags.maxChildCalls, tokens, cost, costUsd, seconds });
}

/** So that the result can be spread over other settings. */
export function withoutUnset<Value extends object>(value: Value): Partial<Value> {
  return Object.fromEntries(Object.entries(value).filter(([, each]) => each !== undefined)) as Partial<Value>;
}

export function wholeNumber(text: string): number {
  return numberWhere("a whole number above 0", (value) => Number.isSafeInteger(value) && value > 0)(text);
}

export function aboveZero(text: string): number {
  return numberWhere("a number above 0", (value) => value > 0)(text);
}

export function collect(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, value];
}

export function collectList(value: string, earlier: readonly string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,，]+/).filter(Boolean)];
}

function numberWhere(wanted: string, fits: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === "" ? Number.NaN : Number(text);
    if (Number.isFinite(value) && fits(value)) return value;
    throw new InvalidArgumentError(`It must be ${wanted}.`);
  };
}

function option<Value>(flags: string, description: string, parse?: (text: string, earlier: Value) => Value): Option {
  const made = new Option(flags, description);
  return parse ? made.argParser(parse) : made;
}

function withOptions(command: Command, heading: string, options: readonly Option[]): Command {
  for (const each of options) command.addOption(each.helpGroup(heading));
  return command;
}
