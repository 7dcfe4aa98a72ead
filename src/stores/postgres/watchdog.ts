import type { Socket } from "node:net";
import type pg from "pg";
import { preparedNameOf } from "./prepared.ts";

/** Waiting on the client means that the statement, or its answer, is stuck on the way. */
const AT_WORK = `SELECT FROM pg_stat_activity
  WHERE pid = $1 AND state <> ALL ('{idle, idle in transaction}') AND wait_event_type IS DISTINCT FROM 'Client'`;

/** `pg` has this, though its types do not. */
type Client = pg.ClientBase & { readonly connection: { readonly stream: Socket } };

export interface Watchdog {
  readonly silenceMs: number;
  /** As the server gave it: behind a pooler, `processID` is made up. Unknown during a connection's first statements. */
  readonly backendPid: number | undefined;
  newClient(): Promise<pg.Client>;
}

/**
 * Runs a statement, and cuts its connection if that falls silent, which TCP takes many minutes to notice. A time-out
 * would also cut a statement that is only slow, so a second connection asks whether the server is still at work on it.
 */
export async function watched<Row>(
  { silenceMs, backendPid = 0, newClient }: Watchdog,
  client: pg.ClientBase,
  sql: string,
  values?: readonly unknown[],
): Promise<Row[]> {
  const { connection } = client as Client;
  const progress = (): number => connection.stream.bytesRead - connection.stream.writableLength;
  const answer = client.query({ text: sql, name: preparedNameOf(sql) }, values as unknown[]);
  let done = false;
  let doubted = false;
  let seen = progress();
  const timer = setTimeout(async () => {
    const quiet = progress() === seen && !(await isAtWork(await newClient(), backendPid, silenceMs));
    if (done) return;
    // Twice in a row, because the first look may come just as the answer sets out.
    if (quiet && doubted) connection.stream.destroy(new Error("The connection fell silent."));
    [doubted, seen] = [quiet, progress()];
    timer.refresh();
  }, silenceMs).unref();
  try {
    return (await answer).rows;
  } finally {
    done = true;
    clearTimeout(timer);
  }
}

async function isAtWork(probe: pg.Client, processId: number, patienceMs: number): Promise<boolean> {
  const timer = setTimeout(() => probe.connection.stream.destroy(), patienceMs);
  let connected = false;
  try {
    await probe.connect();
    connected = true;
    return (await probe.query(AT_WORK, [processId])).rows.length > 0;
  } catch (error) {
    // A server that refuses one more connection is there, and may well be at work. A full pooler takes it and waits.
    const { code, message } = error as pg.DatabaseError;
    return connected || code === "53300" || message.includes("max_client_conn");
  } finally {
    clearTimeout(timer);
    probe.end().catch(() => {});
  }
}
