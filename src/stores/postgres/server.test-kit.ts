import { randomUUID } from "node:crypto";
import pg from "pg";
import { afterAll, beforeAll, onTestFinished } from "vitest";

const SERVER = process.env.GLASSLOOP_TEST_POSTGRES;
const HOW = "set GLASSLOOP_TEST_POSTGRES to a server's URL (`npx tsx scripts/postgres.ts start` prints one)";

/** For `describe.skipIf(skipPostgres)`. Never true in CI, where a missing server fails the tests instead. */
export const skipPostgres: boolean = !SERVER && !process.env.CI;

/** As Vitest's `globalSetup`, says once what is skipped. */
export function setup(): void {
  if (skipPostgres) console.warn(`Skipping the Postgres tests. To run them, ${HOW}.`);
}

/** The URL of a new, empty database. Call it inside a test: the database is dropped when the test ends. */
export async function freshDatabase(): Promise<string> {
  const { url, drop } = await createDatabase();
  onTestFinished(drop);
  return url;
}

const EMPTY_JOURNAL = `DO $$ DECLARE name text; BEGIN
  FOR name IN SELECT tablename FROM pg_tables WHERE tablename ~ '^glassloop_' AND tablename <> 'glassloop_formats'
    ORDER BY tablename = 'glassloop_parts'
  LOOP
    EXECUTE 'DELETE FROM ' || name;
  END LOOP;
END $$`;

/** Like `freshDatabase` for a suite whose tests need only an empty journal: one database, migrated once and emptied for each. */
export function reusedDatabase(): () => Promise<string> {
  let database: Awaited<ReturnType<typeof createDatabase>>;
  let client: pg.Client;
  beforeAll(async () => {
    database = await createDatabase();
    client = new pg.Client(database.url);
    await client.connect();
  });
  afterAll(() => client.end().then(database.drop));
  return () => client.query(EMPTY_JOURNAL).then(() => database.url);
}

/** For a database that several tests share. */
export async function createDatabase(): Promise<{ url: string; drop(): Promise<void> }> {
  if (!SERVER) throw new Error(`These tests need Postgres: ${HOW}.`);
  const name = `test_${randomUUID().replaceAll("-", "")}`;
  await runSql(SERVER, `CREATE DATABASE ${name}`);
  const url = new URL(SERVER);
  url.pathname = name;
  return { url: url.href, drop: async () => void (await runSql(SERVER, `DROP DATABASE ${name} WITH (FORCE)`)) };
}

export async function runSql(url: string, sql: string): Promise<Record<string, unknown>[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(sql)).rows;
  } finally {
    await client.end();
  }
}
