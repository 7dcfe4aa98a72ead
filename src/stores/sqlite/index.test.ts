import { spawnSync } from "node:child_process";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { DatabaseSync } from "@photostructure/sqlite";
import { describe, expect, test } from "vitest";
import { storeContract } from "../contract.test-kit.ts";
import { closing, eventually, inAnotherProcess, record, started, tempFolder } from "../journal.test-kit.ts";
import { processContract } from "../processes.test-kit.ts";
import { GroupCommit } from "./group-commit.ts";
import { sqliteStore } from "./index.ts";
import { migrate, openDatabase } from "./open.ts";

const newPath = () => join(tempFolder(), "new", "journal.db");
const opening = (path) => `const store = sqliteStore(${JSON.stringify(path)}); const claim = await store.claim("t");`;

const part = (...migrations) => ({ name: "part", migrations });

function tamper(path, sql) {
  const db = new DatabaseSync(path);
  db.exec(sql);
  db.close();
}

describe("contract", () => storeContract(async () => closing(sqliteStore(newPath()))));
describe("across processes", () => processContract(sqliteStore, async () => newPath()));

test("SQLite is 3.51.3 or later, in which a checkpoint that races a write loses no commit", () => {
  const db = openDatabase(":memory:", part());
  const [major, minor, patch] = db.get("SELECT sqlite_version() AS version").version.split(".").map(Number);
  expect(major * 1e6 + minor * 1e3 + patch).toBeGreaterThanOrEqual(3_051_003);
  db.close();
});

test("a new file is private, marked as ours and in WAL mode", async () => {
  const path = newPath();
  await record(closing(sqliteStore(path)), "t", "r", started(""));
  for (const file of [dirname(path), path, `${path}-wal`, `${path}-holders`])
    expect(statSync(file).mode & 0o077).toBe(0);
  expect(readFileSync(path)[18]).toBe(2);
  await sqliteStore(path).close();
  expect(readFileSync(path).toString("latin1", 68, 72)).toBe("glop");
});

test.for([
  ["text", (path) => writeFileSync(path, "notes\n".repeat(500)), "not a glassloop database"],
  ["one byte", (path) => writeFileSync(path, "\n"), "not a glassloop database"],
  ["another program's tables", (path) => tamper(path, "CREATE TABLE theirs (a)"), "another program's"],
  ["another program's id", (path) => tamper(path, "PRAGMA application_id = 7"), "another program's"],
  [
    "a newer format",
    (path) =>
      tamper(
        path,
        `PRAGMA application_id = ${0x676c6f70}; CREATE TABLE formats (component, format);
         INSERT INTO formats VALUES ('journal', 99)`,
      ),
    "has format 99",
  ],
])("a file with %s is refused and left untouched", ([, make, message]) => {
  const folder = tempFolder();
  const path = join(folder, "file");
  make(path);
  const bytes = readFileSync(path);
  expect(() => sqliteStore(path)).toThrow(
    expect.objectContaining({ code: "format", message: expect.stringContaining(message) }),
  );
  expect(readFileSync(path).equals(bytes)).toBe(true);
  expect(readdirSync(folder)).toEqual(["file"]);
});

test("each migration runs once, and one that fails changes nothing", () => {
  const steps = ["CREATE TABLE a (n)", "INSERT INTO a VALUES (1)"];
  const db = openDatabase(newPath(), part(steps[0]));
  expect(() => migrate(db, part(...steps, "nonsense"))).toThrow("syntax error");
  migrate(db, part(...steps));
  migrate(db, part(...steps));
  expect(db.all("SELECT n FROM a")).toEqual([{ n: 1 }]);
  db.close();
});

test("a link to the file sees the same claims", async () => {
  const path = newPath();
  await closing(sqliteStore(path)).claim("t");
  symlinkSync(path, `${path}.link`);
  await expect(closing(sqliteStore(`${path}.link`)).claim("t")).rejects.toMatchObject({ code: "thread_busy" });
});

test.runIf(process.platform === "linux")("a zombie holds no claim, and its lock file is swept", async () => {
  const path = newPath();
  const neverReaps = ["sh", "-c", 'exec 3<&0; "$@" <&3 & exec sleep 60', "sh"];
  const pid = Number(
    await inAnotherProcess(`${opening(path)} console.log(process.pid); stay();`, neverReaps).nextLine(),
  );
  const store = closing(sqliteStore(path));
  await expect(store.claim("t")).rejects.toMatchObject({ code: "thread_busy" });
  process.kill(pid, "SIGKILL");
  await eventually(() => store.claim("t"));
  expect(readFileSync(`/proc/${pid}/stat`, "utf8")).toContain(") Z ");
  await store.close();
  await closing(sqliteStore(path)).claim("t");
  expect(readdirSync(`${path}-holders`)).toHaveLength(1);
});

const container = ["unshare", "--pid", "--fork", "--kill-child"];
test.runIf(spawnSync("unshare", [...container.slice(1), "true"]).status === 0)(
  "a holder whose pid means nothing here is alive until it dies",
  async () => {
    const path = newPath();
    const other = inAnotherProcess(`${opening(path)} console.log(process.pid); stay();`, container);
    expect(await other.nextLine()).toBe("1");
    const store = closing(sqliteStore(path));
    await expect(store.claim("t")).rejects.toMatchObject({ code: "thread_busy" });
    other.process.kill("SIGKILL");
    await eventually(() => store.claim("t"));
  },
);

test.skipIf(spawnSync("strace", ["true"]).status !== 0)("only a sync append waits for the disk", async () => {
  const folder = tempFolder();
  const log = join(folder, "calls");
  const other = inAnotherProcess(
    `${opening(join(folder, "db"))} let seq = 0;
    for (const sync of [false, true, false]) { console.log("append"); await claim.append([note("t", ++seq)], { sync }); }
    console.log("append");`,
    ["strace", "-o", log, "-e", "trace=fsync,fdatasync,write,writev"],
  );
  await other.exited;
  const appends = readFileSync(log, "utf8").split('"append').slice(1, -1);
  expect(appends.map((calls) => /sync\(/.test(calls))).toEqual([false, true, false]);
});

test("a file that cannot grow refuses the append and keeps what was committed", async () => {
  const path = newPath();
  const other = inAnotherProcess(
    `process.on("SIGXFSZ", () => {}); ${opening(path)} let seq = 0;
    try { for (;;) { await claim.append([note("t", seq + 1, "x".repeat(20000))]); seq++; } }
    catch ({ code, message }) { await claim.release(); await store.close(); console.log(JSON.stringify({ seq, code, message })); }`,
    ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"],
  );
  const { seq, ...error } = JSON.parse(await other.nextLine());
  expect(error).toEqual({ code: "unavailable", message: expect.stringContaining("the disk is full") });
  expect(seq).toBeGreaterThan(0);
  expect((await closing(sqliteStore(path)).claim("t")).events).toHaveLength(seq);
});

test("the check fails for as long as the append that failed would not fit", async () => {
  const other = inAnotherProcess(
    `process.on("SIGXFSZ", () => {}); ${opening(newPath())}
    const check = () => store.check().then(() => "ok", ({ code }) => code);
    const before = await check();
    await claim.append([note("t", 1, "x".repeat(2e6))]).catch(() => claim.append([note("t", 1)]));
    console.log(before, await check(), await check(), (await store.readThread("t")).length);`,
    ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh"],
  );
  expect(await other.nextLine()).toBe("ok unavailable unavailable 1");
});

test("a write too large for the space left fails alone", async () => {
  const db = openDatabase(newPath(), part("CREATE TABLE a (text)"));
  db.exec("PRAGMA max_page_count = 20");
  const commits = new GroupCommit(db);
  const insert = (size) => commits.submit(() => db.run("INSERT INTO a VALUES (?)", ["x".repeat(size)]));
  expect(await Promise.allSettled([1, 1e6, 2].map(insert))).toMatchObject([
    { value: 1 },
    { reason: { code: "unavailable", message: expect.stringContaining("the disk is full.") } },
    { value: 1 },
  ]);
  expect(db.all("SELECT text FROM a")).toEqual([{ text: "x" }, { text: "xx" }]);
  db.close();
});

test("processes that delete and write at the same time all succeed", async () => {
  const path = newPath();
  const others = ["a", "b", "c"].map((name) =>
    inAnotherProcess(`const store = sqliteStore(${JSON.stringify(path)});
      for (let n = 0; n < 60; n++) {
        await (await store.claim("${name}")).append([note("${name}", 1)]);
        await store.deleteThread("${name}");
      }`),
  );
  expect(await Promise.all(others.map((other) => other.exited))).toEqual(Array(3).fill([0, null]));
});
