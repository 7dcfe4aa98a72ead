// The benchmark's own view of Postgres.
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { cpuSecondsOf } from "../load/cpu.ts";

export interface Cost {
  /** Transactions that wrote something. */
  readonly commits: number;
  readonly walBytes: number;
  readonly journalRows: number;
  readonly queueRows: number;
  readonly journalBytes: number;
  /** Of the backends that have ended. Not a number unless this is Linux. */
  readonly cpuSeconds: number;
}

export class Database {
  readonly #pool: pg.Pool;

  constructor(url: string) {
    this.#pool = new pg.Pool({ connectionString: url, max: 2 }).on("error", () => {});
  }

  /** Waits out a restart. */
  async rows<Row>(sql: string, values: unknown[] = []): Promise<Row[]> {
    for (let tries = 1; ; tries++) {
      try {
        return (await this.#pool.query(sql, values)).rows;
      } catch (error) {
        if (tries === 300 || this.#pool.ending) throw error;
        await sleep(100);
      }
    }
  }

  /** No run is running, asleep or waiting for input, and no job is left. */
  async isAtRest(): Promise<boolean> {
    const sql = `(SELECT FROM glassloop_runs WHERE status = 'running')
      UNION ALL (SELECT FROM glassloop_runs WHERE status = 'waiting' AND summary::json #>> '{reason,code}' IN ('sleep', 'input'))
      UNION ALL (SELECT FROM bullmq.job) LIMIT 1`;
    return (await this.rows(sql)).length === 0;
  }

  /** The runs that a process holds, once the statements that it had sent are done. */
  async runsHeldBy(name: string): Promise<{ runId: string; thread: string; epoch: number }[]> {
    const busy = "SELECT FROM pg_stat_activity WHERE application_name = $1 AND state = 'active'";
    do await sleep(100);
    while ((await this.rows(busy, [name])).length > 0);
    return this.rows(
      `SELECT r.run_id AS "runId", t.id AS thread, t.epoch
       FROM pg_stat_activity a JOIN pg_locks l ON l.pid = a.pid AND l.locktype = 'advisory' AND l.objsubid = 1
       JOIN glassloop_threads t ON t.holder = (l.classid::bigint << 32 | l.objid::bigint)
       JOIN glassloop_runs r ON r.thread = t.id AND r.status = 'running'
       WHERE a.application_name = $1`,
      [name],
    );
  }

  /** Running totals. A backend reports its rows and its time for certain only when it ends. */
  async cost(): Promise<Cost> {
    const rowsIn = (schema: string): string =>
      `(SELECT sum(n_tup_ins + n_tup_upd + n_tup_del) FROM pg_stat_user_tables WHERE schemaname = '${schema}')::float8`;
    const [row] = await this.rows<Omit<Cost, "cpuSeconds"> & { pid: string }>(
      `SELECT pg_snapshot_xmax(pg_current_snapshot())::text::float8 AS commits,
        (pg_current_wal_lsn() - '0/0')::float8 AS "walBytes",
        ${rowsIn("public")} AS "journalRows", ${rowsIn("bullmq")} AS "queueRows",
        (SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables WHERE schemaname = 'public')::float8 AS "journalBytes",
        split_part(pg_read_file('postmaster.pid'), E'\\n', 1) AS pid`,
    );
    if (!row) throw new Error("Postgres gave no statistics.");
    return { ...row, cpuSeconds: await cpuSecondsOf(row.pid, "children") };
  }

  async countStatements(restart: () => Promise<void>): Promise<void> {
    await this.rows("ALTER SYSTEM SET shared_preload_libraries = pg_stat_statements");
    await restart();
    await this.rows("CREATE EXTENSION pg_stat_statements");
    await this.rows("ALTER DATABASE postgres SET pg_stat_statements.track_planning = on");
  }

  /** The statements since the last call, costliest first. */
  async statements(): Promise<{ sql: string; calls: number; plans: number; ms: number }[]> {
    const rows = await this.rows<{ sql: string; calls: number; plans: number; ms: number }>(
      `SELECT query AS sql, calls::int, plans::int, total_plan_time + total_exec_time AS ms
       FROM pg_stat_statements ORDER BY ms DESC`,
    );
    await this.rows("SELECT pg_stat_statements_reset()");
    return rows;
  }

  close(): Promise<void> {
    return this.#pool.end();
  }
}
