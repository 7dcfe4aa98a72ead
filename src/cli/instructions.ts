import { existsSync } from "node:fs";
import { UsageError } from "../core/index.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";
import { readText } from "./read-input.ts";

/** So that a mistyped name is an error, and does not become the instructions. */
const LOOKS_LIKE_A_FILE = /^[^\s，。]+\.(md|txt)$|^\.{0,2}\/\S+$/i;

/** `--instructions TEXT|FILE`. */
export async function readInstructions(given: string | undefined): Promise<string | undefined> {
  if (given === undefined) return undefined;
  if (!existsSync(given) && !LOOKS_LIKE_A_FILE.test(given)) return given;
  const text = (await readText(given)).trim();
  if (text === "") throw new UsageError(`${given} is empty.`);
  protectPath(given, "read-only");
  return text;
}
