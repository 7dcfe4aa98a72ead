import { Batches, isRefusal } from "../../stores/postgres/batches.ts";
import type { Pool } from "../../stores/postgres/database.ts";
import { prepared } from "../../stores/postgres/prepared.ts";

/** BullMQ's function that finishes a job and takes the next, and the types of its arguments. */
const COMPLETE = "move_to_completed_fetch";
const TYPES = "text text text jsonb bigint boolean bigint integer bigint bigint text integer bigint".split(" ");

/** BullMQ orders its locks for one job at a time, so this gives up a wait long before a deadlock would be noticed. */
const COMPLETE_ALL = prepared(`SELECT place::integer, next.*
  FROM jsonb_array_elements((SELECT $1::jsonb FROM set_config('lock_timeout', '100ms', true)))
    WITH ORDINALITY sent (given, place),
  ${COMPLETE}(${TYPES.map((type, at) => `(given ->> ${at})::${type}`).join(", ")}) next`);

interface Statement {
  readonly sql: string;
  readonly values: readonly unknown[];
}

/**
 * Runs BullMQ's statements, and lets the jobs that finish together share a round trip and a commit.
 * If that is refused, as when one has lost its lock, each goes alone in BullMQ's own words.
 */
export function gatheringCompletions(pool: Pool): (sql: string, values?: readonly unknown[]) => Promise<unknown[]> {
  const alone = ({ sql, values }: Statement): Promise<unknown[]> => pool.query(prepared(sql), values);
  const completions = new Batches<Statement, unknown[]>(async (all) => {
    if (all.length === 1) return Promise.all(all.map(alone));
    const rows = await pool.query<{ place: number }>(COMPLETE_ALL, [JSON.stringify(all.map(({ values }) => values))]);
    return all.map((_, at) => rows.filter(({ place }) => place === at + 1));
  }, isRefusal);
  return (sql, values) => {
    if (!values?.length) return pool.query(sql);
    const isCompletion = values.length === TYPES.length && sql.includes(`FROM ${COMPLETE}(`);
    return isCompletion ? completions.add({ sql, values }) : alone({ sql, values });
  };
}
