import { posix } from "node:path";
import { distance } from "fastest-levenshtein";

/** The paths that may be read under a folder, down to a depth. None if it cannot be read. */
export type ListPaths = (folder: string, depth: number) => AsyncIterable<{ readonly name: string }>;

const ENTRIES_SCANNED = 2000;
const SHOWN = 5;

function stem(name: string): string {
  return name.replace(/(?<=.)\.[^.]*$/, "");
}

/** Readable paths whose names are a typo away from a missing one: beside it first, then anywhere. */
export async function nearMatches(missing: string, list: ListPaths): Promise<string[]> {
  const wanted = posix.basename(missing).toLowerCase();
  const scores = new Map<string, number>();
  const scans = [
    { path: posix.dirname(missing), depth: 1 },
    { path: ".", depth: Infinity },
  ];
  for (const { path, depth } of scans) {
    let seen = 0;
    for await (const { name } of list(path, depth)) {
      const found = posix.basename(name).toLowerCase();
      const edits = stem(found) === stem(wanted) ? Number(found !== wanted) : distance(found, wanted);
      if (edits <= Math.max(2, stem(wanted).length / 3)) scores.set(name, edits + distance(name, missing) / 1000);
      if (++seen === ENTRIES_SCANNED) break;
    }
  }
  const best = [...scores].sort(([, a], [, b]) => a - b).slice(0, SHOWN);
  return best.map(([name]) => name);
}
