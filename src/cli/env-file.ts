import { statSync } from "node:fs";
import { variablesIn } from "../tools/env-file.ts";
import { readText } from "./read-input.ts";

/** Adds the working directory's `.env` to the environment. Variables that are set already win. */
export async function loadEnvFile(): Promise<void> {
  // A Python environment is often a folder of this name.
  if (statSync(".env", { throwIfNoEntry: false })?.isDirectory() !== false) return;
  for (const [name, value] of Object.entries(variablesIn(await readText(".env")))) process.env[name] ??= value;
}
