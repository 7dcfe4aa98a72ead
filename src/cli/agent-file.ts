import { statSync } from "node:fs";
import { resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";
import { divertConsole } from "./terminal/output.ts";

const imported = new Map<string, Promise<Agent<unknown>>>();

/** The file's default export. It runs once, however often it is asked for. */
export function importAgent(file: string): Promise<Agent<unknown>> {
  const agent = imported.get(file) ?? load(file);
  imported.set(file, agent);
  return agent;
}

async function load(file: string): Promise<Agent<unknown>> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile()) {
    throw new UsageError(`There is no agent file at ${file}. \`glassloop init\` writes one.`, "not_found");
  }
  if (!/\.[cm]?[jt]s$/.test(path)) throw new UsageError(`The agent file ${file} must be a .ts, .mjs or .js module.`);
  protectPath(path, "read-only");
  divertConsole();
  const exported = await defaultExport(path).catch((cause: unknown) => {
    throw new UsageError(`Cannot load ${file}: ${explain(cause, path)}`, "invalid", { cause });
  });
  if (isAgent(exported)) return exported;
  throw new UsageError(`The default export of ${file} is not an Agent. End it with: export default new Agent({ … });`);
}

async function defaultExport(path: string): Promise<unknown> {
  if (/\.m?js$/.test(path)) return (await import(pathToFileURL(path).href)).default;
  const { createJiti } = await import("jiti");
  return createJiti(path).import(path, { default: true });
}

/** Checks the shape and not the class, because the file may have imported another copy of this package. */
function isAgent(value: unknown): value is Agent<unknown> {
  const agent = value as Partial<Agent> | undefined;
  return typeof agent?.with === "function" && typeof agent.resume === "function" && typeof agent.options === "object";
}

function explain(error: unknown, path: string): string {
  const message = messageOf(error);
  const missing = /^Cannot find (?:package|module) '((?:@[\w.-]+\/)?\w[\w.-]*)['/]/.exec(message)?.[1];
  if (missing) return `it imports ${missing}, which is not installed in its project.`;
  const [first = ""] = message.trim().split("\n", 1);
  const line = /^:(\d+)/.exec(`${message}\n${(error as Error | undefined)?.stack}`.split(path)[1] ?? "")?.[1];
  return `${first.trim()} (${line ? `line ${line}` : "GLASSLOOP_DEBUG=1 shows the stack"})`;
}
