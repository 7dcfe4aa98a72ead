import { existsSync } from "node:fs";
import { type Embedder, type Memory, type RunSummary, type Store, UsageError } from "../core/index.ts";
import { DEFAULT_FILE, databasePlace, isPostgres, prepareFile } from "../server/database.ts";
import { importAgent } from "./agent-file.ts";
import type { StoreFlags } from "./flags.ts";
import { notice } from "./terminal/output.ts";

const CANDIDATES_SHOWN = 5;

const reportedMissing = new Set<string>();

export interface OpenOptions {
  /** Without it, a database that does not exist reads as empty and is not created. */
  readonly create?: boolean;
  /** A file is neither written nor migrated, so that a damaged one is left as it is. */
  readonly readOnly?: boolean;
}

/** The store that `--db` names, else the agent file's own, else the default one. The caller closes it. */
export async function openStore(flags: StoreFlags, { create = false, readOnly }: OpenOptions = {}): Promise<Store> {
  const own = flags.agent && !flags.db ? (await importAgent(flags.agent)).options.store : undefined;
  if (own) return own;
  const place = databasePlace(flags.db);
  if (isPostgres(place)) return (await import("../memory/postgres-store.ts")).postgresStoreWithMemory(place);
  if (!mayOpen(place, create)) return (await import("../stores/memory.ts")).memoryStore();
  return (await import("../memory/sqlite-store.ts")).sqliteStoreWithMemory(place, { readOnly });
}

export async function withStore<Result>(
  flags: StoreFlags,
  work: (store: Store) => Promise<Result>,
  options?: OpenOptions,
): Promise<Result> {
  const store = await openStore(flags, options);
  return work(store).finally(() => store.close());
}

/** Long-term memory in the journal's database; undefined when that does not exist and is not to be created. */
export async function openMemory(
  flags: StoreFlags,
  { create = false, readOnly, embedder }: OpenOptions & { readonly embedder?: Embedder },
): Promise<Memory | undefined> {
  const place = databasePlace(flags.db);
  const options = { embedder, onWarning: notice };
  if (isPostgres(place)) return (await import("../memory/postgres.ts")).postgresMemory(place, options);
  return mayOpen(place, create)
    ? (await import("../memory/sqlite.ts")).sqliteMemory(place, { ...options, readOnly })
    : undefined;
}

function mayOpen(path: string, create: boolean): boolean {
  if (!create && !existsSync(path)) {
    // A mistyped name would otherwise pass for an empty database.
    if (path !== DEFAULT_FILE && !reportedMissing.has(path)) notice(`There is no database at ${path}.`);
    reportedMissing.add(path);
    return false;
  }
  prepareFile(path, create);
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
