import { readdir, readFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";

export interface GitSettings {
  /** Hooks and further settings that it keeps outside its own folder, whether or not they exist. */
  readonly elsewhere: readonly string[];
  /** Its settings without the logins, if they hold any. */
  readonly withoutLogins?: string;
}

const LOGIN_LINE = /^[ \t]*(extraheader|helper|[\w-]*(token|pass|password|secret))[ \t]*=.*$/gim;
const LOGIN_IN_ADDRESS = /(https?:\/\/)[^/\s]*@/gi;

export async function gitSettingsOf(gitFolder: string): Promise<GitSettings> {
  const text = await readFile(join(gitFolder, "config"), "utf8").catch(() => "");
  const valuesOf = (key: string): string[] =>
    Array.from(text.matchAll(new RegExp(`^[ \\t]*${key}[ \\t]*=[ \\t]*"?([^"\\r\\n]+)`, "gim")), ([, value = ""]) =>
      value.trim(),
    );
  // Husky's hooks, in .husky/_, run the scripts in the folder above.
  const hooks = valuesOf("hooksPath").map((path) => resolve(dirname(gitFolder), path.replace(/\/_\/?$/, "")));
  const clean = text.replace(LOGIN_LINE, "").replace(LOGIN_IN_ADDRESS, "$1");
  return {
    elsewhere: [...hooks, ...valuesOf("path").map((path) => resolve(gitFolder, path))],
    withoutLogins: clean === text ? undefined : clean,
  };
}

/** A git folder and those of its submodules, which it holds. Each has settings of its own. */
export async function withSubmodules(gitFolder: string): Promise<string[]> {
  const under = async (folder: string): Promise<string[]> => {
    const entries = await readdir(folder, { withFileTypes: true }).catch(() => []);
    if (entries.some(({ name }) => name === "HEAD")) return withSubmodules(folder);
    const folders = entries.filter((entry) => entry.isDirectory());
    return (await Promise.all(folders.map(({ name }) => under(join(folder, name))))).flat();
  };
  return [gitFolder, ...(await under(join(gitFolder, "modules")))];
}
