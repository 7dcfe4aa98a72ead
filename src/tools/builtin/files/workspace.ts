import type { Stats } from "node:fs";
import { readlink, realpath, stat } from "node:fs/promises";
import { basename, dirname, isAbsolute, join, relative, resolve, sep } from "node:path";
import { ToolError } from "../../../core/index.ts";
import { globMatcher } from "./glob.ts";
import { nearMatches } from "./near-matches.ts";
import { privateContents, SQLITE_COMPANION, statOf } from "./private-contents.ts";
import { type Protection, protectedPaths } from "./protected-paths.ts";
import { hasSecretName } from "./secret-names.ts";
import { type Entry, type Place, type Walk, walk } from "./walk.ts";

export interface Confinement {
  readonly root: string;
  readonly allow: readonly string[];
  readonly protect: readonly string[];
}

export type { Entry, Place };

const MAX_LINKS = 40;

/** The folder that the file tools may use. Every path goes through it; it is opened anew for each call. */
export class Workspace {
  readonly #root: string;
  readonly #allowed: (name: string) => boolean;
  readonly #denied: (name: string) => boolean;
  readonly #guarded: readonly (readonly [string, Protection])[];

  static async open({ root, allow, protect }: Confinement): Promise<Workspace> {
    const realRoot = await realpath(root).catch(() => {
      throw new ToolError(`The file tools' root folder, ${root}, does not exist.`);
    });
    const guarded = await Promise.all(
      [...protectedPaths()].map(async ([path, protection]) => [await followLinks(path), protection] as const),
    );
    // To fail safe, `allow` matches only from the root and not through links, while protection matches widely.
    const allowed = allow.map((path) => relative(root, resolve(root, path)).replaceAll(sep, "/") || "**");
    const isDeniedName = treeMatcher(
      protect.flatMap((glob) => [glob, `**/${glob}`]),
      true,
    );
    const deniedPaths = await Promise.all(protect.map((path) => followLinks(resolve(root, path))));
    const isDenied = (name: string): boolean =>
      isDeniedName(name) || deniedPaths.some((path) => covers(path, join(realRoot, name)));
    return new Workspace(realRoot, treeMatcher(allowed, false), isDenied, guarded);
  }

  private constructor(
    root: string,
    allowed: (name: string) => boolean,
    denied: (name: string) => boolean,
    guarded: readonly (readonly [string, Protection])[],
  ) {
    this.#root = root;
    this.#allowed = allowed;
    this.#denied = denied;
    this.#guarded = guarded;
  }

  /** Where a path leads, whether or not anything is there. Throws unless it may be used so. */
  async locate(path: string, use: "read" | "write"): Promise<Place> {
    if (path.includes("\0")) throw new ToolError("A path cannot hold a NUL character.");
    const asked = this.resolve(path);
    const real = await followLinks(asked);
    if (!isWithin(this.#root, real)) {
      throw new ToolError(`${path} is outside the folder that the file tools may use.`, {
        hint: "Give a path relative to that folder. list_files shows what it holds.",
      });
    }
    const place = { name: this.nameOf(isWithin(this.#root, asked) ? asked : real), real };
    const protection = this.protectionOf(place);
    if (protection === "hidden" || (protection && use === "write")) {
      throw new ToolError(`${path} is protected: the file tools may not ${use} it.`, {
        hint: "Only the agent's developer can allow this. Tell the user; do not look for another way in.",
      });
    }
    return place;
  }

  /** As it is written, with no link followed. */
  resolve(path: string): string {
    return resolve(this.#root, path);
  }

  /** A file or folder that exists. A missing one is answered with its near matches. */
  async find(path: string, signal: AbortSignal): Promise<Entry> {
    const place = await this.locate(path, "read");
    const entry = await entryAt(place);
    if (entry) return entry;
    const near = await nearMatches(place.name, (folder, depth) => this.#walkIfReadable(folder, depth, signal));
    throw new ToolError(`${path} does not exist.${near.length > 0 ? ` Did you mean: ${near.join(", ")}?` : ""}`, {
      hint: near.length > 0 ? undefined : "list_files shows what there is.",
    });
  }

  async findFile(path: string, signal: AbortSignal): Promise<Entry> {
    const entry = await this.find(path, signal);
    if (entry.isFolder) throw new ToolError(`${path} is a folder.`, { hint: "list_files shows what it holds." });
    return entry;
  }

  async *#walkIfReadable(path: string, depth: number, signal: AbortSignal): AsyncGenerator<Entry> {
    const folder = await this.locate(path, "read").catch(() => undefined);
    if (folder) yield* this.walk(folder, { depth, signal });
  }

  /** What may be read under a folder. */
  walk(start: Place, options: Walk): AsyncGenerator<Entry> {
    const admit = (place: Place): Entry | undefined => {
      if (!isWithin(this.#root, place.real)) return undefined;
      const info = statOf(place.real);
      return info && this.protectionOf(place, info) !== "hidden" ? entryOf(place, info) : undefined;
    };
    return walk({ root: this.#root, admit }, start, options);
  }

  protectionOf({ name, real }: Place, info: Stats | undefined = statOf(real)): Protection | undefined {
    const realName = this.nameOf(real);
    const names = name === realName ? [name] : [name, realName];
    if (names.some((each) => this.#denied(each))) return "hidden";
    const guards = this.#guarded.filter(([path]) => covers(path, real)).map(([, protection]) => protection);
    // Allowed by its target alone, or a link with an allowed name would open anything.
    const allowed = this.#allowed(realName);
    const secret = guards.includes("hidden") || names.some((each) => hasSecretName(each, info?.isDirectory()));
    if (secret && !allowed) return "hidden";
    const contents = privateContents(real, info);
    if (contents === "runs" || (contents && !allowed)) return "hidden";
    return allowed ? undefined : guards[0];
  }

  nameOf(path: string): string {
    return wayFrom(this.#root, path).replaceAll(sep, "/") || ".";
  }
}

/** Undefined when nothing is there. Refuses a pipe, socket or device, which could block for ever. */
export async function entryAt(place: Place): Promise<Entry | undefined> {
  const info = await stat(place.real).catch((error: NodeJS.ErrnoException) => {
    if (error.code !== "ENOENT" && error.code !== "ENOTDIR") throw error;
  });
  return info ? entryOf(place, info) : undefined;
}

function entryOf(place: Place, info: Stats): Entry {
  if (!info.isFile() && !info.isDirectory()) throw new ToolError(`${place.name} is not a regular file.`);
  return { ...place, isFolder: info.isDirectory(), bytes: info.size };
}

/** Like `realpath`, but also for a path that does not exist yet, or a link to one. */
async function followLinks(path: string, links = 0): Promise<string> {
  const real = await realpath(path).catch(() => undefined);
  if (real !== undefined || dirname(path) === path) return real ?? path;
  if (links > MAX_LINKS) throw new ToolError("The path leads through a loop of links.");
  const parent = await followLinks(dirname(path), links);
  const leaf = join(parent, basename(path));
  const target = await readlink(leaf).catch(() => undefined);
  return target === undefined ? leaf : followLinks(resolve(parent, target), links + 1);
}

/** Matches what the globs name, and all that is inside it. */
function treeMatcher(globs: readonly string[], nocase: boolean): (name: string) => boolean {
  return globMatcher(
    globs.flatMap((glob) => [glob, `${glob.replace(/\/$/, "")}/**`]),
    nocase,
  );
}

/** Both are absolute and normalised. `relative` would normalise them again, which shows in a walk of many files. */
function wayFrom(folder: string, path: string): string {
  return path.startsWith(folder + sep) ? path.slice(folder.length + 1) : relative(folder, path);
}

function isWithin(folder: string, path: string): boolean {
  const way = wayFrom(folder, path);
  return way !== ".." && !way.startsWith(`..${sep}`) && !isAbsolute(way);
}

function covers(guarded: string, path: string): boolean {
  return isWithin(guarded, path) || path.replace(SQLITE_COMPANION, "") === guarded;
}
