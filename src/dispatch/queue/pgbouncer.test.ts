import { describe, expect, onTestFinished, test } from "vitest";
import { closing, eventually } from "../../stores/journal.test-kit.ts";
import { Pool } from "../../stores/postgres/database.ts";
import { postgresStore } from "../../stores/postgres/index.ts";
import { skipPgBouncer, throughPgBouncer } from "../../stores/postgres/pgbouncer.test-kit.ts";
import { runSql } from "../../stores/postgres/server.test-kit.ts";
import { clusterOn, gatedWrite, sharedDatabase } from "./cluster.test-kit.ts";

describe.skipIf(skipPgBouncer)("behind PgBouncer", () => {
  const database = sharedDatabase();

  test("in session mode a worker drives a run, a cancel reaches it, and a closed store's claim is free", async () => {
    const url = await throughPgBouncer(database(), "pool_mode = session", "default_pool_size = 60");
    const write = gatedWrite();
    const cluster = clusterOn(url, write.options);
    const server = await cluster.server();
    await cluster.worker();
    const cancelled = await cluster.agent.enqueue("pay");
    await server.drive(cancelled);
    await eventually(() => expect(write.state.started).toBe(1));
    const cancelling = cluster.agent.cancel(cancelled.runId);
    await eventually(async () => expect(await cluster.types(cancelled)).toContain("run.interrupted"));
    write.open();
    await cancelling;
    const run = await cluster.agent.enqueue("pay");
    await server.drive(run);
    await cluster.reaches(run, "completed");

    const holder = postgresStore(url);
    await holder.claim("t");
    await expect(cluster.agent.store.claim("t")).rejects.toMatchObject({ code: "thread_busy" });
    await holder.close();
    await eventually(() => cluster.agent.store.claim("t"));
  });

  test("a slow statement runs once, also when the pooler has no session to spare for asking about it", async () => {
    const slowly = async (size) => {
      const pool = new Pool(await throughPgBouncer(database(), `default_pool_size = ${size}`), { silenceMs: 200 });
      onTestFinished(() => pool.close());
      return pool.queryOnce("SELECT FROM pg_sleep(1)");
    };
    expect(await Promise.all([slowly(1), slowly(5)])).toEqual([[{}], [{}]]);
  });

  test.for(
    [["pool_mode = transaction"], ["pool_mode = transaction", "server_round_robin = 1"], ["pool_mode = statement"]].map(
      (settings) => ({ settings }),
    ),
  )("$settings is refused at the start, by its cause", async ({ settings }) => {
    const url = await throughPgBouncer(database(), ...settings);
    await Promise.all([1, 2].map(() => runSql(url, "SELECT pg_sleep(0.05)")));
    await expect(closing(postgresStore(url)).listRuns()).rejects.toThrow("transaction or statement mode");
    await expect(clusterOn(url, gatedWrite().options).worker()).rejects.toThrow("pool_mode to session");
  });
});
