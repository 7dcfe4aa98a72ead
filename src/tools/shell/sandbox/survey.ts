import type { Dirent } from "node:fs";
import { lstat, readdir, readlink, realpath } from "node:fs/promises";
import { join } from "node:path";
import pLimit from "p-limit";
import type { Protection } from "../../builtin/files/protected-paths.ts";
import type { Workspace } from "../../builtin/files/workspace.ts";
import { AGENTS_FOLDER, INSTRUCTIONS_FILE, instructionPaths } from "../../project/places.ts";

/** What git, or we, would later run or obey outside the sandbox. A command can neither change these nor add one. */
export const RESERVED_NAMES = [".git", ".glassloop", AGENTS_FOLDER, INSTRUCTIONS_FILE];
/** Installed packages: too many files to look through, and their test keys and CA bundles are no secrets. */
export const PACKAGE_FOLDERS = ["node_modules", "site-packages"];

/** What under the root needs guarding. */
export interface Survey {
  readonly hidden: { path: string; isFolder: boolean }[];
  readonly readOnly: string[];
  readonly gitFolders: string[];
  /** What has a reserved name already. A link has its target. */
  readonly reserved: { path: string; target?: string }[];
}

/** By a file's path, its protection and the change time at which that was found. */
export type Verdicts = Map<string, { readonly at: string; readonly protection?: Protection }>;

const FILES_AT_ONCE = 32;

/** Hides what the file tools hide. They know some files by their first bytes, so only changed files are judged again. */
export async function survey(
  root: string,
  workspace: Workspace,
  verdicts: Verdicts,
  signal: AbortSignal,
): Promise<Survey> {
  const found: Survey = { hidden: [], readOnly: [], gitFolders: [], reserved: [] };
  const inTurn = pLimit(FILES_AT_ONCE);

  const protectionOf = (path: string): Promise<Protection | undefined> =>
    inTurn(async () => {
      signal.throwIfAborted();
      const info = await lstat(path, { bigint: true }).catch(() => undefined);
      if (!info) return undefined;
      const at = `${info.ino} ${info.ctimeNs}`;
      const known = verdicts.get(path);
      if (known?.at === at) return known.protection;
      const protection = workspace.protectionOf({ name: workspace.nameOf(path), real: path });
      verdicts.set(path, { at, protection });
      return protection;
    });

  const visit = async (folder: string, entry: Dirent): Promise<void> => {
    const [path, isFolder, name] = [join(folder, entry.name), entry.isDirectory(), entry.name.toLowerCase()];
    const isReserved = RESERVED_NAMES.some((each) => each.toLowerCase() === name);
    if (isReserved) found.reserved.push({ path, target: entry.isSymbolicLink() ? await readlink(path) : undefined });
    if (isReserved && name.includes("agents")) found.readOnly.push(...(await instructionPaths([folder])));
    if (name === ".git") {
      const real = await realpath(path).catch(() => undefined);
      if (real) found.gitFolders.push(real);
      return;
    }
    // A link's target is judged where it is.
    if (entry.isSymbolicLink()) return;
    // A socket leads to a process outside.
    const protection = entry.isSocket() ? "hidden" : await protectionOf(path);
    if (protection === "hidden") return void found.hidden.push({ path, isFolder });
    if (protection || isReserved) found.readOnly.push(path);
    if (isFolder && !PACKAGE_FOLDERS.includes(name)) await enter(path);
  };

  const enter = async (folder: string): Promise<void> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch((error: NodeJS.ErrnoException) => {
      if (error.code === "ENOENT") return;
      if (error.code !== "EACCES" || folder === root) throw error;
      // A folder that cannot be listed can still be entered, by a command that knows a name in it.
      found.hidden.push({ path: folder, isFolder: true });
    });
    const has = (name: string): boolean => entries?.some((entry) => entry.name === name) === true;
    // Git takes any such folder for a repository, whatever it is called.
    if (has("HEAD") && (has("refs") || has("commondir"))) {
      found.reserved.push({ path: join(folder, "HEAD") });
      return void found.gitFolders.push(folder);
    }
    await Promise.all((entries ?? []).map((entry) => visit(folder, entry)));
  };

  await enter(root);
  return found;
}
