/**
 * Only ever add to this list: its length is the format. A new `JOURNAL_FORMAT` needs an entry too, even an empty one.
 * Views and triggers keep to old syntax, since a `sqlite3` that cannot parse one refuses the whole file.
 */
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
  CREATE INDEX waiting_runs ON runs (started_at) WHERE status = 'waiting';
  CREATE INDEX failed_runs ON runs (started_at) WHERE status = 'failed';
  CREATE INDEX stopped_runs ON runs (started_at) WHERE status = 'stopped';
  CREATE INDEX cancelled_runs ON runs (started_at) WHERE status = 'cancelled';

  ALTER TABLE runs ADD agent TEXT;
  UPDATE runs SET agent = substr(summary -> 'agent', 2, length(summary -> 'agent') - 2) WHERE json_valid(summary);
  CREATE INDEX runs_by_agent ON runs (agent, started_at);
  -- Set only while a sweep should wake the run.
  ALTER TABLE runs ADD wake_at INTEGER;
  CREATE INDEX sleeping_runs ON runs (wake_at) WHERE wake_at IS NOT NULL;
  CREATE INDEX sleeping_runs_by_agent ON runs (agent, wake_at) WHERE wake_at IS NOT NULL;

  CREATE TABLE labels (label TEXT, run_started_at INTEGER, run INTEGER, PRIMARY KEY (label, run_started_at, run)) WITHOUT ROWID;
  CREATE INDEX labels_by_run ON labels (run);
  CREATE TABLE search_texts (of_run TEXT NOT NULL, search TEXT NOT NULL);
  CREATE INDEX search_texts_by_run ON search_texts (of_run);
  -- Set while search_index has the run. Two spaces end its text, so that every character starts a trigram.
  ALTER TABLE runs ADD indexed INTEGER;
  CREATE INDEX unindexed_runs ON runs (id) WHERE indexed IS NULL;
  CREATE VIEW run_texts AS SELECT id, search || coalesce(
    ' ' || (SELECT group_concat(said, ' ') FROM (SELECT t.search AS said FROM search_texts t WHERE of_run = run_id ORDER BY 1)), ''
  ) || '  ' AS text FROM runs;
  CREATE VIRTUAL TABLE search_index USING fts5 (
    text, content = '', detail = none, columnsize = 0, tokenize = 'trigram case_sensitive 1'
  );
  INSERT INTO search_index (search_index, rank) VALUES ('secure-delete', 1);
  CREATE VIRTUAL TABLE search_terms USING fts5vocab (search_index, instance);
  CREATE TRIGGER indexed_run_deleted BEFORE DELETE ON runs WHEN old.indexed BEGIN
    INSERT INTO search_index (search_index, rowid, text) SELECT 'delete', id, text FROM run_texts WHERE id = old.id;
  END;
  CREATE TRIGGER run_deleted AFTER DELETE ON runs BEGIN
    DELETE FROM labels WHERE run = old.id;
    DELETE FROM search_texts WHERE of_run = old.run_id;
  END;

  -- A row for each request. It refers to no other table, because it outlives them.
  CREATE TABLE usage (
    at INTEGER, run_hash INTEGER, seq INTEGER, currency TEXT, user_id TEXT, labels TEXT NOT NULL, model TEXT,
    runs INTEGER, requests INTEGER, input_tokens REAL, output_tokens REAL, cached_tokens REAL, cache_write_tokens REAL,
    reasoning_tokens REAL, unpriced_tokens REAL, estimated INTEGER, cost REAL,
    PRIMARY KEY (at, run_hash, seq, currency)
  ) WITHOUT ROWID;
  CREATE INDEX usage_by_user ON usage (user_id, at) WHERE user_id IS NOT NULL;
  -- Threads with events that usage does not have yet. A mark gets a new id each time that more come.
  CREATE TABLE unbilled (id INTEGER PRIMARY KEY AUTOINCREMENT, thread INTEGER NOT NULL UNIQUE);
  INSERT INTO unbilled (thread) SELECT id FROM threads;

  -- A process of the first release that is still running sets neither of the new columns.
  ALTER TABLE entries ADD format INTEGER;
  CREATE TRIGGER older_entry BEFORE INSERT ON entries WHEN new.format IS NULL BEGIN
    SELECT RAISE(ABORT, 'A newer release of glassloop has written to this thread. Upgrade, and start again.')
    WHERE (SELECT format FROM entries WHERE thread = new.thread ORDER BY last_seq DESC LIMIT 1) IS NOT NULL;
    INSERT OR REPLACE INTO unbilled (thread) VALUES (new.thread);
  END;
  CREATE TRIGGER older_run AFTER INSERT ON runs WHEN new.agent IS NULL BEGIN
    -- Asked for twice, it comes as an array, and so keeps its escapes.
    UPDATE runs SET agent = (
      SELECT substr(pair, 3, (length(pair) - 7) / 2) FROM (SELECT json_extract(new.summary, '$.agent', '$.agent') AS pair)
    ) WHERE id = new.id;
  END;

  -- Where to start looking for its entries. Null where the first release wrote the run.
  ALTER TABLE runs ADD first_seq INTEGER;
  CREATE TABLE snapshots (thread INTEGER PRIMARY KEY, version INTEGER NOT NULL, seq INTEGER NOT NULL, state TEXT NOT NULL);
  CREATE TABLE parts (hash TEXT NOT NULL, piece INTEGER NOT NULL, is_last INTEGER NOT NULL, json TEXT NOT NULL, UNIQUE (hash, piece));
  CREATE TABLE part_uses (thread INTEGER, hash TEXT, PRIMARY KEY (thread, hash)) WITHOUT ROWID;
  CREATE INDEX part_uses_by_hash ON part_uses (hash);
  CREATE TRIGGER part_unused AFTER DELETE ON part_uses BEGIN
    DELETE FROM parts WHERE hash = old.hash AND NOT EXISTS (SELECT 1 FROM part_uses WHERE hash = old.hash);
  END;
  -- A trigger, so that a deletion by a process of the first release leaves nothing either.
  CREATE TRIGGER thread_deleted AFTER DELETE ON threads BEGIN
    DELETE FROM entries WHERE thread = old.id;
    DELETE FROM runs WHERE thread = old.id;
    DELETE FROM secrets WHERE thread = old.id;
    DELETE FROM notices WHERE thread = old.id;
    DELETE FROM snapshots WHERE thread = old.id;
    DELETE FROM part_uses WHERE thread = old.id;
    DELETE FROM inbox WHERE thread_name = old.name;
  END;

  CREATE TABLE tombstones (user_id TEXT, name TEXT, PRIMARY KEY (user_id, name)) WITHOUT ROWID;

  -- One row, which is written to find out whether the file can be.
  CREATE TABLE write_check (id INTEGER PRIMARY KEY, filler BLOB);`,
];
