import { existsSync } from "node:fs";
import { join } from "node:path";
import { messageOf, UsageError } from "../core/index.ts";
import { installPackages } from "../models/local/install.ts";
import { cacheFolder } from "../models/local/machine.ts";
import type { ParserPackage } from "../tools/documents/packages.ts";
import { notice } from "./terminal/output.ts";

/** Into the cache, beside the engine. */
export async function fetchParser({ name, version, reads }: ParserPackage): Promise<string> {
  const folder = join(cacheFolder(), `${name}-${version}`);
  if (existsSync(folder)) return folder;
  notice(`Fetching once, into ${cacheFolder()}: ${name} ${version} (from npm), to read ${reads} files.`);
  await installPackages(folder, { [name]: version }, { onNotice: notice, onProgress: () => {} }).catch((cause) => {
    throw new UsageError(`Reading ${reads} files needs another package. ${messageOf(cause)}`, "invalid", { cause });
  });
  return folder;
}
