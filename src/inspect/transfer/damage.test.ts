import { chmodSync, copyFileSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { exportAll, importJournal } from "../../entries/inspect.ts";
import { sqliteMemory, sqliteStore } from "../../entries/sqlite.ts";
import {
  closing,
  finished,
  inAnotherProcess,
  note,
  record,
  started,
  tempFolder,
} from "../../stores/journal.test-kit.ts";
import { memoryStore } from "../../stores/memory.ts";

const PAGE = 4096;
const THREADS = Array.from({ length: 12 }, (_, n) => `thread-${n}`);
const start = (task) => started(task, { today: "Monday", limits: { steps: 1, callsPerStep: 1 } });

async function filled(path) {
  const [store, memory] = [sqliteStore(path), sqliteMemory(path)];
  for (const [index, id] of THREADS.entries()) {
    await record(store, id, `${id}-a`, start("first"), finished());
    await record(store, id, `${id}-b`, start("second"));
    await record(store, id, `${id}-b`, note("x".repeat(index === 5 ? 9000 : 900)), finished());
  }
  await memory.add(
    "ann",
    THREADS.map((id) => ({ id, text: "y".repeat(900) })),
  );
  return { store, close: () => Promise.all([store.close(), memory.close()]) };
}

async function exported(path) {
  const options = { readOnly: true };
  const [store, memory] = [sqliteStore(path, options), sqliteMemory(path, options)];
  const lost = [];
  const file = await text(exportAll(store, { memory, onUnreadable: (what) => lost.push(what) }));
  const damage = await store.findDamage();
  await Promise.all([store.close(), memory.close()]);
  return { file, lost, damage };
}

test("whichever page is damaged, the check says so, what is readable is exported and the rest is named", async () => {
  const path = join(tempFolder(), "journal.db");
  await (await filled(path)).close();
  const [bytes, sound] = [readFileSync(path), await exported(path)];
  expect([sound.lost, sound.damage]).toEqual([[], []]);
  let losses = 0;
  for (let start = PAGE; start < bytes.length; start += PAGE) {
    // Without the list of tables nothing can be read.
    if (bytes.subarray(start, start + PAGE).includes("CREATE ")) continue;
    const wasUsed = bytes.subarray(start + 8, start + PAGE).some(Boolean);
    writeFileSync(path, Buffer.from(bytes).fill(0xff, start, start + PAGE));
    const { file, lost, damage } = await exported(path);
    if (wasUsed) expect(damage).not.toEqual([]);
    expect(lost.length === 0).toBe(file === sound.file);
    if (lost.length === 0) continue;
    losses++;
    const [store, memory] = [memoryStore(), sqliteMemory(":memory:")];
    const { memories } = await importJournal(store, Readable.from([file]), { memory });
    await memory.close();
    expect(await store.listRuns({ status: "running" })).toEqual([]);
    for (const id of THREADS) {
      const isNamed = lost.some((what) => what.split(" ").includes(id) && what.startsWith("the thread"));
      expect(isNamed).toBe((await store.readThread(id)).length < 5);
    }
    expect(lost.some((what) => what.includes("memories"))).toBe(memories < THREADS.length);
    // A page that holds no rows itself hides all the pages below it.
    const isInterior = bytes[start] === 5;
    if (!isInterior) expect((await store.listRuns()).length + memories).toBeGreaterThanOrEqual(28);
  }
  expect(losses).toBeGreaterThan(5);
});

test("a file that was cut short gives what it has, and an export that nobody listens to rejects at its end", async () => {
  const path = join(tempFolder(), "journal.db");
  const store = sqliteStore(path);
  await record(store, "kept", "a", start("first"), finished());
  await record(store, "cut", "b", start("second"), note("x".repeat(40_000)), finished());
  await store.close();
  const bytes = readFileSync(path);
  const lastPageOfTask = Math.floor(bytes.lastIndexOf("xxxx") / PAGE);
  writeFileSync(path, bytes.subarray(0, lastPageOfTask * PAGE));
  const lines = [];
  const reading = async () => {
    for await (const line of exportAll(closing(sqliteStore(path, { readOnly: true })))) lines.push(line);
  };
  await expect(reading()).rejects.toThrow("The export lacks the thread cut.");
  expect(lines.at(-1)).toContain('"end":{"threads":1');
});

test.skipIf(process.platform === "win32")(
  "a read-only copy, with or without its log, is exported whole, refuses writes, and is left as it was",
  async () => {
    const source = join(tempFolder(), "journal.db");
    const copy = (suffixes) => {
      const path = join(tempFolder(), "journal.db");
      for (const suffix of suffixes) writeFileSync(path + suffix, readFileSync(source + suffix), { mode: 0o444 });
      chmodSync(dirname(path), 0o555);
      onTestFinished(() => chmodSync(dirname(path), 0o700));
      return path;
    };
    const { close } = await filled(source);
    const paths = [copy(["", "-wal", "-shm"]), copy(["", "-wal"])];
    await close();
    paths.push(copy([""]));
    const reader = inAnotherProcess(`import { exportAll } from "../inspect/transfer/export.ts";
      import { sqliteMemory } from "../memory/sqlite.ts";
      if (process.getuid() === 0) process.setuid("nobody");
      for (const path of ${JSON.stringify(paths)}) {
        const store = sqliteStore(path);
        let file = "";
        for await (const line of exportAll(store, { memory: sqliteMemory(path) })) file += line;
        console.log(JSON.stringify([file, await store.check().catch(({ message }) => message)]));
      }`);
    const { file } = await exported(source);
    for (const _ of paths)
      expect(JSON.parse(await reader.nextLine())).toEqual([file, expect.stringContaining("read-only")]);
    expect(paths.map((path) => readdirSync(dirname(path)).length)).toEqual([3, 2, 1]);
  },
);

test("a file of the last release is exported without being migrated", async () => {
  const path = join(tempFolder(), "journal.db");
  copyFileSync(new URL("../../stores/fixtures/sqlite-2.db", import.meta.url), path);
  const bytes = readFileSync(path);
  expect((await exported(path)).file).toContain('"end":{"threads":2,"memories":2}');
  expect(readFileSync(path).equals(bytes)).toBe(true);
});
