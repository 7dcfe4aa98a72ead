import { once } from "node:events";
import { connect, createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { startPostgres } from "../../../scripts/postgres.ts";
import { storeContract } from "../contract.test-kit.ts";
import { cancel, closing, eventually, inAnotherProcess, note, record, stamped, started } from "../journal.test-kit.ts";
import { processContract } from "../processes.test-kit.ts";
import { Pool } from "./database.ts";
import { connectionsOf, postgresStore } from "./index.ts";
import { freshDatabase, reusedDatabase, runSql, skipPostgres } from "./server.test-kit.ts";

/** A way to the server that can cut a connection just as the answer to a statement comes back. */
async function lossyRoute(url) {
  const target = new URL(url);
  const route = { url: "", loseAnswerTo: undefined, meanwhile: async () => {}, lost: 0 };
  const proxy = createServer((client) => {
    const server = connect(Number(target.port), target.hostname);
    let doomed = false;
    client.on("data", (data) => {
      if (route.loseAnswerTo && data.includes(route.loseAnswerTo)) [doomed, route.loseAnswerTo] = [true, undefined];
      server.write(data);
    });
    server.on("data", async (data) => {
      if (!doomed) return void client.write(data);
      if (!data.includes("Z\0\0\0\x05I")) return;
      route.lost += 1;
      await route.meanwhile();
      client.destroy();
    });
    client.on("error", () => {}).on("close", () => server.destroy());
    server.on("error", () => {}).on("close", () => client.destroy());
  }).listen(0, "127.0.0.1");
  await once(proxy, "listening");
  onTestFinished(() => void proxy.close());
  route.url = Object.assign(new URL(url), { host: `127.0.0.1:${proxy.address().port}` }).href;
  return route;
}

test("a URL that is not Postgres's is refused without being repeated", () => {
  for (const url of ["mysql://u:hunter2@127.0.0.1/db", "postgres://u:hunter2#@127.0.0.1/db"]) {
    expect(() => postgresStore(url)).toThrow(/^A Postgres URL looks like (?!.*hunter2)/);
  }
});

test.each([
  "postgres://u:hunter2@/db?host=/var/run/postgresql",
  "postgresql:///db?host=/var/run/postgresql&password=hunter2",
  "postgres://u:hunter2@%2Fvar%2Frun%2Fpostgresql/db",
  "POSTGRES://u:hunter2 50%@127.0.0.1:5432/my db",
  "postgres://u:hunter2@[::1]:5432/db",
  "postgres://u:123/hunter2@127.0.0.1/db",
  "pg://u:hunter2@127.0.0.1/db",
  "socket://u:hunter2@/var/run/postgresql?db=db",
  "socket:/var/run/postgresql?db=db",
  "/var/run/postgresql db",
  "postgres://",
])("%s is taken, as pg takes it, and is named without its password", (url) => {
  expect(() => new pg.Client(url)).not.toThrow();
  expect(new Pool(url).inSchema("other").name).toMatch(/^Postgres at (?!.*hunter2)/);
});

test("a pool that is told to persist outlasts any outage, and only for as long as it is told to", async () => {
  const pool = new Pool("postgres://127.0.0.1/never-opened");
  vi.useFakeTimers({ toFake: ["Date"] });
  onTestFinished(() => void vi.useRealTimers());
  const stopPersisting = pool.persist();
  let hours = 0;
  const away = async () => {
    vi.advanceTimersByTime(3_600_000);
    if (++hours === 4) stopPersisting();
    throw new Error("away");
  };
  await expect(pool.retry(away)).rejects.toMatchObject({ code: "unavailable" });
  expect(hours).toBe(4);
});

describe.skipIf(skipPostgres)("Postgres", () => {
  const emptyDatabase = reusedDatabase();
  describe("contract", () => storeContract(async () => closing(postgresStore(await emptyDatabase()))));
  describe("across processes", () => processContract(postgresStore, freshDatabase));

  test("a newer format and a missing database are named", async () => {
    const url = await freshDatabase();
    await closing(postgresStore(url)).listRuns();
    await runSql(url, "UPDATE glassloop_formats SET format = 99");
    await expect(closing(postgresStore(url)).claim("t")).rejects.toMatchObject({ code: "format" });
    await expect(closing(postgresStore(`${url}_no`)).listRuns()).rejects.toThrow(
      /^Cannot use Postgres at [^@]*does not exist/,
    );
  });

  test("a write whose answer is lost is neither doubled nor reported as failed", async () => {
    const url = await emptyDatabase();
    const route = await lossyRoute(url);
    const store = closing(postgresStore(route.url));
    await store.listRuns();
    route.loseAnswerTo = '"ticket"';
    const claim = await store.claim("t");
    route.loseAnswerTo = "INTO glassloop_inbox";
    await store.send("t", cancel("r"));
    const events = stamped("t", "r", 0, [started("one"), note("two")]);
    route.loseAnswerTo = '"first_seq"';
    await claim.append(events.slice(0, 1));
    route.loseAnswerTo = '"first_seq"';
    route.meanwhile = () => closing(postgresStore(url)).claim("t", { takeOver: true });
    await claim.append(events.slice(1));
    expect([route.lost, claim.epoch]).toEqual([4, 1]);
    expect(await store.readThread("t")).toEqual(events);
    expect(await runSql(url, "SELECT FROM glassloop_inbox")).toHaveLength(1);
  });

  test("a connection that falls silent in mid-query is replaced, and a statement that is only slow is not", async () => {
    const route = await lossyRoute(await emptyDatabase());
    const pool = new Pool(route.url, { silenceMs: 100 });
    onTestFinished(() => pool.close());
    route.loseAnswerTo = "'answer'";
    route.meanwhile = () => new Promise(() => {});
    const patient = new Pool(route.url, { silenceMs: 400 });
    onTestFinished(() => patient.close());
    const answers = [pool.query("SELECT 'answer' AS text"), patient.queryOnce("SELECT FROM pg_sleep(1.2)")];
    expect(await Promise.all(answers)).toEqual([[{ text: "answer" }], [{}]]);
    expect(route.lost).toBe(1);
  });

  test("a paused holder loses a run's threads, its sub-agents' too, and one that is awake keeps them", async () => {
    const url = await emptyDatabase();
    const other = inAnotherProcess(`const store = postgresStore("${url}"); stay();
      for (const name of ["t", "r-1.1", "r2"]) await store.claim(name);
      console.log("held");`);
    await other.nextLine();
    const store = closing(postgresStore(url));
    const { holders } = connectionsOf(store);
    expect(await holders.evictIfSilent({ runId: "r", threadId: "t" }, 20_000)).toBe(false);
    other.process.kill("SIGSTOP");
    expect(await holders.evictIfSilent({ runId: "r", threadId: "t" }, 200)).toBe(true);
    const claims = await Promise.allSettled(["t", "r-1.1", "r2"].map((name) => store.claim(name)));
    expect(claims.map(({ status }) => status)).toEqual(["fulfilled", "fulfilled", "rejected"]);
  });

  test("a tool is not started on an answer that came after the claim had gone", async () => {
    const url = await emptyDatabase();
    const route = await lossyRoute(url);
    const claim = await closing(postgresStore(route.url)).claim("t");
    route.loseAnswerTo = '"first_seq"';
    route.meanwhile = () => Promise.all([closing(postgresStore(url)).claim("t", { takeOver: true }), sleep(600)]);
    const intent = stamped("t", "r", 0, [{ type: "tool.started", callId: "1.1" }]);
    await expect(claim.append(intent, { sync: true })).rejects.toMatchObject({ code: "claim_lost" });
  });

  test("closing lets statements that wait for a connection finish", async () => {
    const store = postgresStore(await emptyDatabase());
    const { pool } = connectionsOf(store);
    const answers = Promise.all(Array.from({ length: 15 }, (_, n) => pool.query("SELECT $1::int AS n", [n])));
    await store.close();
    expect(await answers).toEqual(Array.from({ length: 15 }, (_, n) => [{ n }]));
  });

  test("an append that the server refuses fails alone", async () => {
    const store = closing(postgresStore(await emptyDatabase()));
    const [bad, good] = await Promise.all([store.claim("bad"), store.claim("good")]);
    const results = await Promise.allSettled([
      bad.append(stamped("bad", "b", 0, [started("", { at: "noon" })])),
      good.append(stamped("good", "g", 0, [started("")])),
    ]);
    expect(results).toMatchObject([{ reason: { code: "unavailable" } }, { status: "fulfilled" }]);
  });

  test("claims, appends and releases that wait share a commit, which a locked thread does not hold up", async () => {
    const url = await emptyDatabase();
    const store = closing(postgresStore(url));
    const [appending, leaving] = await Promise.all([store.claim("appending"), store.claim("leaving")]);
    for (const name of ["locked", "free"]) await record(store, name, name, started(name));
    const locker = await connectionsOf(store).pool.connect();
    onTestFinished(() => locker.end());
    await locker.query("BEGIN; SELECT FROM glassloop_threads WHERE name = 'locked' FOR UPDATE");
    const locked = store.claim("locked");
    const [free] = await Promise.all([store.claim("free"), store.claim("new"), locker.query("SELECT")]);
    expect(free.events).toMatchObject([{ runId: "free" }]);
    await locker.query("COMMIT");
    expect((await locked).events).toMatchObject([{ runId: "locked" }]);
    await Promise.all([appending.append(stamped("appending", "a", 0, [note("")])), leaving.release(), free.release()]);
    const commits = `SELECT xmin::text FROM glassloop_threads WHERE name IN ('leaving', 'free')
      UNION SELECT xmin::text FROM glassloop_entries WHERE run_id = 'a'`;
    expect((await locker.query(commits)).rows).toHaveLength(1);
  });

  test("a claim has a tail of any size, and hears a message that came before it listened", async () => {
    const store = closing(postgresStore(await emptyDatabase()));
    const names = ["a", "b", "c"];
    const tails = await Promise.all(
      names.map((name) => record(store, name, name, ...Array(30).fill(note("x".repeat(1000))))),
    );
    const claims = await Promise.all(names.map((name) => store.claim(name)));
    expect(claims.map(({ events }) => events)).toEqual(tails);
    await store.send("a", cancel("a"));
    await store.send("b", cancel("b"));
    const firstMessage = (claim) => new Promise((resolve) => claim.listen(async (message) => resolve(message)));
    // Notifications come in order, so a's has gone by unheard.
    expect(await firstMessage(claims[1])).toEqual(cancel("b"));
    expect(await firstMessage(claims[0])).toEqual(cancel("a"));
  });

  test("an id's prefix is no pattern, and the newest run that has it is found", async () => {
    const store = closing(postgresStore(await emptyDatabase()));
    for (const id of ["a_%!\\long-2", "a_%!\\long-1", "ab-!\\long-3"]) await record(store, id, id, started(""));
    const ids = async (limit) =>
      (await store.listRuns({ idPrefix: "a_%!\\long", limit })).map(({ runId }) => runId.at(-1));
    expect([await ids(1), await ids(9)]).toEqual([["1"], ["1", "2"]]);
  });

  test("notifications come in order, equal ones included, until the subscription ends", async () => {
    const url = await emptyDatabase();
    const [from, to] = [0, 1].map(() => connectionsOf(closing(postgresStore(url))).notifications);
    const heard = [];
    const topic = `"; 北京 ${"x".repeat(100)}`;
    const stop = await to.subscribe(topic, (text) => heard.push(text));
    await to.subscribe("end", (text) => heard.push(text));
    const texts = ["a", "a", "", "1:北", "x".repeat(7900)];
    await Promise.all(texts.map((text) => from.publish(topic, text)));
    await eventually(() => expect(heard).toEqual(texts));
    stop();
    await Promise.all([from.publish(topic, "unheard"), from.publish("end", "end")]);
    await eventually(() => expect(heard).toEqual([...texts, "end"]));
    await expect(from.publish(topic, "北".repeat(2700))).rejects.toThrow("at most 7900 bytes");
  });

  test("a crash of the server delays appends, and loses no event, claim or message", { timeout: 90_000 }, async () => {
    const server = await startPostgres();
    onTestFinished(() => server.stop());
    const [store, rival] = [closing(postgresStore(server.url)), closing(postgresStore(server.url))];
    const claims = await Promise.all(Array.from({ length: 10 }, (_, n) => store.claim(`t${n}`)));
    await rival.claim("its own");
    const heard = [];
    claims[0].listen(async (message) => void heard.push(message));
    await connectionsOf(store).notifications.subscribe(
      "topic",
      () => {},
      () => heard.push("gap"),
    );
    let writing = true;
    const counts = claims.map(async (claim, n) => {
      let count = 0;
      while (writing) await claim.append(stamped(`t${n}`, `r${n}`, count++, [note("x")]));
      return count;
    });
    // Written with no notification, like a message that came while nobody was listening.
    const insert = `INSERT INTO glassloop_inbox (thread_name, ticket, message) VALUES ('t0', gen_random_uuid(), '"missed"')`;
    await runSql(server.url, insert);
    const slow = inAnotherProcess(`await postgresStore("${server.url}").claim("slow"); console.log("held"); stay();`);
    await slow.nextLine();
    slow.process.kill("SIGSTOP");
    await server.restart({ crash: true });
    // The paused holder cannot take its lock again until it wakes, yet its claim is not given away.
    const contested = rival.claim("slow").catch((error) => error);
    await expect(rival.claim("t1")).rejects.toMatchObject({ code: "thread_busy" });
    slow.process.kill("SIGCONT");
    expect(await contested).toMatchObject({ code: "thread_busy" });
    await eventually(() => expect(heard.toSorted()).toEqual(["gap", "missed"]));
    writing = false;
    for (const [n, count] of (await Promise.all(counts)).entries()) {
      expect((await rival.readThread(`t${n}`)).map((event) => event.seq)).toEqual(
        Array.from({ length: count }, (_, i) => i + 1),
      );
    }
  });
});
