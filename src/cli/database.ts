import { existsSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { type Embedder, type Memory, type RunSummary, type Store, UsageError } from "../core/index.ts";
import { protectPath } from "../tools/builtin/files/protected-paths.ts";
import { importAgent } from "./agent-file.ts";
import type { StoreFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";

const OWN_FOLDER = ".glassloop";
const DEFAULT_FILE = join(OWN_FOLDER, "glassloop.db");
const CANDIDATES_SHOWN = 5;

const reportedMissing = new Set<string>();

export interface OpenOptions {
  /** Without it, a database that does not exist reads as empty and is not created. */
  readonly create?: boolean;
}

/** A file's path or a Postgres URL. */
export function databaseOf({ db }: StoreFlags): string {
  const place = db || process.env.GLASSLOOP_DB || DEFAULT_FILE;
  const scheme = /^([a-z][a-z\d+]+):\/\//i.exec(place)?.[1];
  if (scheme && !isPostgres(place)) throw new UsageError(`The database is a file or postgres://…, not ${scheme}://….`);
  return place;
}

export function isPostgres(place: string): boolean {
  return /^postgres(ql)?:\/\//i.test(place);
}

/** The store that `--db` names, else the agent file's own, else the default one. The caller closes it. */
export async function openStore(flags: StoreFlags, { create = false }: OpenOptions = {}): Promise<Store> {
  const own = flags.agent && !flags.db ? (await importAgent(flags.agent)).options.store : undefined;
  if (own) return own;
  const place = databaseOf(flags);
  if (isPostgres(place)) return (await import("../stores/postgres/index.ts")).postgresStore(place);
  if (!prepareFile(place, create)) return (await import("../stores/memory.ts")).memoryStore();
  return (await import("../stores/sqlite/index.ts")).sqliteStore(place);
}

export async function withStore<Result>(flags: StoreFlags, work: (store: Store) => Promise<Result>): Promise<Result> {
  const store = await openStore(flags);
  return work(store).finally(() => store.close());
}

/** Long-term memory in the journal's database; undefined when that does not exist and is not to be created. */
export async function openMemory(
  flags: StoreFlags,
  { create = false, embedder }: OpenOptions & { readonly embedder?: Embedder },
): Promise<Memory | undefined> {
  const place = databaseOf(flags);
  const options = { embedder, onWarning: notice };
  if (isPostgres(place)) return (await import("../memory/postgres.ts")).postgresMemory(place, options);
  return prepareFile(place, create) ? (await import("../memory/sqlite.ts")).sqliteMemory(place, options) : undefined;
}

/** Whether the file may be opened. */
function prepareFile(path: string, create: boolean): boolean {
  if (!create && !existsSync(path)) {
    // A mistyped name would otherwise pass for an empty database.
    if (path !== DEFAULT_FILE && !reportedMissing.has(path)) notice(`There is no database at ${path}.`);
    reportedMissing.add(path);
    return false;
  }
  for (const suffix of ["", "-wal", "-shm", "-holders"]) protectPath(path + suffix, "hidden");
  const ignore = join(OWN_FOLDER, ".gitignore");
  if (create && dirname(resolve(path)) === resolve(OWN_FOLDER) && !existsSync(ignore)) {
    mkdirSync(OWN_FOLDER, { recursive: true, mode: 0o700 });
    writeFileSync(ignore, "*\n");
  }
  return true;
}

/** The run with this id, or the only one whose id starts with it. */
export async function findRun(store: Store, idOrPrefix: string): Promise<RunSummary> {
  if (idOrPrefix === "") throw new UsageError("The run's id is empty. `glassloop runs` lists the runs.");
  const exact = await store.getRun(idOrPrefix);
  if (exact) return exact;
  const matches = await store.listRuns({ idPrefix: idOrPrefix, limit: Number.MAX_SAFE_INTEGER });
  // A sub-agent's id starts with its parent's, which must not make the parent's prefix ambiguous.
  const ids = new Set(matches.map(({ runId }) => runId));
  const [found, ...others] = matches.filter(({ parentRunId }) => !(parentRunId && ids.has(parentRunId)));
  if (!found) {
    const advice = "`glassloop runs` lists them; pass the --db or --agent that it was started with.";
    throw new UsageError(`There is no run ${idOrPrefix} in this database. ${advice}`, "not_found");
  }
  if (others.length === 0) return found;
  const some = [found, ...others].slice(0, CANDIDATES_SHOWN).map(({ runId }) => runId);
  throw new UsageError(
    `${others.length + 1} runs start with ${idOrPrefix}, such as ${some.join(", ")}. Give more of the id.`,
  );
}
