import { existsSync, statSync } from "node:fs";
import { relative, resolve, sep } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";
import { divertConsole } from "./terminal/output.ts";

/** The command line's own code, which lies outside node_modules when the package is linked. */
export const OWN_CODE = new URL("..", import.meta.url).href;
const PLACE = /(?:^|[ (])((?:file:\/\/)?(?:\/|[A-Z]:[\\/])[^\n:?]+)(?:\?[^\n:]*)?:(\d+)/gm;

const imported = new Map<string, Promise<Agent<unknown>>>();

/** The file's default export. It runs once, however often it is asked for. */
export function importAgent(file: string): Promise<Agent<unknown>> {
  const agent = imported.get(file) ?? load(file);
  imported.set(file, agent);
  return agent;
}

export function forgetAgent(file: string): void {
  imported.delete(file);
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

/** The exports of a file of the user's own code, such as scorers. */
export async function importModule(file: string): Promise<Record<string, unknown>> {
  const path = resolve(file);
  if (!statSync(path, { throwIfNoEntry: false })?.isFile())
    throw new UsageError(`There is no file ${file}.`, "not_found");
  protectPath(path, "read-only");
  divertConsole();
  try {
    if (/\.m?js$/.test(path)) return await import(pathToFileURL(path).href);
    return await (await import("jiti")).createJiti(path).import(path);
  } catch (cause) {
    throw new UsageError(`Cannot load ${file}: ${explain(cause, path)}`, "invalid", { cause });
  }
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
  const [place] = placesIn(error);
  const where = place && `${place.path === path ? "" : `${relative(".", place.path)}, `}line ${place.line}`;
  return `${first.trim()} (${where ?? "GLASSLOOP_DEBUG=1 shows the stack"})`;
}

export function isProjectFile(path: string): boolean {
  return !path.includes(`${sep}node_modules${sep}`) && !path.startsWith(fileURLToPath(OWN_CODE));
}

/** The lines of the project's own files that an error or its cause names, innermost first. */
export function placesIn(error: unknown): { path: string; line: string }[] {
  const { stack, cause } = (error ?? {}) as Partial<Error>;
  if (cause !== undefined) return placesIn(cause);
  const named = `${messageOf(error)}\n${stack}`.matchAll(PLACE);
  return Array.from(named, ([, place = "", line = ""]) => ({
    path: place.startsWith("file:") ? fileURLToPath(place) : place,
    line,
  })).filter(({ path }) => isProjectFile(path) && existsSync(path));
}
