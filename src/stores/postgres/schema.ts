export const INBOX_CHANNEL = "glassloop_inbox";

/**
 * Only ever add to this list: its length is the format. A new `JOURNAL_FORMAT` needs an entry too, even an empty one.
 *
 * Each write is one statement, so it takes one round trip and a paused process holds no row lock. JSON is kept as
 * text because jsonb refuses NUL and lone surrogates.
 */
export const MIGRATIONS: readonly string[] = [
  `CREATE TABLE glassloop_threads (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name text COLLATE "C" NOT NULL UNIQUE,
    epoch integer NOT NULL DEFAULT 0,
    holder bigint, -- The advisory lock that the claiming store keeps while it lives.
    ticket uuid, -- Lets a claim whose answer was lost recognise itself.
    claimed_at timestamptz
  );

  -- A JSON array of one run's consecutive events.
  CREATE TABLE glassloop_entries (
    thread bigint NOT NULL,
    last_seq integer NOT NULL,
    epoch integer NOT NULL,
    run_id text COLLATE "C" NOT NULL,
    events text NOT NULL,
    PRIMARY KEY (thread, last_seq)
  );

  CREATE TABLE glassloop_runs (
    id bigint GENERATED ALWAYS AS IDENTITY,
    run_id text COLLATE "C" PRIMARY KEY,
    thread bigint NOT NULL,
    user_id text COLLATE "C",
    started_at double precision NOT NULL,
    status text NOT NULL,
    search text NOT NULL,
    summary text NOT NULL
  ) WITH (fillfactor = 80);
  CREATE INDEX ON glassloop_runs (started_at, id);
  CREATE INDEX ON glassloop_runs (thread);
  CREATE INDEX ON glassloop_runs (user_id, started_at, id) WHERE user_id IS NOT NULL;
  CREATE INDEX ON glassloop_runs (started_at, id) WHERE status = 'running';

  CREATE TABLE glassloop_inbox (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    thread_name text COLLATE "C" NOT NULL,
    ticket uuid NOT NULL,
    message text NOT NULL,
    UNIQUE (thread_name, ticket)
  );

  CREATE TABLE glassloop_secrets (
    thread bigint NOT NULL,
    placeholder text NOT NULL,
    secret text NOT NULL,
    PRIMARY KEY (thread, placeholder)
  );

  CREATE FUNCTION glassloop_claim(
    thread_name text, new_holder bigint, new_ticket uuid, take_over boolean,
    OUT outcome text, OUT thread_id bigint, OUT thread_epoch integer, OUT entries text[]
  ) LANGUAGE plpgsql AS $$
  DECLARE
    t glassloop_threads;
  BEGIN
    LOOP
      SELECT * INTO t FROM glassloop_threads WHERE name = thread_name FOR UPDATE;
      EXIT WHEN FOUND;
      INSERT INTO glassloop_threads (name, epoch, holder, ticket, claimed_at)
      VALUES (thread_name, 1, new_holder, new_ticket, now()) ON CONFLICT DO NOTHING RETURNING * INTO t;
      EXIT WHEN FOUND;
    END LOOP;

    IF t.ticket IS DISTINCT FROM new_ticket THEN
      IF t.holder IS NOT NULL AND NOT take_over THEN
        IF t.holder = new_holder OR EXISTS (
          SELECT FROM pg_locks
          WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = t.holder
        ) THEN
          outcome := 'busy';
          RETURN;
        END IF;
        -- A restart drops every lock. Live holders get a moment to take theirs again.
        IF t.claimed_at < pg_postmaster_start_time() AND now() < pg_postmaster_start_time() + interval '5 seconds' THEN
          outcome := 'unsure';
          RETURN;
        END IF;
      END IF;
      UPDATE glassloop_threads SET epoch = epoch + 1, holder = new_holder, ticket = new_ticket, claimed_at = now()
      WHERE id = t.id RETURNING * INTO t;
    END IF;

    outcome := 'claimed';
    thread_id := t.id;
    thread_epoch := t.epoch;
    entries := ARRAY(SELECT events FROM glassloop_entries WHERE thread = t.id ORDER BY last_seq);
  END $$;

  -- Takes the appends of many threads, and returns the places (from 1) of those whose claim is lost.
  CREATE FUNCTION glassloop_append(appends jsonb, OUT refused integer[]) LANGUAGE plpgsql AS $$
  DECLARE
    a record;
    r record;
    held boolean;
  BEGIN
    refused := '{}';
    IF current_setting('synchronous_commit') = 'off' THEN
      PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    -- In the order of the threads' ids, so that two groups cannot deadlock.
    FOR a IN
      SELECT * FROM ROWS FROM (
        jsonb_to_recordset(appends) AS (thread bigint, epoch integer, first_seq integer, entries jsonb, runs jsonb)
      ) WITH ORDINALITY ORDER BY thread
    LOOP
      PERFORM FROM glassloop_threads WHERE id = a.thread AND epoch = a.epoch FOR UPDATE;
      held := FOUND;
      IF NOT held OR EXISTS (SELECT FROM glassloop_entries WHERE thread = a.thread AND last_seq >= a.first_seq) THEN
        -- It is no refusal if an earlier try stored these very events and only the answer was lost.
        IF EXISTS (
          SELECT FROM jsonb_to_recordset(a.entries) AS sent (last_seq integer, events text)
          WHERE NOT EXISTS (
            SELECT FROM glassloop_entries e
            WHERE e.thread = a.thread AND e.last_seq = sent.last_seq AND e.epoch = a.epoch AND e.events = sent.events
          )
        ) THEN
          refused := refused || a.ordinality::integer;
        END IF;
        CONTINUE;
      END IF;

      INSERT INTO glassloop_entries (thread, epoch, last_seq, run_id, events)
      SELECT a.thread, a.epoch, sent.*
      FROM jsonb_to_recordset(a.entries) AS sent (last_seq integer, run_id text, events text);

      FOR r IN
        SELECT * FROM jsonb_to_recordset(a.runs)
        AS (run_id text, user_id text, started_at double precision, status text, search text, summary text)
      LOOP
        INSERT INTO glassloop_runs (run_id, thread, user_id, started_at, status, search, summary)
        VALUES (r.run_id, a.thread, r.user_id, r.started_at, r.status, r.search, r.summary)
        ON CONFLICT (run_id) DO UPDATE SET started_at = r.started_at, status = r.status, summary = r.summary;
      END LOOP;
    END LOOP;
  END $$;

  CREATE FUNCTION glassloop_delete(names text[]) RETURNS void LANGUAGE plpgsql AS $$
  DECLARE
    -- Locking first waits for appends in flight, so that the statements below see their rows.
    ids bigint[] := ARRAY(SELECT id FROM glassloop_threads WHERE name = ANY (names) ORDER BY id FOR UPDATE);
  BEGIN
    DELETE FROM glassloop_entries WHERE thread = ANY (ids);
    DELETE FROM glassloop_runs WHERE thread = ANY (ids);
    DELETE FROM glassloop_secrets WHERE thread = ANY (ids);
    DELETE FROM glassloop_inbox WHERE thread_name = ANY (names);
    DELETE FROM glassloop_threads WHERE id = ANY (ids);
  END $$;`,

  `CREATE TABLE glassloop_notices (
    thread bigint REFERENCES glassloop_threads ON DELETE CASCADE,
    seq integer,
    run_id text COLLATE "C" NOT NULL,
    agent text COLLATE "C" NOT NULL,
    attempts integer NOT NULL DEFAULT 0,
    due_at double precision NOT NULL,
    PRIMARY KEY (thread, seq)
  );
  CREATE INDEX ON glassloop_notices (agent, due_at);

  CREATE TABLE glassloop_tombstones (user_id text COLLATE "C", name text COLLATE "C", PRIMARY KEY (user_id, name));

  -- One row, which is written to find out whether the database can be. Uncompressed, so that its size is real.
  CREATE TABLE glassloop_write_check (id integer PRIMARY KEY, filler text);
  ALTER TABLE glassloop_write_check ALTER filler SET STORAGE EXTERNAL;

  -- wake_at is set only while a sweep should wake the run.
  ALTER TABLE glassloop_runs ADD agent text COLLATE "C", ADD wake_at double precision;
  -- By a pattern, because the JSON operators refuse a summary that holds NUL.
  UPDATE glassloop_runs SET agent = substring(summary FROM '"agent":"(.*?)","task":');
  CREATE INDEX ON glassloop_runs (agent, started_at, id);
  CREATE INDEX ON glassloop_runs (wake_at, id) WHERE wake_at IS NOT NULL;
  CREATE INDEX ON glassloop_runs (agent, wake_at, id) WHERE wake_at IS NOT NULL;

  CREATE TABLE glassloop_labels (
    label text COLLATE "C", run_started_at double precision, run bigint,
    labelled text COLLATE "C" NOT NULL REFERENCES glassloop_runs ON DELETE CASCADE,
    PRIMARY KEY (label, run_started_at, run)
  );
  CREATE INDEX ON glassloop_labels (labelled);

  CREATE TABLE glassloop_search_texts (
    of_run text COLLATE "C" NOT NULL REFERENCES glassloop_runs ON DELETE CASCADE,
    search text NOT NULL
  );
  CREATE INDEX ON glassloop_search_texts (of_run);

  ALTER TABLE glassloop_runs ADD is_indexed boolean NOT NULL DEFAULT false;
  CREATE INDEX ON glassloop_runs (id) WHERE NOT is_indexed;
  CREATE TABLE glassloop_search_grams (
    of_run text COLLATE "C" PRIMARY KEY REFERENCES glassloop_runs ON DELETE CASCADE,
    grams integer[] NOT NULL
  );
  -- Every search reads the whole of the pending list.
  CREATE INDEX ON glassloop_search_grams USING gin (grams) WITH (gin_pending_list_limit = 1024);
  -- With a limit, the planner would hope to meet enough matches early in a scan.
  CREATE FUNCTION glassloop_runs_with(wanted integer[], instead integer[], most integer) RETURNS SETOF text
  LANGUAGE sql STABLE SET enable_seqscan = off SET jit = off AS $$
    SELECT of_run FROM glassloop_search_grams WHERE grams @> wanted OR grams @> instead LIMIT most
  $$;

  -- A row for each request. It refers to no other table, because it outlives them.
  CREATE TABLE glassloop_usage (
    at bigint, run_hash bigint, input_tokens float8, output_tokens float8, cached_tokens float8, cache_write_tokens float8,
    reasoning_tokens float8, unpriced_tokens float8, cost float8, seq integer, runs smallint, requests smallint,
    estimated smallint, currency text COLLATE "C", user_id text COLLATE "C", labels text COLLATE "C" NOT NULL,
    model text COLLATE "C",
    PRIMARY KEY (at, run_hash, seq, currency)
  );
  CREATE INDEX ON glassloop_usage (user_id, at) WHERE user_id IS NOT NULL;
  -- Threads with events that usage does not have yet. A mark gets a new id each time that more come.
  CREATE TABLE glassloop_unbilled (id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY, thread bigint NOT NULL UNIQUE);
  INSERT INTO glassloop_unbilled (thread) SELECT id FROM glassloop_threads;

  -- Null where the first release wrote the entry.
  ALTER TABLE glassloop_entries ADD format smallint;

  -- Where to start looking for its entries. Null where the first release wrote the run.
  ALTER TABLE glassloop_runs ADD first_seq integer;
  DROP INDEX glassloop_runs_thread_idx;
  CREATE INDEX ON glassloop_runs (thread, started_at, id);
  CREATE INDEX ON glassloop_runs (status, started_at, id) WHERE status <> 'running' AND status <> 'completed';

  CREATE TABLE glassloop_snapshots (
    thread bigint PRIMARY KEY REFERENCES glassloop_threads ON DELETE CASCADE,
    version bigint NOT NULL,
    seq integer NOT NULL,
    state text NOT NULL
  );
  CREATE TABLE glassloop_parts (hash text COLLATE "C" PRIMARY KEY, json text NOT NULL);
  CREATE TABLE glassloop_part_uses (
    thread bigint REFERENCES glassloop_threads ON DELETE CASCADE,
    hash text COLLATE "C" REFERENCES glassloop_parts,
    PRIMARY KEY (thread, hash)
  );
  CREATE INDEX ON glassloop_part_uses (hash);
  CREATE FUNCTION glassloop_part_unused() RETURNS trigger LANGUAGE plpgsql AS $$
  BEGIN
    -- Locking first waits for whoever is adding or removing another use, so that the next statement sees it.
    PERFORM FROM glassloop_parts WHERE hash = old.hash FOR UPDATE;
    DELETE FROM glassloop_parts WHERE hash = old.hash AND NOT EXISTS (SELECT FROM glassloop_part_uses WHERE hash = old.hash);
    RETURN NULL;
  END $$;
  CREATE TRIGGER part_unused AFTER DELETE ON glassloop_part_uses FOR EACH ROW EXECUTE FUNCTION glassloop_part_unused();

  -- As before, but entries is the snapshot and what follows it. The first release names no version, and gets them all.
  DROP FUNCTION glassloop_claim;
  CREATE FUNCTION glassloop_claim(
    thread_name text, new_holder bigint, new_ticket uuid, take_over boolean, fold_version bigint DEFAULT NULL,
    OUT outcome text, OUT thread_id bigint, OUT thread_epoch integer, OUT entries text[]
  ) LANGUAGE plpgsql AS $$
  DECLARE
    t glassloop_threads;
  BEGIN
    LOOP
      SELECT * INTO t FROM glassloop_threads WHERE name = thread_name FOR UPDATE;
      EXIT WHEN FOUND;
      INSERT INTO glassloop_threads (name, epoch, holder, ticket, claimed_at)
      VALUES (thread_name, 1, new_holder, new_ticket, now()) ON CONFLICT DO NOTHING RETURNING * INTO t;
      EXIT WHEN FOUND;
    END LOOP;

    IF t.ticket IS DISTINCT FROM new_ticket THEN
      IF t.holder IS NOT NULL AND NOT take_over THEN
        IF t.holder = new_holder OR EXISTS (
          SELECT FROM pg_locks
          WHERE locktype = 'advisory' AND objsubid = 1 AND (classid::bigint << 32 | objid::bigint) = t.holder
        ) THEN
          outcome := 'busy';
          RETURN;
        END IF;
        -- A restart drops every lock. Live holders get a moment to take theirs again.
        IF t.claimed_at < pg_postmaster_start_time() AND now() < pg_postmaster_start_time() + interval '5 seconds' THEN
          outcome := 'unsure';
          RETURN;
        END IF;
      END IF;
      UPDATE glassloop_threads SET epoch = epoch + 1, holder = new_holder, ticket = new_ticket, claimed_at = now()
      WHERE id = t.id RETURNING * INTO t;
    END IF;

    outcome := 'claimed';
    thread_id := t.id;
    thread_epoch := t.epoch;
    entries := ARRAY(SELECT state FROM glassloop_snapshots WHERE thread = t.id AND version = fold_version) || ARRAY(
      SELECT events FROM glassloop_entries WHERE thread = t.id
        AND last_seq > coalesce((SELECT seq FROM glassloop_snapshots WHERE thread = t.id AND version = fold_version), 0)
      ORDER BY last_seq);
  END $$;

  -- Claims those of many threads that are new or free, and waits for no row's lock. The others get no answer.
  CREATE FUNCTION glassloop_claim_free(claims jsonb, new_holder bigint, fold_version bigint) RETURNS json
  LANGUAGE plpgsql AS $$
  DECLARE
    c record;
    t record;
    entries json;
    answers json[] := '{}';
    -- The answer must fit the socket's buffers, or a paused process would keep the commit, and its locks, waiting.
    room integer := 49152;
  BEGIN
    -- In the order of the names, so that two groups that make the same threads cannot deadlock.
    FOR c IN SELECT * FROM jsonb_to_recordset(claims) AS (name text, ticket uuid) ORDER BY name LOOP
      IF EXISTS (SELECT FROM glassloop_threads WHERE name = c.name) THEN
        UPDATE glassloop_threads SET epoch = epoch + 1, holder = new_holder, ticket = c.ticket, claimed_at = now()
        WHERE id = (SELECT id FROM glassloop_threads WHERE name = c.name AND holder IS NULL FOR UPDATE SKIP LOCKED)
        RETURNING id, epoch INTO t;
        CONTINUE WHEN NOT FOUND;
        WITH snapshot AS (SELECT seq, state FROM glassloop_snapshots WHERE thread = t.id AND version = fold_version),
        tail (seq, events) AS (
          TABLE snapshot UNION ALL SELECT last_seq, events FROM glassloop_entries
          WHERE thread = t.id AND last_seq > coalesce((SELECT seq FROM snapshot), 0))
        SELECT (SELECT json_agg(events ORDER BY seq) FROM tail) INTO entries
        WHERE (SELECT sum(octet_length(events)) FROM tail) <= room;
        room := room - coalesce(octet_length(entries::text), 0);
      ELSE
        INSERT INTO glassloop_threads (name, epoch, holder, ticket, claimed_at)
        VALUES (c.name, 1, new_holder, c.ticket, now()) ON CONFLICT DO NOTHING RETURNING id, epoch INTO t;
        CONTINUE WHEN NOT FOUND;
        entries := '[]';
      END IF;
      answers := answers || json_build_object(
        'ticket', c.ticket, 'id', t.id::text, 'epoch', t.epoch, 'entries', entries,
        'hasNoSecrets', NOT EXISTS (SELECT FROM glassloop_secrets WHERE thread = t.id),
        'hasNoMail', NOT EXISTS (SELECT FROM glassloop_inbox WHERE thread_name = c.name));
    END LOOP;
    RETURN to_json(answers);
  END $$;

  -- Takes the appends and releases of many threads, and returns the places (from 1) of the appends whose claim is lost.
  CREATE OR REPLACE FUNCTION glassloop_append(appends jsonb, OUT refused integer[]) LANGUAGE plpgsql AS $$
  DECLARE
    a record;
    part record;
    held boolean;
  BEGIN
    refused := '{}';
    IF current_setting('synchronous_commit') = 'off' THEN
      PERFORM set_config('synchronous_commit', 'on', true);
    END IF;
    -- In the order of the threads' ids, so that two groups cannot deadlock.
    FOR a IN
      SELECT * FROM ROWS FROM (
        jsonb_to_recordset(appends)
        AS (
          thread bigint, epoch integer, is_release boolean, format smallint, first_seq integer,
          entries jsonb, runs jsonb, labels jsonb, texts jsonb, charges jsonb, notices jsonb, parts jsonb, snapshot jsonb
        )
      ) WITH ORDINALITY ORDER BY thread, ordinality
    LOOP
      IF a.is_release THEN
        UPDATE glassloop_threads SET holder = NULL WHERE id = a.thread AND epoch = a.epoch;
        CONTINUE;
      END IF;
      PERFORM FROM glassloop_threads WHERE id = a.thread AND epoch = a.epoch FOR UPDATE;
      held := FOUND;
      IF NOT held OR EXISTS (SELECT FROM glassloop_entries WHERE thread = a.thread AND last_seq >= a.first_seq) THEN
        -- It is no refusal if an earlier try stored these very events and only the answer was lost.
        IF EXISTS (
          SELECT FROM jsonb_to_recordset(a.entries) AS sent (last_seq integer, events text)
          WHERE NOT EXISTS (
            SELECT FROM glassloop_entries e
            WHERE e.thread = a.thread AND e.last_seq = sent.last_seq AND e.epoch = a.epoch AND e.events = sent.events
          )
        ) THEN
          refused := refused || a.ordinality::integer;
        END IF;
        CONTINUE;
      END IF;

      -- A worker of the first release that is still running may not add to events that it cannot read.
      IF a.format IS NULL THEN
        IF (SELECT format FROM glassloop_entries WHERE thread = a.thread ORDER BY last_seq DESC LIMIT 1) IS NOT NULL THEN
          refused := refused || a.ordinality::integer;
          CONTINUE;
        END IF;
        INSERT INTO glassloop_unbilled (thread) VALUES (a.thread) ON CONFLICT (thread) DO UPDATE SET id = DEFAULT;
      END IF;

      INSERT INTO glassloop_entries (thread, epoch, format, last_seq, run_id, events)
      SELECT a.thread, a.epoch, a.format, sent.*
      FROM jsonb_to_recordset(a.entries) AS sent (last_seq integer, run_id text, events text);

      -- A run at rest may be in the middle of being indexed. A new version of its row tells the indexer.
      IF a.texts <> '[]' THEN
        UPDATE glassloop_runs SET is_indexed = false
        WHERE run_id = ANY (ARRAY(SELECT jsonb_array_elements(a.texts) ->> 'of_run')) AND (is_indexed OR status <> 'running');
      END IF;

      INSERT INTO glassloop_runs (thread, run_id, user_id, agent, started_at, wake_at, status, search, summary, first_seq)
      SELECT a.thread, run_id, user_id, coalesce(agent, substring(summary FROM '"agent":"(.*?)","task":')),
        started_at, wake_at, status, search, summary, first_seq
      FROM jsonb_to_recordset(a.runs) AS sent (
        run_id text, user_id text, agent text, started_at float8, wake_at float8, status text, search text, summary text,
        first_seq integer
      ) ON CONFLICT (run_id) DO UPDATE SET
        started_at = excluded.started_at, wake_at = excluded.wake_at, status = excluded.status, summary = excluded.summary;

      IF a.parts IS NOT NULL THEN
        FOR part IN SELECT * FROM jsonb_each_text(a.parts) ORDER BY key LOOP
          -- Until the part is there and locked against a deletion of its last other use.
          LOOP
            PERFORM FROM glassloop_parts WHERE hash = part.key FOR KEY SHARE;
            EXIT WHEN FOUND;
            INSERT INTO glassloop_parts VALUES (part.key, part.value) ON CONFLICT DO NOTHING;
          END LOOP;
          INSERT INTO glassloop_part_uses VALUES (a.thread, part.key) ON CONFLICT DO NOTHING;
        END LOOP;
      END IF;
      IF a.snapshot IS NOT NULL THEN
        INSERT INTO glassloop_snapshots
        SELECT a.thread, sent.* FROM jsonb_to_record(a.snapshot) AS sent (version bigint, seq integer, state text)
        ON CONFLICT (thread) DO UPDATE SET version = excluded.version, seq = excluded.seq, state = excluded.state;
      END IF;
      IF a.labels <> '[]' THEN
        INSERT INTO glassloop_labels SELECT label, started_at, id, run_id
        FROM jsonb_to_recordset(a.labels) AS sent (run_id text, label text) JOIN glassloop_runs USING (run_id)
        ON CONFLICT DO NOTHING;
      END IF;
      IF a.texts <> '[]' THEN
        INSERT INTO glassloop_search_texts SELECT * FROM jsonb_to_recordset(a.texts) AS sent (of_run text, search text);
      END IF;
      IF a.charges <> '[]' THEN
        INSERT INTO glassloop_usage
        SELECT * FROM jsonb_populate_recordset(NULL::glassloop_usage, a.charges) ON CONFLICT DO NOTHING;
      END IF;
      IF a.notices <> '[]' THEN
        INSERT INTO glassloop_notices (thread, seq, run_id, agent, due_at)
        SELECT a.thread, sent.*
        FROM jsonb_to_recordset(a.notices) AS sent (seq integer, run_id text, agent text, due_at float8);
      END IF;
    END LOOP;
  END $$;`,
];
