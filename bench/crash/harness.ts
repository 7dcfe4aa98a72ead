import { ok, strictEqual } from "node:assert";
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import type { JournalEvent, Store } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { doomed } from "./doomed.ts";
import { RUN_ID, readLedger, SCENARIOS, type ScenarioName, seeThrough } from "./scenario.ts";
import { type Evidence, violations } from "./verdict.ts";

export type Kill = { readonly afterEvents: number } | { readonly afterMs: number };

export interface Trial {
  readonly killed: boolean;
  /** How many events the victim had stored. */
  readonly events: number;
  readonly livedMs: number;
  readonly unknownOutcomes: number;
  readonly evidence: Evidence;
  /** The promises that were broken. */
  readonly broken: readonly string[];
}

const VICTIM = join(import.meta.dirname, "../../node_modules/.cache", `crash-victim-${process.pid}.mjs`);

/** Bundled once, so that hundreds of processes need not each compile it. Gives the function that removes it. */
export async function buildVictim(): Promise<() => void> {
  const entryPoints = [join(import.meta.dirname, "victim.ts")];
  const alias = Object.fromEntries(
    Object.entries({
      glassloop: "index",
      "glassloop/sqlite": "entries/sqlite",
      "glassloop/testing": "testing/index",
    }).map(([name, file]) => [name, join(import.meta.dirname, `../../src/${file}.ts`)]),
  );
  await build({
    entryPoints,
    outfile: VICTIM,
    alias,
    bundle: true,
    packages: "external",
    format: "esm",
    platform: "node",
  });
  return () => rmSync(VICTIM);
}

async function startVictim(...args: string[]): Promise<ChildProcess> {
  const victim = fork(VICTIM, args, { execArgv: [] });
  await once(victim, "message");
  return victim;
}

async function inFolder<Result>(work: (folder: string, store: Store) => Promise<Result>): Promise<Result> {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-crash-"));
  const store = sqliteStore(join(folder, "journal.db"));
  const { now } = Date;
  try {
    return await work(folder, store);
  } finally {
    Date.now = now;
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

async function allEvents(store: Store): Promise<JournalEvent[]> {
  const runs = await store.listRuns();
  return (await Promise.all(runs.map(({ runId }) => store.readRun(runId)))).flat();
}

/** Kills a real process in the middle of the scenario, and finishes the run from here. */
export function crashTrial(name: ScenarioName, kill?: Kill): Promise<Trial> {
  return inFolder(async (folder, store) => {
    const victim = await startVictim(
      folder,
      name,
      "play",
      ...(kill && "afterEvents" in kill ? [String(kill.afterEvents)] : []),
    );
    const startedAt = performance.now();
    victim.send("go");
    const timer = kill && "afterMs" in kill ? setTimeout(() => victim.kill("SIGKILL"), kill.afterMs) : undefined;
    const [code, signal] = await once(victim, "exit");
    const livedMs = performance.now() - startedAt;
    clearTimeout(timer);
    ok(code === 0 || signal === "SIGKILL", `the victim failed by itself, with ${code}`);
    return { ...(await finish(name, folder, store)), killed: signal === "SIGKILL", livedMs };
  });
}

/** The same without a process: the store is closed under the run, whose write never returns. */
export function haltTrial(name: ScenarioName, afterEvents: number): Promise<Trial> {
  return inFolder(async (folder, store) => {
    const own = sqliteStore(join(folder, "journal.db"));
    const killed = await new Promise<boolean>((resolve, reject) => {
      const agent = SCENARIOS[name].agent(
        folder,
        doomed(own, afterEvents, () => new Promise(() => resolve(true))),
      );
      seeThrough(agent, folder).then(() => resolve(false), reject);
    });
    await own.close();
    return { ...(await finish(name, folder, store)), killed, livedMs: 0 };
  });
}

async function finish(name: ScenarioName, folder: string, store: Store): Promise<Omit<Trial, "killed" | "livedMs">> {
  const [stored, doneBefore] = [await allEvents(store), readLedger(folder).length];
  const { result, unknownOutcomes } = await seeThrough(SCENARIOS[name].agent(folder, store), folder);
  const evidence = {
    output: result.output,
    stored,
    doneBefore,
    events: await allEvents(store),
    ledger: readLedger(folder),
  };
  return { events: stored.length, unknownOutcomes, evidence, broken: violations(SCENARIOS[name], evidence) };
}

/** Two processes approve and resume one run at the same moment. Gives how often the write happened. */
export function raceTrial(): Promise<number> {
  return inFolder(async (folder, store) => {
    strictEqual((await SCENARIOS.calls.agent(folder, store).run("go", { runId: RUN_ID })).status, "waiting");
    const rivals = await Promise.all([
      startVictim(folder, "calls", "approve"),
      startVictim(folder, "calls", "approve"),
    ]);
    for (const rival of rivals) rival.send("go");
    await Promise.all(rivals.map((rival) => once(rival, "exit")));
    return readLedger(folder).filter(({ tool }) => tool === "mail").length;
  });
}
