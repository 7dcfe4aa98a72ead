// Compares `glassloop serve` on an empty SQLite database with one that has many waiting runs, a third each for
// approval, input and a timer. Then one in a hundred comes due within ten seconds. Exits 1 if a run does not go on.
//
//   npm run script bench/load/waiting.ts -- [--runs 100000]
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import type { JournalEvent } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { scriptedEndpoint } from "glassloop/testing";
import { install, type Server, spreadOf, startServer } from "./server.ts";

const TOOLS = ["refund", "confirm", "remind"] as const;
const BATCH = 500;
const STARTS = 3;
const IDLE_MS = 2500;
const DUE_WITHIN_MS = 10_000;
const PATIENCE_MS = 60_000;

const runs = Number(parseArgs({ options: { runs: { type: "string", default: "100000" } } }).values.runs);
if (!(Number.isInteger(runs) && runs >= 100)) throw new Error("Usage: waiting.ts [--runs N], with N at least 100");

const folder = await install(join(import.meta.dirname, "agent.ts"));
const model = await scriptedEndpoint(
  ({ messages }) => {
    const tool = TOOLS.find((name) => JSON.stringify(messages.at(-1)).includes(`Please ${name}`));
    return tool ? { tool, input: { order: 1 } } : "Done.";
  },
  { keepRequests: false },
);

async function post(server: Server, path: string, body: object): Promise<{ runId: string }> {
  const headers = { "content-type": "application/json", accept: "application/json" };
  const response = await fetch(server.url + path, { method: "POST", headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} gave ${response.status}: ${await response.text()}`);
  return (await response.json()) as { runId: string };
}

/** The best of a few starts, and what the last holds once its sweeps have run. It is left running. */
async function measure(): Promise<{ server: Server; figures: Record<string, number> }> {
  let server = await startServer(folder, model.baseURL);
  let { startUpMs } = server;
  for (let start = 1; start < STARTS; start++) {
    await server.stop();
    server = await startServer(folder, model.baseURL);
    startUpMs = Math.min(startUpMs, server.startUpMs);
  }
  await sleep(IDLE_MS);
  const { residentMb, heapMb } = await server.usage({ collect: true });
  const figures = { startUpMs: Math.round(startUpMs), residentMb: Math.round(residentMb), heapMb: +heapMb.toFixed(1) };
  return { server, figures };
}

const empty = await measure();
const store = sqliteStore(join(folder, "load.db"));
const originals: JournalEvent[][] = [];
for (const tool of TOOLS) {
  originals.push(await store.readRun((await post(empty.server, "/chat", { input: `Please ${tool}.` })).runId));
}
await empty.server.stop();

/** Driving each would take minutes, so the runs are copies of three that the server drove. */
async function copy(original: readonly JournalEvent[], runId: string, wakeAt?: number): Promise<void> {
  const last = original.at(-1);
  if (last?.type !== "run.finished" || last.status !== "waiting") throw new Error("The original does not wait.");
  const text = JSON.stringify(original).replaceAll(last.runId, runId).replaceAll(last.threadId, runId);
  const claim = await store.claim(runId);
  await claim.append(JSON.parse(wakeAt ? text.replaceAll(String(last.wakeAt), String(wakeAt)) : text));
  await claim.release();
}

const idOf = (place: number): string => `run-${String(place).padStart(7, "0")}`;
for (let from = 0; from < runs; from += BATCH) {
  const places = Array.from({ length: Math.min(BATCH, runs - from) }, (_, offset) => from + offset);
  await Promise.all(places.map((place) => copy(originals[place % TOOLS.length] ?? [], idOf(place))));
}

const full = await measure();
const firstAt = Date.now() + 2000;
const due = Array.from({ length: Math.round(runs / 100) }, (_, place) => idOf(runs + place));
const wakeAtOf = (place: number): number => firstAt + Math.round((place * DUE_WITHIN_MS) / due.length);
await Promise.all(due.map((runId, place) => copy(originals[2] ?? [], runId, wakeAtOf(place))));
await post(full.server, `/runs/${idOf(0)}/decisions`, { decisions: { "1.1": { type: "approve" } } });
await post(full.server, `/runs/${idOf(1)}/input/confirmation`, {});

const lateMs: number[] = [];
let completed = 0;
for (const runId of [idOf(0), idOf(1), ...due]) {
  const isDone = async (): Promise<boolean> => (await store.getRun(runId))?.status === "completed";
  while (!(await isDone()) && Date.now() < firstAt + PATIENCE_MS) await sleep(200);
  if (await isDone()) completed++;
  const events = await store.readRun(runId);
  const timer = events.find((event) => event.type === "timer.set");
  // Until a driver has the run, and not only until it is queued.
  const driven = events.findLast((event) => event.type === "run.resumed" && !event.queued);
  if (timer && driven) lateMs.push(driven.at - timer.wakeAt);
}
await Promise.all([full.server.stop(), store.close()]);

const report = { runs, empty: empty.figures, full: full.figures, due: due.length, fired: lateMs.length, completed };
console.log(JSON.stringify({ ...report, timersLateMs: spreadOf(lateMs) }, undefined, 2));
process.exit(completed === due.length + 2 && lateMs.length === due.length && Math.min(...lateMs) >= 0 ? 0 : 1);
