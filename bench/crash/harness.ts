import { deepStrictEqual, ok, strictEqual } from "node:assert";
import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { build } from "esbuild";
import type { JournalEvent, Store } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { RUN_ID, readLedger, scenarioAgent, seeThrough, WRITES } from "./scenario.ts";

export type Kill = { readonly afterEvents: number } | { readonly afterMs: number };

export interface Trial {
  readonly killed: boolean;
  /** How many events the victim had stored. */
  readonly events: number;
  readonly livedMs: number;
  readonly unknownOutcomes: number;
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
  try {
    return await work(folder, store);
  } finally {
    await store.close();
    rmSync(folder, { recursive: true });
  }
}

async function allEvents(store: Store): Promise<JournalEvent[]> {
  const runs = await store.listRuns();
  return (await Promise.all(runs.map(({ runId }) => store.readRun(runId)))).flat();
}

/** Kills a real process in the middle of the scenario, finishes the run from here, and throws if a promise was broken. */
export function crashTrial(kill?: Kill): Promise<Trial> {
  return inFolder(async (folder, store) => {
    const victim = await startVictim(
      folder,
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

    const [stored, doneBefore] = [await allEvents(store), readLedger(folder).length];
    const { result, unknownOutcomes } = await seeThrough(scenarioAgent(folder, store), folder);
    const [events, ledger] = [await allEvents(store), readLedger(folder)];
    const keysOf = (list: readonly JournalEvent[]): string[] =>
      list.flatMap((event) => (event.type === "tool.finished" ? `${event.runId}:${event.callId}` : []));

    strictEqual(result.output, "all done");
    for (const name of WRITES)
      strictEqual(ledger.filter(({ tool }) => tool === name).length, 1, `${name} happens once`);
    strictEqual(
      new Set(ledger.filter(({ tool }) => tool === "upsert").map(({ key }) => key)).size,
      1,
      "a repeat keeps its key",
    );
    ok(!ledger.slice(doneBefore).some(({ key }) => keysOf(stored).includes(key)), "no finished call runs again");
    strictEqual(new Set(keysOf(events)).size, keysOf(events).length, "every call has one observation");
    for (const event of stored) {
      deepStrictEqual(
        events.find(({ runId, seq }) => runId === event.runId && seq === event.seq),
        event,
        "no event is lost",
      );
    }
    return { killed: signal === "SIGKILL", events: stored.length, livedMs, unknownOutcomes };
  });
}

/** Two processes approve and resume one run at the same moment. Gives how often the write happened. */
export function raceTrial(): Promise<number> {
  return inFolder(async (folder, store) => {
    strictEqual((await scenarioAgent(folder, store).run("go", { runId: RUN_ID })).status, "waiting");
    const rivals = await Promise.all([startVictim(folder, "approve"), startVictim(folder, "approve")]);
    for (const rival of rivals) rival.send("go");
    await Promise.all(rivals.map((rival) => once(rival, "exit")));
    return readLedger(folder).filter(({ tool }) => tool === "mail").length;
  });
}
