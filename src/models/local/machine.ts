import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";

/** Where the engine, the weights and evaluated prefixes are kept. All of it can be fetched or computed again. */
export function cacheFolder(): string {
  const { GLASSLOOP_CACHE, LOCALAPPDATA, XDG_CACHE_HOME } = process.env;
  if (GLASSLOOP_CACHE) return resolve(GLASSLOOP_CACHE);
  if (process.platform === "darwin") return join(homedir(), "Library", "Caches", "glassloop");
  if (process.platform === "win32") return join(LOCALAPPDATA || join(homedir(), "AppData", "Local"), "glassloop");
  return join(XDG_CACHE_HOME || join(homedir(), ".cache"), "glassloop");
}

/** Apple silicon, or the driver of a graphics card. It must be known before the engine is, to choose the engine. */
export function hasGpu(): boolean {
  if (process.platform === "darwin") return process.arch === "arm64";
  if (process.arch !== "x64") return false;
  if (process.platform === "win32") return existsSync(join(process.env.SystemRoot ?? "", "System32", "nvcuda.dll"));
  return existsSync("/proc/driver/nvidia/version");
}
