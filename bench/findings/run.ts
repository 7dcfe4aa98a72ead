/**
 * Times `GET /findings` on a server with a SQLite journal, and how long it keeps the server's event loop waiting.
 *
 *   npm run script -- bench/findings/run.ts [RUNS]
 *
 * Each run has three steps and two results of about 1 KB. One in ten has a failed call, and one in ten a figure from nowhere.
 */
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { monitorEventLoopDelay } from "node:perf_hooks";
import { Agent, type JournalEvent, tool } from "glassloop";
import type { Survey } from "glassloop/inspect";
import { serve } from "glassloop/server";
import { sqliteStore } from "glassloop/sqlite";
import { scriptedModel } from "glassloop/testing";

const runs = Number(process.argv[2] ?? 10_000);
const rows = Array.from({ length: 20 }, (_, at) => ({ id: `A-${100 + at}`, name: "Hex bolt", price: 12.5 + at }));
const look = tool({
  name: "look",
  description: "Look up",
  input: { type: "object", properties: { what: { type: "string" } } },
  effect: "read",
  run: ({ what }) => (what === "broken" ? Promise.reject(new Error("Down")) : rows),
});

const samples: JournalEvent[][] = [];
for (let kind = 0; kind < 10; kind++) {
  const calls = [kind === 0 ? "broken" : "bolts", "nuts"].map((what) => ({ tool: "look", input: { what } }));
  const agent = new Agent({
    model: scriptedModel([...calls, `A-101 costs ${kind === 1 ? 777 : 13.5}.`]),
    tools: [look],
  });
  samples.push(await agent.store.readRun((await agent.run("What does a bolt cost?")).runId));
}

const folder = mkdtempSync(join(tmpdir(), "glassloop-bench-"));
const store = sqliteStore(join(folder, "journal.db"));
for (let at = 0; at < runs; at++) {
  const claim = await store.claim(`run${at}`);
  const own = { runId: `run${at}`, threadId: `run${at}`, at: Date.now() };
  await claim.append((samples[at % samples.length] ?? []).map((event) => ({ ...event, ...own })));
  await claim.release();
}

const server = await serve(new Agent({ model: scriptedModel([]), store }), { port: 0, log: false });
const findings = async (limit: number): Promise<Survey> =>
  (await fetch(new URL(`findings?limit=${limit}`, server.url))).json() as Promise<Survey>;
await findings(1);
const delay = monitorEventLoopDelay({ resolution: 1 });
delay.enable();
const [started, cpu] = [performance.now(), process.cpuUsage()];
const survey = await findings(runs);
const { user, system } = process.cpuUsage(cpu);
console.table({
  runs: survey.runs,
  flagged: survey.flagged,
  seconds: (performance.now() - started) / 1000,
  "CPU seconds": (user + system) / 1e6,
  "event loop p99, ms": delay.percentile(99) / 1e6,
  "event loop longest, ms": delay.max / 1e6,
});
await server.close();
await store.close();
rmSync(folder, { recursive: true });
