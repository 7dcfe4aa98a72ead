import { appendFileSync, rmSync } from "node:fs";
import { DatabaseSync, type DatabaseSyncInstance, type StatementSyncInstance } from "@photostructure/sqlite";
import { type EndStatus, messageOf, UsageError } from "../../core/index.ts";
import { isBusy } from "../../stores/sqlite/errors.ts";
import type { Task, TaskLine } from "./tasks.ts";

/** A task whose run is in the journal. */
export interface Begun {
  readonly runId: string;
  readonly inputHash: string;
}

type Id = Task["id"];

const SETUP = `
  PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA temp_store = FILE;
  PRAGMA cache_size = -256; PRAGMA temp.cache_size = -256; PRAGMA temp.journal_mode = OFF;
  BEGIN EXCLUSIVE;
  CREATE TABLE IF NOT EXISTS batch (id TEXT NOT NULL);
  CREATE TABLE IF NOT EXISTS begun (id TEXT PRIMARY KEY, runId TEXT NOT NULL, inputHash TEXT NOT NULL) WITHOUT ROWID;
  COMMIT;
  PRAGMA synchronous = NORMAL;
  CREATE TEMP TABLE lines (line INTEGER PRIMARY KEY, id TEXT UNIQUE, inputHash TEXT, problem TEXT, task TEXT);
  CREATE TEMP TABLE written (id TEXT PRIMARY KEY, status TEXT NOT NULL) WITHOUT ROWID`;

/**
 * A small SQLite file beside the output. It says which tasks have begun, and its lock, which ends with the process,
 * keeps a second batch off the output. This start's tasks are in temporary tables, so that memory does not grow with them.
 */
export class BatchState {
  readonly #path: string;
  readonly #db: DatabaseSyncInstance;
  readonly #statements = new Map<string, StatementSyncInstance>();

  constructor(path: string, output: string) {
    this.#path = path;
    let db: DatabaseSyncInstance | undefined;
    try {
      appendFileSync(path, "", { mode: 0o600 });
      db = new DatabaseSync(path, { timeout: 0 });
      db.exec(SETUP);
      this.#db = db;
    } catch (cause) {
      db?.close();
      const why = isBusy(cause) ? `Another batch is writing ${output}.` : `Cannot open ${path}: ${messageOf(cause)}.`;
      throw new UsageError(why, "conflict", { cause });
    }
  }

  get batchId(): string | undefined {
    return this.#get<{ id: string }>("SELECT id FROM batch")?.id;
  }

  /** Synced to disk, since every run's id is derived from it. */
  startBatch(id: string): void {
    this.#db.exec("PRAGMA synchronous = FULL; BEGIN; DELETE FROM batch; DELETE FROM begun");
    this.#get("INSERT INTO batch VALUES (?)", id);
    this.#db.exec("COMMIT; PRAGMA synchronous = NORMAL");
  }

  addLine(read: TaskLine): void {
    const sql = "INSERT INTO lines VALUES (?, ?, ?, ?, ?)";
    if ("problem" in read) return void this.#get(sql, read.line, null, null, read.problem, null);
    const { line, task } = read;
    const first = this.#get<{ line: number }>("SELECT line FROM lines WHERE id = ?", keyOf(task.id));
    if (first) this.addLine({ line, problem: `The id ${task.id} is taken by line ${first.line}.` });
    else this.#get(sql, line, keyOf(task.id), task.inputHash, null, JSON.stringify(task));
  }

  /** Whether this start was given the task that an earlier one ran under this id. */
  hasTask(id: Id, inputHash?: string): boolean {
    const found = this.#get<{ inputHash: string }>("SELECT inputHash FROM lines WHERE id = ?", keyOf(id));
    return found !== undefined && found.inputHash === (inputHash ?? found.inputHash);
  }

  /** Running it again could repeat its writes, and keeping quiet would pass the old result off as the new one's. */
  refuseChangedTasks(): void {
    const problem = "This id was run with another input, whose result is kept. Give the new task a new id.";
    const changed = "SELECT 1 FROM begun WHERE begun.id = lines.id AND begun.inputHash != lines.inputHash";
    this.#get(`UPDATE lines SET problem = ? WHERE EXISTS (${changed})`, problem);
  }

  begun(id: Id): Begun | undefined {
    return this.#get("SELECT runId, inputHash FROM begun WHERE id = ?", keyOf(id));
  }

  setBegun(id: Id, { runId, inputHash }: Begun): void {
    this.#get("INSERT OR IGNORE INTO begun VALUES (?, ?, ?)", keyOf(id), runId, inputHash);
  }

  /** Notes a line that stays in the output. False if the id has one already. */
  keepResult(id: Id, status: EndStatus): boolean {
    return this.#get("INSERT OR IGNORE INTO written VALUES (?, ?) RETURNING 1", keyOf(id), status) !== undefined;
  }

  /** How many of this start's tasks have a line with this status already or, with none, have no line. */
  count(status?: EndStatus): number {
    const sql = "SELECT count(*) AS n FROM lines LEFT JOIN written USING (id) WHERE problem IS NULL AND status IS ?";
    return this.#get<{ n: number }>(sql, status ?? null)?.n ?? 0;
  }

  problems(): Generator<{ line: number; problem: string }> {
    return this.#each(
      "SELECT line, problem FROM lines WHERE line > ? AND problem IS NOT NULL ORDER BY line",
      "line",
      0,
    );
  }

  /** The tasks that have no line, in the input's order. */
  *openTasks(): Generator<Task> {
    const open = "problem IS NULL AND NOT EXISTS (SELECT 1 FROM written WHERE written.id = lines.id)";
    const sql = `SELECT line, task FROM lines WHERE line > ? AND ${open} ORDER BY line`;
    for (const { task } of this.#each<{ line: number; task: string }>(sql, "line", 0)) yield JSON.parse(task);
  }

  /** The runs whose cost no line of the output gives. */
  openRuns(): Generator<{ id: string; runId: string }> {
    const open = "NOT EXISTS (SELECT 1 FROM written WHERE written.id = begun.id)";
    return this.#each(`SELECT id, runId FROM begun WHERE id > ? AND ${open} ORDER BY id`, "id", "");
  }

  /** A command that was refused leaves no file behind. */
  close(): void {
    const isUnused = this.batchId === undefined;
    // Closing alone leaves the write-ahead log behind, for as long as a prepared statement is uncollected.
    this.#db.exec("PRAGMA main.journal_mode = MEMORY");
    this.#db.close();
    if (isUnused) rmSync(this.#path, { force: true });
  }

  /** One query a row, so that no cursor is open while the tables are written. */
  *#each<Row>(sql: string, key: keyof Row, start: string | number): Generator<Row> {
    const after = (value: unknown): Row | undefined => this.#get(`${sql} LIMIT 1`, value as string | number);
    for (let row = after(start); row; row = after(row[key])) yield row;
  }

  #get<Row>(sql: string, ...values: (string | number | null)[]): Row | undefined {
    const statement = this.#statements.get(sql) ?? this.#db.prepare(sql);
    this.#statements.set(sql, statement);
    return statement.all(...values)[0] as Row | undefined;
  }
}

/** 7 and "7" are one id. Quoted, because SQLite cannot hold every string as it is. */
export function keyOf(id: Id): string {
  return JSON.stringify(String(id));
}
