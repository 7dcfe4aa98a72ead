/** Only ever add to this list: its length is the format. A new `JOURNAL_FORMAT` needs an entry too, even an empty one. */
export const MIGRATIONS: readonly string[] = [
  `-- AUTOINCREMENT: a deleted thread's id never comes back, so neither does a claim on it.
  CREATE TABLE threads (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    epoch INTEGER NOT NULL,
    holder TEXT
  );

  -- A JSON array of one run's consecutive events.
  CREATE TABLE entries (
    id INTEGER PRIMARY KEY,
    thread INTEGER NOT NULL,
    last_seq INTEGER NOT NULL,
    run_id TEXT NOT NULL,
    events TEXT NOT NULL
  );
  CREATE UNIQUE INDEX entries_in_order ON entries (thread, last_seq);

  CREATE TABLE runs (
    id INTEGER PRIMARY KEY,
    run_id TEXT NOT NULL UNIQUE,
    thread INTEGER NOT NULL,
    user_id TEXT,
    started_at INTEGER NOT NULL,
    status TEXT NOT NULL,
    search TEXT NOT NULL,
    summary TEXT NOT NULL
  );
  CREATE INDEX runs_by_start ON runs (started_at);
  CREATE INDEX runs_by_thread ON runs (thread, started_at);
  CREATE INDEX runs_by_user ON runs (user_id, started_at) WHERE user_id IS NOT NULL;

  CREATE TABLE inbox (id INTEGER PRIMARY KEY AUTOINCREMENT, thread_name TEXT NOT NULL, message TEXT NOT NULL);
  CREATE INDEX inbox_by_thread ON inbox (thread_name);

  CREATE TABLE secrets (thread INTEGER PRIMARY KEY, secrets TEXT NOT NULL);`,

  `-- A row for each addition, so that adding a secret does not rewrite all the thread's others.
  CREATE TABLE added_secrets (id INTEGER PRIMARY KEY, thread INTEGER NOT NULL, secrets TEXT NOT NULL);
  INSERT INTO added_secrets (thread, secrets) SELECT thread, secrets FROM secrets;
  DROP TABLE secrets;
  ALTER TABLE added_secrets RENAME TO secrets;
  CREATE INDEX secrets_by_thread ON secrets (thread);`,

  `CREATE TABLE notices (
    thread INTEGER, seq INTEGER, run_id TEXT NOT NULL, agent TEXT NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0, due_at INTEGER NOT NULL, PRIMARY KEY (thread, seq)
  ) WITHOUT ROWID;
  CREATE INDEX notices_by_time ON notices (agent, due_at);
  CREATE INDEX running_runs ON runs (started_at) WHERE status = 'running';

  ALTER TABLE runs ADD agent TEXT;
  UPDATE runs SET agent = substr(summary -> 'agent', 2, length(summary -> 'agent') - 2) WHERE json_valid(summary);
  CREATE INDEX runs_by_agent ON runs (agent, started_at);
  -- Set only while a sweep should wake the run.
  ALTER TABLE runs ADD wake_at INTEGER;
  CREATE INDEX sleeping_runs ON runs (wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX sleeping_runs_by_agent ON runs (agent, wake_at) WHERE wake_at IS NOT NULL;

  CREATE TABLE tombstones (user_id TEXT, name TEXT, PRIMARY KEY (user_id, name)) WITHOUT ROWID;

  -- One row, which is written to find out whether the file can be.
  CREATE TABLE write_check (id INTEGER PRIMARY KEY, filler BLOB);`,
];
