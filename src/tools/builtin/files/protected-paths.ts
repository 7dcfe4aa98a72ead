import { resolve } from "node:path";

export type Protection = "hidden" | "read-only";

// On a global, because the command line and an agent file may each load a copy of this package.
const REGISTRY: unique symbol = Symbol.for("glassloop.protectedPaths");

export function protectedPaths(): Map<string, Protection> {
  const shared = globalThis as { [REGISTRY]?: Map<string, Protection> };
  shared[REGISTRY] ??= new Map();
  return shared[REGISTRY];
}

/** Guards a file or folder, which need not exist yet, from every file tool in this process. */
export function protectPath(path: string, protection: Protection): void {
  const absolute = resolve(path);
  if (protectedPaths().get(absolute) !== "hidden") protectedPaths().set(absolute, protection);
}
