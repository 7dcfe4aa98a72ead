import { posix } from "node:path";
import { distance } from "fastest-levenshtein";
import type { Workspace } from "./workspace.ts";

const ENTRIES_SCANNED = 2000;
const SHOWN = 5;

function stem(name: string): string {
  return name.replace(/(?<=.)\.[^.]*$/, "");
}

/** Readable paths whose names are a slip away from a missing one: beside it first, then anywhere. */
export async function nearMatches(workspace: Workspace, missing: string, signal: AbortSignal): Promise<string[]> {
  const wanted = posix.basename(missing).toLowerCase();
  const scores = new Map<string, number>();
  const scans = [
    { path: posix.dirname(missing), depth: 1 },
    { path: ".", depth: Infinity },
  ];
  for (const { path, depth } of scans) {
    const folder = await workspace.locate(path, "read").catch(() => undefined);
    let seen = 0;
    for await (const { name } of folder ? workspace.walk(folder, { depth, signal }) : []) {
      const found = posix.basename(name).toLowerCase();
      const edits = stem(found) === stem(wanted) ? Number(found !== wanted) : distance(found, wanted);
      if (edits <= Math.max(2, stem(wanted).length / 3)) scores.set(name, edits + distance(name, missing) / 1000);
      if (++seen === ENTRIES_SCANNED) break;
    }
  }
  const best = [...scores].sort(([, a], [, b]) => a - b).slice(0, SHOWN);
  return best.map(([name]) => name);
}
