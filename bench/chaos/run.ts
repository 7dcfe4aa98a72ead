// Three trials on loopback, each with 2 servers, 3 workers and a Postgres of its own: a calm one for speed and cost,
// one that kills a worker under the default lock time,
// and one with many faults, in which a quarter of the runs have children, `once`, a timer and input.
// Exits 1 if a promise is broken.
//
//   npm run script bench/chaos/run.ts -- [--runs 2000] [--only calm|kill|chaos] [--max-seconds 240] [--statements]
//     [--warm-up 0]
//
// --warm-up sends that many runs before the calm trial is timed, since V8 is still compiling through the first thousands.
// --statements lists what the calm trial asked of Postgres, which needs pg_stat_statements.
import { once } from "node:events";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Agent, type Store } from "glassloop";
import { postgresStore } from "glassloop/postgres";
import { untilInterrupted } from "../../scripts/cluster.ts";
import { install } from "../load/server.ts";
import { submitRuns } from "./clients.ts";
import { Cluster } from "./cluster.ts";
import { type Cost, Database } from "./database.ts";
import { injectFaults, type Stage, until } from "./faults.ts";
import { begunAfterWaking, type StoredRun, violations, waitsIn } from "./verdict.ts";
import { startWorld } from "./world.ts";

const LATE_MS = 2000;

const { values } = parseArgs({
  options: {
    runs: { type: "string", default: "2000" },
    "warm-up": { type: "string", default: "0" },
    statements: { type: "boolean" },
    only: { type: "string" },
    "max-seconds": { type: "string", default: "240" },
  },
});
const runs = Number(values.runs);
const warmUp = Number(values["warm-up"]);
const maxSeconds = Number(values["max-seconds"]);
const kinds = ["calm", "kill", "chaos"].filter((kind) => (values.only ?? kind) === kind);
if (
  !(Number.isInteger(runs) && runs > 0 && Number.isInteger(warmUp) && warmUp >= 0 && maxSeconds > 0 && kinds.length > 0)
) {
  throw new Error("Usage: run.ts [--runs N] [--only calm|kill|chaos] [--max-seconds N] [--statements] [--warm-up N]");
}

const stop = new AbortController();
setTimeout(() => stop.abort(new Error(`Not finished in ${maxSeconds} s.`)), maxSeconds * 1000).unref();
void untilInterrupted().then(() => stop.abort(new Error("Interrupted.")));
const stopped = once(stop.signal, "abort").then(() => [String(stop.signal.reason)]);

async function storedRuns(store: Store): Promise<StoredRun[]> {
  const reader = new Agent({ store });
  const stored: StoredRun[] = [];
  for (const { runId, status } of await store.listRuns({ limit: Number.MAX_SAFE_INTEGER })) {
    const pending = status === "waiting" ? ((await reader.result(runId))?.pending ?? []) : [];
    const events = await store.readRun(runId);
    stored.push({
      runId,
      status,
      pending: pending.map(({ type }) => type),
      events: events.length,
      ...waitsIn(events),
    });
  }
  return stored;
}

function printCost(before: Cost, after: Cost, runs: number, steps: number): void {
  const per = (what: keyof Cost, count: number, scale = 1): string =>
    (((after[what] - before[what]) * scale) / count).toFixed(1);
  const line = (count: number): string =>
    `${per("commits", count)} commits, ${per("journalRows", count)} journal rows, ${per("queueRows", count)} queue rows, ` +
    `${per("walBytes", count, 1e-3)} kB of WAL, ${per("journalBytes", count, 1e-3)} kB kept, ` +
    `${per("cpuSeconds", count, 1e3)} ms of Postgres CPU`;
  console.log(`  a step: ${line(steps)}\n  a run:  ${line(runs)}`);
}

function printStatements(statements: Awaited<ReturnType<Database["statements"]>>): void {
  const each = (count: number): string => (count / runs).toFixed(2).padStart(6);
  const total = (what: "calls" | "plans"): string => each(statements.reduce((sum, row) => sum + row[what], 0));
  console.log(`  for a run:\n   calls  plans     ms\n  ${total("calls")} ${total("plans")}`);
  for (const { sql, calls, plans, ms } of statements.slice(0, 25)) {
    console.log(
      `  ${each(calls)} ${each(plans)} ${each(ms)}  ${sql.replace(/--.*/g, "").replace(/\s+/g, " ").slice(0, 100)}`,
    );
  }
}

async function trial(kind: string, stage: Stage): Promise<string[]> {
  const { cluster, database, world, store } = stage;
  cluster.keepsDefaultLock = kind === "kill";
  const countsStatements = values.statements && kind === "calm";
  if (countsStatements) await database.countStatements(() => cluster.postgres.restart());
  await Promise.all([cluster.addServer(), cluster.addServer(), ...[1, 2, 3].map(() => cluster.addWorker())]);
  // Postgres reports a backend's cost when it ends, so its figures take in the warm-up.
  const before = await database.cost();
  const earlier = kind === "calm" ? await submitRuns(stage, warmUp, false, runs) : [];
  if (countsStatements) await database.statements();
  const cpuBefore = await cluster.cpuSeconds();
  const began = Date.now();
  const [accepted, faults] = await Promise.all([
    submitRuns(stage, runs, kind === "chaos"),
    injectFaults(stage, runs, kind),
  ]);
  await until(stage, () => database.isAtRest(), 100);
  const seconds = (Date.now() - began) / 1000;
  const cpu = await cluster.cpuSeconds();
  // A woken worker gets the time to do wrong.
  if (kind === "chaos") await new Promise((resolve) => setTimeout(resolve, 2000));
  await cluster.stopProcesses();
  const theirs = "SELECT FROM pg_stat_activity WHERE application_name ~ '^(serve|worker)-'";
  await until(stage, async () => (await database.rows(theirs)).length === 0, 100);
  const after = await database.cost();
  const statements = countsStatements ? await database.statements() : [];

  const stored = await storedRuns(store);
  const evidence = {
    accepted: [...earlier, ...accepted],
    stored,
    faults,
    writes: world.writes,
    crashed: cluster.crashed,
  };
  const count = (wanted: string): number => stored.filter(({ status }) => status === wanted).length;
  const warmed = earlier.length > 0 ? `, after ${earlier.length} to warm up` : "";
  console.log(
    `${kind}: ${runs} runs in ${seconds.toFixed(1)} s, ${(runs / seconds).toFixed(0)} runs a second${warmed}`,
  );
  console.log(`  ${count("completed")} completed, ${count("waiting")} waiting, ${world.writes.length} writes made`);
  const late = stored.flatMap(({ wakes }) => wakes).sort((left, right) => left - right);
  if (late.length > 0)
    console.log(
      `  ${late.length} timers woken: ${late[late.length >> 1]} ms late at the median, ${late.at(-1)} at most`,
    );
  const second = (at: number): string => `${((at - began) / 1000).toFixed(1)} s`;
  for (const { name, inFlight, at, movedMs } of faults) {
    const moved = movedMs === undefined ? "" : `; its runs went on within ${movedMs} ms`;
    console.log(`  at ${second(at)}, ${name}: may leave ${inFlight.length} writes unknown${moved}`);
  }
  for (const { runId, wakes } of stored.filter(({ wakes }) => wakes.some((lateMs) => lateMs > LATE_MS)).slice(0, 12)) {
    const set = (await store.readRun(runId)).find((event) => event.type === "timer.set");
    console.log(`  a timer due at ${second(set?.wakeAt ?? Number.NaN)} was ${wakes} ms late`);
  }
  for (const [complaint, times] of cluster.complaints) console.log(`  logged ${times} times: ${complaint}`);
  if (kind === "chaos")
    console.log(`  tools begun by a woken worker for a run it had lost: ${begunAfterWaking(evidence)}`);
  // A restart clears Postgres's counters.
  else if (kind === "calm") {
    const all = await store.listRuns({ limit: stored.length });
    printCost(
      before,
      after,
      all.length,
      all.reduce((sum, run) => sum + run.steps, 0),
    );
    const spent = (["servers", "workers", "benchmark"] as const).map(
      (who) => `${who} ${(((cpu[who] - cpuBefore[who]) * 1000) / runs).toFixed(1)} ms`,
    );
    console.log(`  other CPU for a run: ${spent.join(", ")}`);
  }
  if (countsStatements) printStatements(statements);
  return violations(evidence);
}

const folder = await install(join(import.meta.dirname, "agent.ts"));
let failed = false;
for (const kind of kinds) {
  if (stop.signal.aborted) break;
  const world = await startWorld();
  const cluster = await Cluster.create(folder, world);
  const { url } = cluster.postgres;
  const stage: Stage = { cluster, world, database: new Database(url), store: postgresStore(url), signal: stop.signal };
  const broken = await Promise.race([trial(kind, stage), stopped]).catch((error) => [String(error)]);
  console.log(
    broken.length > 0 ? `  FAILED (${broken.length}):\n    ${broken.slice(0, 20).join("\n    ")}` : "  passed",
  );
  if (broken.length > 0) console.log(`  ${world.writes.length} writes so far; logs:`, cluster.complaints);
  failed ||= broken.length > 0;
  await cluster.stopProcesses();
  await Promise.all([stage.store.close(), stage.database.close(), world.close()]);
  await cluster.postgres.stop();
}
process.exit(failed || stop.signal.aborted ? 1 : 0);
