import { posix } from "node:path";
import { globMatcher, withinPatternTime } from "./glob.ts";
import { type Entry, entryAt, type Place, type Workspace } from "./workspace.ts";

type Filter = (names: readonly string[]) => boolean[];

export interface Selection {
  readonly start: Entry;
  readonly wanted?: Filter;
  /** How far below `start` a match can be. Undefined when there is no glob. */
  readonly levels?: number;
}

/** The files that a call means. Its `path` may itself be a glob, unless something has that very name. */
export async function select(
  workspace: Workspace,
  { path = ".", glob }: { readonly path?: string; readonly glob?: string },
  signal: AbortSignal,
): Promise<Selection> {
  if (/[*?{]|\[.+\]/.test(path) && !(await entryAt(await workspace.locate(path, "read")))) {
    const matches = await selectByGlob(workspace, await workspace.find(".", signal), path);
    if (!glob) return matches;
    const narrower = filterFor(glob, matches.start);
    const wanted: Filter = (names) => {
      const narrowed = narrower(names);
      return matches.wanted(names).map((isMatch, at) => isMatch && narrowed[at] === true);
    };
    return { ...matches, wanted };
  }
  const start = await workspace.find(path, signal);
  return glob && start.isFolder ? selectByGlob(workspace, start, glob) : { start };
}

/** Leading folders that exist are taken by name, so that "[id]/*" does not also look in folders called "i" and "d". */
async function selectByGlob(workspace: Workspace, folder: Entry, glob: string): Promise<Required<Selection>> {
  const parts = glob.replace(/(?<=.)\/$/, "").split("/");
  const isPlain = (part: string): boolean => !/[*?{[(]/.test(part);
  const wayTo = (count: number): string =>
    posix.join(posix.isAbsolute(glob) ? "/" : folder.name, ...parts.slice(0, count));
  let [start, named] = [folder, 0];
  // Plain names are taken in one step, since those of an absolute path begin outside the root.
  const plain = parts.findIndex((part, at) => !isPlain(part) || at === parts.length - 1);
  for (let count = Math.max(plain, 1); count < parts.length; count++) {
    const entry = await entryAt(await workspace.locate(wayTo(count), "read"));
    if (!entry?.isFolder) break;
    [start, named] = [entry, count];
  }
  const rest = parts.slice(named).join("/");
  if (named === 0) return { start, levels: Infinity, wanted: filterFor(rest, folder) };
  const levels = rest.includes("**") ? Infinity : parts.length - named;
  return { start, levels, wanted: filterOn(rest, (name) => [below(start, name)]) };
}

/** A glob with no slash is tried on the file's own name; one with a slash on its path from `folder` or the root. */
function filterFor(glob: string, folder: Place): Filter {
  return filterOn(glob, (name) => (glob.includes("/") ? [name, below(folder, name)] : [posix.basename(name)]));
}

function filterOn(glob: string, spellingsOf: (name: string) => string[]): Filter {
  const matches = globMatcher([glob], true);
  return (names) => {
    const spellings = names.map(spellingsOf);
    const match = (): boolean[] => spellings.map((ofName) => ofName.some((each) => matches(each)));
    return withinPatternTime("The glob is too slow. Use fewer wildcards.", match);
  };
}

function below({ name: folder }: Place, name: string): string {
  return folder === "." ? name : name.slice(folder.length + 1);
}
