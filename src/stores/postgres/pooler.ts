import type pg from "pg";

/** Which of two connections asks, in an order that shows a pooler up whether it reuses sessions or rotates them. */
const TURNS = [0, 0, 1, 0, 1, 1, 0, 1] as const;

export const SHARED_SESSIONS =
  "it is behind a pooler in transaction or statement mode. Cancelling and recovery need a session that keeps its " +
  "lock and hears notifications. Connect directly, or set PgBouncer's pool_mode to session.";

export const BACKEND_PID = "SELECT pg_backend_pid() AS pid";

/** A pooler makes up the process id that it announces to a client. */
export function isPooled(client: pg.ClientBase, backendPid: number): boolean {
  return (client as pg.ClientBase & { processID: number }).processID !== backendPid;
}

/** Whether each of two connections keeps a server's session of its own from one statement to the next. */
export async function keepSessions(backendPid: (connection: 0 | 1) => Promise<number>): Promise<boolean> {
  const pids: (number | undefined)[] = [];
  for (const turn of TURNS) {
    const pid = await backendPid(turn);
    pids[turn] ??= pid;
    if (pids[turn] !== pid || pids[0] === pids[1]) return false;
  }
  return true;
}
