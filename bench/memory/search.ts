// How long a search takes among one user's many memories, warm and as the first act of a new process.
//
//   tsx bench/memory/search.ts [--memories 100000] [--dimensions 1024] [--db FILE|postgres://…]
//
// A database that is named is kept, and filled only once. The embedder is synthetic and takes well under 1 ms.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Memory } from "glassloop";
import { postgresMemory } from "glassloop/postgres";
import { sqliteMemory } from "glassloop/sqlite";
import { memoryAt, queryNear, syntheticEmbedder } from "./corpus.ts";

const USER = "bench";
const BATCH = 1000;
const WARM_SEARCHES = 100;
const COLD_SEARCHES = 9;

const { values } = parseArgs({
  options: {
    memories: { type: "string", default: "100000" },
    dimensions: { type: "string", default: "1024" },
    db: { type: "string" },
    once: { type: "string" },
  },
});
const count = Number(values.memories);
const folder = values.db ? undefined : mkdtempSync(join(tmpdir(), "glassloop-bench-"));
const db = values.db ?? join(folder as string, "memory.db");
const isPostgres = /^postgres(ql)?:/u.test(db);

const opened = performance.now();
const memory = (isPostgres ? postgresMemory : sqliteMemory)(db, {
  embedder: syntheticEmbedder(Number(values.dimensions)),
});
try {
  if (values.once) {
    await memory.search(USER, values.once);
    console.log(performance.now() - opened);
  } else {
    await fill(memory);
    for (const words of [6, 40]) await timeWarm(memory, words);
    timeCold();
    if (!isPostgres) console.log(`File: ${Math.round(statSync(db).size / 2 ** 20)} MB`);
  }
} finally {
  await memory.close();
  if (folder) rmSync(folder, { recursive: true });
}

async function fill(into: Memory): Promise<void> {
  if ((await into.list(USER, { id: String(count - 1) })).length > 0) return;
  const started = performance.now();
  for (let start = 0; start < count; start += BATCH) {
    await into.add(
      USER,
      Array.from({ length: Math.min(BATCH, count - start) }, (_, index) => memoryAt(start + index)),
    );
  }
  console.log(`Added ${count} memories, ${Math.round((1000 * count) / (performance.now() - started))} a second`);
}

async function timeWarm(from: Memory, words: number): Promise<void> {
  const times: number[] = [];
  let hits = 0;
  for (let index = 0; index < WARM_SEARCHES; index++) {
    const target = (index * 7919) % count;
    const started = performance.now();
    await from.search(USER, queryNear(target, words));
    times.push(performance.now() - started);
    const [nearest] = await from.search(USER, queryNear(target, 0));
    if (nearest?.id === String(target)) hits++;
  }
  console.log(
    `Warm, ${words} words: ${summary(times)}; by meaning alone the target is first ${hits} times of ${WARM_SEARCHES}`,
  );
}

/** Opening the database and one search. The system's file cache is warm. */
function timeCold(): void {
  const times = Array.from({ length: COLD_SEARCHES }, (_, index) => {
    const flags = ["--db", db, "--dimensions", values.dimensions, "--once", queryNear(index, 6)];
    return Number(execFileSync(process.execPath, [...process.execArgv, import.meta.filename, ...flags]));
  });
  console.log(`New process, 6 words: ${summary(times)}`);
}

function summary(times: readonly number[]): string {
  const sorted = times.toSorted((left, right) => left - right);
  const at = (share: number): string => (sorted[Math.floor(share * sorted.length)] ?? 0).toFixed(0);
  return `median ${at(0.5)} ms, 95th percentile ${at(0.95)} ms`;
}
