import { lstat, readdir, readlink, realpath } from "node:fs/promises";
import { dirname, isAbsolute, join, relative, resolve, sep } from "node:path";

export const INSTRUCTIONS_FILE = "AGENTS.md";
export const AGENTS_FOLDER = ".agents";
export const SKILL_FILE = "SKILL.md";

/** From the repository's root down to this folder. Outside a repository, the folder alone. */
export async function projectFolders(folder: string): Promise<string[]> {
  const folders: string[] = [];
  for (let at = folder; folders[0] !== at; at = dirname(at)) {
    folders.unshift(at);
    if (await exists(join(at, ".git"))) return folders;
  }
  return [folder];
}

export async function skillFolders(folder: string): Promise<string[]> {
  const skills = join(folder, AGENTS_FOLDER, "skills");
  const names = await readdir(skills).catch(() => []);
  return names.sort().map((name) => join(skills, name));
}

/** Where the instructions and skills of these folders really are. AGENTS.md is often a link to a file of another name. */
export async function instructionPaths(folders: readonly string[]): Promise<string[]> {
  const paths: string[] = [];
  for (const folder of folders) {
    paths.push(...[INSTRUCTIONS_FILE, AGENTS_FOLDER, `${AGENTS_FOLDER}/skills`].map((name) => join(folder, name)));
    for (const skill of await skillFolders(folder)) paths.push(skill, join(skill, SKILL_FILE));
  }
  // A link to nothing would obey whatever is put there.
  const targetOf = async (path: string): Promise<string> => resolve(dirname(path), await readlink(path));
  return (
    await Promise.all(
      paths.map((path) =>
        realpath(path)
          .catch(() => targetOf(path))
          .catch(() => []),
      ),
    )
  ).flat();
}

export async function exists(path: string): Promise<boolean> {
  return (await lstat(path).catch(() => undefined)) !== undefined;
}

export function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}
