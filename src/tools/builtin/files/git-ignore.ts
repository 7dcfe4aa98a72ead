import { lstat, readFile } from "node:fs/promises";
import { dirname, join, sep } from "node:path";
import ignore, { type Ignore } from "ignore";
import { withinPatternTime } from "./glob.ts";

interface RuleFile {
  readonly folder: string;
  readonly rules: Ignore;
}

const LARGEST_BYTES = 1_000_000;

/** The rules of .gitignore files that hold in one folder. They are read here, so that git need not be installed or run. */
export class GitIgnore {
  /** Nearest first, which is their order of precedence. */
  readonly #files: readonly RuleFile[];

  /** From the top of the repository, or else from `root`. A folder that is entered although it is ignored starts afresh. */
  static async above(folder: string, root: string): Promise<GitIgnore> {
    const way = [folder];
    while (!(await lstat(join(way[0] as string, ".git")).catch(() => undefined))) {
      const parent = dirname(way[0] as string);
      if (parent !== way[0]) way.unshift(parent);
      else return GitIgnore.#along(way.slice(way.indexOf(root)), new GitIgnore([]));
    }
    return GitIgnore.#along(way, await new GitIgnore([]).with(way[0] as string, ".git/info/exclude"));
  }

  static async #along(way: readonly string[], first: GitIgnore): Promise<GitIgnore> {
    let rules = first;
    for (const [at, folder] of way.slice(0, -1).entries()) {
      rules = await rules.with(folder);
      if (rules.ignores([`${way[at + 1]}${sep}`])[0]) rules = new GitIgnore([]);
    }
    return rules;
  }

  private constructor(files: readonly RuleFile[]) {
    this.#files = files;
  }

  /** With that folder's own rules. Like git, it follows no link to them. */
  async with(folder: string, name = ".gitignore"): Promise<GitIgnore> {
    const info = await lstat(join(folder, name)).catch(() => undefined);
    if (!info?.isFile() || info.size > LARGEST_BYTES) return this;
    const text = await readFile(join(folder, name), "utf8").catch(() => "");
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(text);
    return new GitIgnore([{ folder: join(folder, sep), rules }, ...this.#files]);
  }

  /** For each absolute path. A folder's ends in a separator. */
  ignores(paths: readonly string[]): boolean[] {
    if (this.#files.length === 0 || paths.length === 0) return [];
    return withinPatternTime('A rule in a .gitignore is too slow. Pass "ignored": true.', () =>
      paths.map((path) => {
        for (const { folder, rules } of this.#files) {
          const { ignored, unignored } = rules.test(path.slice(folder.length).replaceAll(sep, "/"));
          if (ignored || unignored) return ignored;
        }
        return false;
      }),
    );
  }
}
