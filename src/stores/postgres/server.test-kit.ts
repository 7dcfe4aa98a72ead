import { randomUUID } from "node:crypto";
import pg from "pg";
import { onTestFinished } from "vitest";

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
