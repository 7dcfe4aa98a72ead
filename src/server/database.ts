import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { messageOf, type Store, UsageError } from "../core/index.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";

const OWN_FOLDER = ".glassloop";
export const DEFAULT_FILE = join(OWN_FOLDER, "glassloop.db");

/** A file's path or a Postgres URL. The command line and a server whose agent has no store both keep runs there. */
export function databasePlace(given?: string): string {
  const place = given || process.env.GLASSLOOP_DB || DEFAULT_FILE;
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(place)?.[1];
  if (scheme && !isPostgres(place)) throw new UsageError(`The database is a file or postgres://…, not ${scheme}://….`);
  return place;
}

export function isPostgres(place: string): boolean {
  return /^((postgres(ql)?|pg):\/\/|socket:)/i.test(place);
}

/** Keeps a database file from the file tools, and the default one out of Git. */
export function prepareFile(path: string, create: boolean): void {
  for (const suffix of ["", "-wal", "-shm", "-holders"]) protectPath(path + suffix, "hidden");
  const ignore = join(OWN_FOLDER, ".gitignore");
  if (create && dirname(resolve(path)) === resolve(OWN_FOLDER) && !existsSync(ignore)) {
    mkdirSync(OWN_FOLDER, { recursive: true, mode: 0o700 });
    writeFileSync(ignore, "*\n");
  }
}

export async function openDefaultStore(): Promise<Store> {
  const place = databasePlace();
  if (isPostgres(place)) return (await import("../memory/postgres-store.ts")).postgresStoreWithMemory(place);
  try {
    prepareFile(place, true);
    return (await import("../memory/sqlite-store.ts")).sqliteStoreWithMemory(place);
  } catch (cause) {
    const advice = "Give the agent a `store`, or set GLASSLOOP_DB.";
    throw new UsageError(`Runs cannot be kept in ${place}: ${messageOf(cause)} ${advice}`, "invalid", { cause });
  }
}
