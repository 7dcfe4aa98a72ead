import type { Dirent } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { join, sep } from "node:path";
import { setImmediate } from "node:timers/promises";
import { GitIgnore } from "./git-ignore.ts";

export interface Place {
  /** Relative to the root, with forward slashes: what the model sees. */
  readonly name: string;
  /** Absolute, with every link followed: what is opened. */
  readonly real: string;
}

export interface Entry extends Place {
  readonly isFolder: boolean;
  readonly bytes: number;
}

export interface Walk {
  readonly depth: number;
  readonly signal: AbortSignal;
  /** "ignored" is what git ignores, and node_modules. The default is "node_modules" alone. */
  readonly skip?: "ignored" | "node_modules" | "nothing";
  /** For each of these names. Others are not given, but their folders are still entered. */
  wanted?(names: readonly string[]): readonly boolean[];
  onSkipped?(name: string): void;
  onUnreadable?(name: string): void;
}

export interface Grounds {
  readonly root: string;
  /** Undefined for what is hidden. Throws if it cannot be read. */
  admit(place: Place): Entry | undefined;
}

/** Patterns are matched under a time limit, which is too costly to set for each name. */
const BATCH_NAMES = 500;
const TURN_MS = 10;

/** What may be read under a folder, level by level and in name order. Linked folders are named but not entered. */
export async function* walk({ root, admit }: Grounds, start: Place, options: Walk): AsyncGenerator<Entry> {
  const { depth, signal, skip = "node_modules", wanted, onSkipped, onUnreadable } = options;
  const outer = skip === "ignored" ? await GitIgnore.above(start.real, root) : undefined;
  const queue = [{ folder: start, level: 1, outer }];
  let turnEnds = performance.now() + TURN_MS;
  for (const { folder, level, outer } of queue) {
    const children =
      (await readdir(folder.real, { withFileTypes: true }).catch(() => onUnreadable?.(folder.name))) ?? [];
    const rules = children.some(({ name }) => name === ".gitignore") ? await outer?.with(folder.real) : outer;
    // The files of a folder that the call names are what it asks for, as "logs" does with *.log ignored.
    const givesAllFiles = level === 1 && (depth === 1 || folder.name !== ".");
    const nameOf = ({ name }: Dirent): string => (folder.name === "." ? name : `${folder.name}/${name}`);
    const prefix = join(folder.real, sep);
    children.sort((a, b) => (a.name < b.name ? -1 : 1));
    for (let from = 0; from < children.length; from += BATCH_NAMES) {
      const batch = children.slice(from, from + BATCH_NAMES);
      const matches = wanted?.(batch.map(nameOf));
      const kept = batch.flatMap((child, at) => {
        const isWanted = matches?.[at] ?? true;
        return isWanted || child.isDirectory() ? [{ child, isWanted }] : [];
      });
      const ignored = rules?.ignores(kept.map(({ child }) => prefix + child.name + (child.isDirectory() ? sep : "")));
      for (const [at, { child, isWanted }] of kept.entries()) {
        if (performance.now() > turnEnds) {
          await setImmediate();
          turnEnds = performance.now() + TURN_MS;
        }
        signal.throwIfAborted();
        const path = prefix + child.name;
        const real = child.isSymbolicLink() ? await realpath(path).catch(() => undefined) : path;
        let entry: Entry | undefined;
        try {
          entry = real === undefined ? undefined : admit({ name: nameOf(child), real });
        } catch {
          onUnreadable?.(nameOf(child));
        }
        if (!entry) continue;
        const isIgnored = ignored?.[at];
        if (isIgnored && !entry.isFolder && !givesAllFiles) onSkipped?.(entry.name);
        else if (isWanted) yield entry;
        if (!child.isDirectory() || level >= depth) continue;
        if (isIgnored || (child.name === "node_modules" && skip !== "nothing")) onSkipped?.(`${entry.name}/`);
        else queue.push({ folder: entry, level: level + 1, outer: rules });
      }
    }
    signal.throwIfAborted();
  }
}
