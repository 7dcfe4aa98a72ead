import { posix } from "node:path";
import picomatch from "picomatch";
import { withinTime } from "../within-time.ts";
import { type Entry, entryAt, type Place, type Workspace } from "./workspace.ts";

export interface Selection {
  readonly start: Entry;
  readonly wanted: (place: Place) => boolean;
  /** How far below `start` a match can be. Undefined when there is no glob. */
  readonly levels?: number;
}

/** The files that a call means. Its `path` may itself be a glob, unless something has that very name. */
export async function select(
  workspace: Workspace,
  { path = ".", glob }: { readonly path?: string; readonly glob?: string },
  signal: AbortSignal,
): Promise<Selection> {
  const isGlob = /[*?{]|\[.+\]/.test(path) && !(await entryAt(await workspace.locate(path, "read")));
  const start = await workspace.find(isGlob ? "." : path, signal);
  const filters = [isGlob && path, glob].flatMap((each) => (each ? [globFilter(each, start)] : []));
  return {
    start,
    wanted: (place) => filters.every((filter) => filter(place)),
    levels: filters.length > 0 ? Infinity : undefined,
  };
}

/** A glob with no slash is tried on the file's own name; one with a slash on its path from `folder` or the root. */
function globFilter(glob: string, folder: Place): (place: Place) => boolean {
  const matches = picomatch(glob, { dot: true, nocase: true });
  return ({ name }) => {
    const names = glob.includes("/") ? [name, posix.relative(folder.name, name)] : [posix.basename(name)];
    return withinTime(1000, "The glob is too slow. Use fewer wildcards.", () => names.some((each) => matches(each)));
  };
}
