import type { EventRange, JournalEvent } from "../../core/index.ts";
import { type Loaded, load, type ReadPart, readEvents } from "../entries.ts";
import { boundsOf, keyOf } from "../queries.ts";
import { selectTail } from "../snapshots.ts";
import type { Query } from "./database.ts";
import { prepared } from "./prepared.ts";

const THREAD = "(SELECT id FROM glassloop_threads WHERE name = $1)";
const OF_THREAD = `thread = ${THREAD}`;
const OF_RUN = "thread = (SELECT thread FROM glassloop_runs WHERE run_id = $1) AND run_id = $1";
const AFTER_IN_RUN = "greatest($2::bigint, (SELECT first_seq - 1 FROM glassloop_runs WHERE run_id = $1))";
const TAIL = selectTail("glassloop_", THREAD);

export function readThread(query: Query, threadId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(query, OF_THREAD, "$2::bigint", threadId, range);
}

export function readRun(query: Query, runId: string, range?: EventRange): Promise<JournalEvent[]> {
  return readRange(query, OF_RUN, AFTER_IN_RUN, runId, range);
}

export function loadTail(query: Query, threadId: string): Promise<Loaded> {
  return load(() => selectRows(query, TAIL, [keyOf(threadId)]), partsIn(query));
}

async function readRange(
  query: Query,
  mine: string,
  from: string,
  id: string,
  range?: EventRange,
): Promise<JournalEvent[]> {
  const { after, limit, maxBytes } = boundsOf(range);
  const bounds = range?.maxBytes === undefined ? [after, limit] : [after, limit, maxBytes];
  const rest = `FROM glassloop_entries WHERE ${mine} AND last_seq > ${from}`;
  // Postgres knows a text's size without reading it.
  const sizes = `SELECT last_seq, sum(size) OVER (ORDER BY last_seq) - size AS preceding_bytes
    FROM (SELECT last_seq, octet_length(events) AS size ${rest} ORDER BY last_seq LIMIT $3::bigint) page`;
  const fits = `AND last_seq <= (SELECT max(last_seq) FROM (${sizes}) sizes WHERE preceding_bytes <= $4::bigint)`;
  const sql = `SELECT events ${rest} ${range?.maxBytes === undefined ? "" : fits} ORDER BY last_seq LIMIT $3::bigint`;
  return readEvents(() => selectRows(query, sql, [keyOf(id), ...bounds]), partsIn(query), range);
}

async function selectRows(query: Query, sql: string, values: readonly (string | number)[]): Promise<string[]> {
  return (await query<{ events: string }>(prepared(sql), values)).map(({ events }) => events);
}

export function partsIn(query: Query): ReadPart {
  return async (hash) =>
    (await query<{ json: string }>("SELECT json FROM glassloop_parts WHERE hash = $1", [hash]))[0]?.json;
}

export async function readSecrets(query: Query, threadId: string): Promise<Record<string, string>> {
  const sql = `SELECT placeholder, secret FROM glassloop_secrets WHERE ${OF_THREAD}`;
  const rows = await query<{ placeholder: string; secret: string }>(prepared(sql), [keyOf(threadId)]);
  return Object.fromEntries(rows.map((row) => [JSON.parse(row.placeholder), JSON.parse(row.secret)]));
}

/** Turns each `?` into Postgres's `$1`, `$2` and so on. */
export function numbered(sql: string): string {
  let place = 0;
  return sql.replaceAll("?", () => `$${++place}`);
}
