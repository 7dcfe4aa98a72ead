import { posix } from "node:path";
import picomatch from "picomatch";
import { withinTime } from "../within-time.ts";
import type { Place } from "./workspace.ts";

/** A glob with no slash is tried on the file's own name; one with a slash on its path from `folder` or the root. */
export function globFilter(glob: string | undefined, folder: Place): (place: Place) => boolean {
  if (!glob) return () => true;
  const matches = picomatch(glob, { dot: true, nocase: true });
  return ({ name }) => {
    const names = glob.includes("/") ? [name, posix.relative(folder.name, name)] : [posix.basename(name)];
    return withinTime(1000, "The glob is too slow. Use fewer wildcards.", () => names.some((each) => matches(each)));
  };
}
