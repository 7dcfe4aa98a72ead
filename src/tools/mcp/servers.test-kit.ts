import { spawnSync } from "node:child_process";
import { join } from "node:path";
import type { McpServerConfig } from "./config.ts";

const PACKAGES = join(import.meta.dirname, "../../../node_modules/@modelcontextprotocol");

export function official(name: "filesystem" | "everything", ...args: string[]): McpServerConfig {
  return { command: process.execPath, args: [join(PACKAGES, `server-${name}/dist/index.js`), ...args] };
}

export function withHabits(...habits: string[]): McpServerConfig {
  return { command: process.execPath, args: [join(import.meta.dirname, "fixtures/server.mjs"), ...habits] };
}

/** A zombie counts as gone: in a container nobody may be there to collect it. */
export function isRunning(pid: number): boolean {
  return /^\s*[^Z\s]/.test(spawnSync("ps", ["-o", "stat=", "-p", String(pid)], { encoding: "utf8" }).stdout);
}
