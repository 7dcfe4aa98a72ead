import { statSync } from "node:fs";
import { parseEnv } from "node:util";
import { readText } from "./read-input.ts";

/** Adds the working directory's `.env` to the environment. Variables that are set already win. */
export async function loadEnvFile(): Promise<void> {
  // A Python environment is often a folder of this name.
  if (statSync(".env", { throwIfNoEntry: false })?.isDirectory() !== false) return;
  for (const [name, value] of Object.entries(variablesIn(await readText(".env")))) process.env[name] ??= value;
}

/** Node 20's parser joins a line without "=", even one of spaces, to the next name, which would lose that variable. */
export function variablesIn(text: string): Record<string, string | undefined> {
  const named = Object.entries(parseEnv(text)).flatMap(([joined, value]) => {
    const name = /^\s*(?:export\s+)?([\w.-]+)$/.exec(joined.trim().split("\n").at(-1) ?? "")?.[1];
    return name ? [[name, value]] : [];
  });
  return Object.fromEntries(named);
}
