import { readFile, stat } from "node:fs/promises";
import { decodeFile } from "../../core/decode.ts";
import { ToolError } from "../../core/index.ts";

const LARGEST_BYTES = 2 ** 20;

export async function textAt(path: string, name: string): Promise<string> {
  const info = await stat(path).catch(() => undefined);
  if (!info?.isFile()) throw new ToolError(`${name} is not a file.`);
  if (info.size > LARGEST_BYTES) throw new ToolError(`${name} is larger than 1 MB.`);
  return decodeFile(name, await readFile(path));
}
