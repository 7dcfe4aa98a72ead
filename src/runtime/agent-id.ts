import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, posix, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";

export const UNNAMED = "agent";

/** Where a constructor was called. Capturing it is cheap, and `idOf` does the rest when a run needs it. */
export interface Origin {
  readonly stack?: unknown;
}

export function originOf(constructed: abstract new (...args: never[]) => unknown): Origin {
  const origin = {};
  const { stackTraceLimit } = Error;
  Error.stackTraceLimit = 1;
  Error.captureStackTrace(origin, constructed);
  Error.stackTraceLimit = stackTraceLimit;
  return origin;
}

const ids = new Map<string, string>();

/** An unnamed agent is known by its module's place in its package, which a deploy to another folder keeps. */
export function idOf(origin: Origin): string {
  const { file } = frameOf(origin);
  const id = ids.get(file) ?? `${UNNAMED}@${placeInPackage(file)}`;
  ids.set(file, id);
  return id;
}

const sites = new WeakMap<Origin, string | undefined>();

/** Where in its module an agent is made, as "size:line:column". The module's size stands for its version. */
export function siteOf(origin: Origin): string | undefined {
  if (!sites.has(origin)) {
    const { file, position } = frameOf(origin);
    sites.set(origin, existsSync(file) ? `${statSync(file).size}:${position}` : undefined);
  }
  return sites.get(origin);
}

/** Two places in one version of a module make two agents, as in a bundle. Between versions, a place says nothing. */
export function areTwoSites(left: string | undefined, right: string | undefined): boolean {
  return !!left && !!right && left !== right && left.split(":")[0] === right.split(":")[0];
}

function frameOf({ stack }: Origin): { readonly file: string; readonly position: string } {
  const [, place = "", position = ""] = /at (?:async )?(?:.*? \()?(.+):(\d+:\d+)\)?$/.exec(String(stack)) ?? [];
  return { file: place.startsWith("file:") ? fileURLToPath(place) : place, position };
}

function placeInPackage(file: string): string {
  for (let folder = dirname(file); folder !== dirname(folder); folder = dirname(folder)) {
    const manifest = join(folder, "package.json");
    if (existsSync(manifest)) return posix.join(nameIn(manifest), ...relative(folder, file).split(sep));
  }
  return file;
}

function nameIn(manifest: string): string {
  try {
    return String(JSON.parse(readFileSync(manifest, "utf8").trim()).name ?? "");
  } catch {
    return "";
  }
}
