import { AsyncLocalStorage } from "node:async_hooks";
import { resolve } from "node:path";

// On a global, because the command line and an agent file may each load a copy of this package.
const SCOPE: unique symbol = Symbol.for("glassloop.fileRoot");
const shared = globalThis as { [SCOPE]?: AsyncLocalStorage<string> };

/** Every file tool that is called within `work` uses `root` in place of its own, whoever made the tool. */
export function withFileRoot<Result>(root: string, work: () => Result): Result {
  shared[SCOPE] ??= new AsyncLocalStorage();
  return shared[SCOPE].run(resolve(root), work);
}

export function scopedRoot(): string | undefined {
  return shared[SCOPE]?.getStore();
}
