// What BullMQ cannot say about its jobs. A job's name is its lane, and its priority the round in which it is served.
import { prepared } from "../../stores/postgres/prepared.ts";
import { QUEUE_SCHEMA } from "./backend.ts";

const JOBS = `${QUEUE_SCHEMA}.job`;

/** A job whose lane is at its limit is delayed for good, and promoted when the lane has a place. */
export const PARKED_UNTIL = Date.UTC(2200, 0);

/** Parameters: the queue. */
export const LOAD = prepared(`SELECT name AS lane, (count(*) FILTER (WHERE state = 'active'))::int AS running,
    (count(*) FILTER (WHERE state <> 'active'))::int AS queued, (count(*) FILTER (WHERE state = 'delayed'))::int AS delayed
  FROM ${JOBS} WHERE queue = $1 AND state IN ('active', 'waiting', 'delayed') GROUP BY name`);

const IN_LINE = `FROM ${JOBS} WHERE queue = $1 AND state = 'waiting' AND priority > front AND priority <= back`;

/**
 * For each lane, the round that is being served, and the last that the lane has a job in. The search for that is
 * bounded, so that adding to a long queue stays cheap. Parameters: the queue, the lanes, and the bounds of their priorities.
 */
export const ROUNDS = prepared(`SELECT lane, (SELECT min(priority) ${IN_LINE}) AS current,
  (SELECT priority FROM (SELECT name, priority ${IN_LINE} ORDER BY priority DESC LIMIT 2000) latest
    WHERE name = lane ORDER BY priority DESC LIMIT 1) AS own
  FROM unnest((SELECT $2::text[]), (SELECT $3::integer[]), (SELECT $4::integer[])) lanes (lane, front, back)`);

/** The active jobs that have claimed one of a lane's places under their present lock. Parameters: the queue, the lane. */
export const PLACED = prepared(`SELECT count(*)::int AS placed FROM ${JOBS}
  WHERE queue = $1 AND state = 'active' AND name = $2 AND progress #>> '{}' = lock_token`);

/**
 * Promotes the parked jobs for which their lanes have room. It locks them first, which BullMQ's `promote` does not:
 * of two workers that call that, the slower can put a job back in line that has begun since.
 * Parameters: the queue, and the places of a lane.
 */
export const UNPARK = prepared(`WITH parked AS (
    SELECT id, name, row_number() OVER (PARTITION BY name ORDER BY added_at_ms, seq) AS place
    FROM ${JOBS} WHERE queue = $1 AND state = 'delayed' AND process_at_ms >= ${PARKED_UNTIL}
  ), ahead AS (
    SELECT name, count(*) AS jobs FROM ${JOBS} WHERE queue = $1 AND state IN ('active', 'waiting') GROUP BY name
  ), due AS (
    SELECT id FROM ${JOBS} WHERE queue = $1 AND state = 'delayed' AND id IN (
      SELECT id FROM parked LEFT JOIN ahead USING (name) WHERE place + coalesce(jobs, 0) <= $2::float8)
    FOR UPDATE SKIP LOCKED
  )
  SELECT ${QUEUE_SCHEMA}.promote($1, id) FROM due`);
