import { existsSync, readFileSync } from "node:fs";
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
export function idOf({ stack }: Origin): string {
  const [, place = ""] = /at (?:async )?(?:.*? \()?(.+):\d+:\d+\)?$/.exec(String(stack)) ?? [];
  const file = place.startsWith("file:") ? fileURLToPath(place) : place;
  const id = ids.get(file) ?? `${UNNAMED}@${placeInPackage(file)}`;
  ids.set(file, id);
  return id;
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
