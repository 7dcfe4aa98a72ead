// How long memory's deletions take in SQLite, and the longest that each holds the event loop. Flags: --exchanges 20000
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { sqliteMemory } from "glassloop/sqlite";

const COUNT = Number(parseArgs({ options: { exchanges: { type: "string", default: "20000" } } }).values.exchanges);
const word = (): string => `w${Math.floor(50_000 ** Math.random()).toString(36)}x`;

const folder = mkdtempSync(join(tmpdir(), "memory-delete-"));
const memory = sqliteMemory(join(folder, "memory.db"));
await memory.add("ann", [{ id: "fact", text: "Lives by the sea." }]);
await memory.add(
  "ann",
  Array.from({ length: COUNT }, (_, n) => ({
    kind: "exchange",
    text: `Assistant: ${Array.from({ length: 30 }, word).join(" ")}`,
    source: `thread${n % 10}`,
    derivedFrom: n % 10 === 1 ? ["fact"] : [],
  })),
);

console.log("| Deleting | Took, ms | Event loop held, ms |\n| --- | --- | --- |");
for (const [name, work] of Object.entries({
  [`A thread of ${COUNT / 10} exchanges`]: () => memory.forgetThreads("ann", ["thread0"]),
  [`A fact that ${COUNT / 10} answers drew on`]: () => memory.forget("ann", "fact"),
  [`A user with ${COUNT * 0.8}`]: () => memory.deleteUser("ann"),
})) {
  const loop = monitorEventLoopDelay({ resolution: 1 });
  loop.enable();
  await sleep(5);
  const startedAt = performance.now();
  await work();
  const took = performance.now() - startedAt;
  await sleep(5);
  loop.disable();
  console.log(`| ${name} | ${took.toFixed(0)} | ${(loop.max / 1e6).toFixed(0)} |`);
}
await memory.close();
rmSync(folder, { recursive: true });
