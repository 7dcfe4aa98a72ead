import { execFile } from "node:child_process";
import { readFile, realpath, stat } from "node:fs/promises";
import { dirname, join, relative, resolve } from "node:path";
import { promisify } from "node:util";
import { exists } from "../../project/places.ts";
import type { Confined } from "./types.ts";

interface Index {
  readonly path: string;
  /** The index file's version, and the paths that are marked. */
  readonly madeFor: string;
  /** Unset if git tracks none of them. */
  readonly bytes?: Buffer;
}

/** Prints a copy of the index $2, of the tree $1, in which the other arguments are marked. */
const MARK = `
cd "$1" && cp -p "$2" /tmp/index && shift 2 || exit
export GIT_INDEX_FILE=/tmp/index
git --literal-pathspecs ls-files -z --stage -- "$@" | sed -zn 's/^[^\\t]* 0\\t//p' >/tmp/tracked
[ -s /tmp/tracked ] || exit 0
git -c core.splitIndex=false update-index --no-split-index --skip-worktree -z --stdin </tmp/tracked && cat /tmp/index`;
const MARK_MS = 20_000;

/**
 * A hidden file looks empty, so git would call a tracked one changed, and print all its lines as removed. These are
 * indexes that tell git not to look at such files.
 */
export class GitIndexes {
  #known = new Map<string, Index>();

  /** Git does the marking inside the sandbox, since a repository's settings can name programs to run. */
  async skipping(hidden: readonly string[], inside: Confined, signal: AbortSignal): Promise<Index[]> {
    const byTree = new Map<string, string[]>();
    for (const path of hidden.toSorted()) {
      const tree = await treeAround(path);
      if (tree) byTree.set(tree, [...(byTree.get(tree) ?? []), relative(tree, path)]);
    }
    const indexes = new Map<string, Index>();
    for (const [tree, names] of byTree) {
      // Where git is missing or cannot read the repository, a command's own git fails too, and says why.
      const index = await this.#marked(tree, names, inside, signal).catch(() => undefined);
      if (index) indexes.set(tree, index);
    }
    this.#known = indexes;
    return [...indexes.values()];
  }

  async #marked(tree: string, names: string[], { prefix, env }: Confined, signal: AbortSignal): Promise<Index> {
    const path = await indexOf(tree);
    const { ino, ctimeNs } = await stat(path, { bigint: true });
    const madeFor = [ino, ctimeNs, ...names].join("\0");
    const known = this.#known.get(tree);
    if (known?.madeFor === madeFor) return known;
    const [program = "", ...args] = [...prefix, "/bin/sh", "-c", MARK, "mark", tree, path, ...names];
    const limits = { signal, timeout: MARK_MS, maxBuffer: Infinity };
    const { stdout } = await promisify(execFile)(program, args, { env, encoding: "buffer", ...limits });
    return { path, madeFor, bytes: stdout.length > 0 ? stdout : undefined };
  }
}

async function treeAround(path: string): Promise<string | undefined> {
  const folder = dirname(path);
  if (folder === path) return undefined;
  return (await exists(join(folder, ".git"))) ? folder : treeAround(folder);
}

/** In a submodule or a linked worktree, .git is a file that names the folder. */
async function indexOf(tree: string): Promise<string> {
  const link = await readFile(join(tree, ".git"), "utf8").catch(() => "");
  return realpath(resolve(tree, /^gitdir: (.+)/.exec(link)?.[1] ?? ".git", "index"));
}
