// How long a chat takes behind a batch, against its time on an idle server. The model only waits, for two steps a run.
// Exits 1 if a chat takes over twice as long, or if the control, which has no priority, does not.
//
//   npm run script bench/fairness/run.ts -- [--tasks 500] [--step-ms 2000] [--cluster]
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parseArgs } from "node:util";
import { Agent, type Store, tool } from "glassloop";
import { queueDispatcher, startWorker } from "glassloop/cluster";
import { postgresStore } from "glassloop/postgres";
import { serve } from "glassloop/server";
import { sqliteStore } from "glassloop/sqlite";
import { scriptedModel } from "glassloop/testing";
import { startPostgres } from "../../scripts/postgres.ts";

const PLACES = 100;
const SENDERS = 16;
const CHATS = 4;
const AIM = 2;

const { values } = parseArgs({
  options: {
    tasks: { type: "string", default: "500" },
    "step-ms": { type: "string", default: "2000" },
    cluster: { type: "boolean", default: false },
  },
});
const [tasks, stepMs] = [Number(values.tasks), Number(values["step-ms"])];
if (!(tasks >= 1 && tasks <= 900 && stepMs > 0)) throw new Error("--tasks is from 1 to 900, and --step-ms is above 0.");

interface Batch {
  readonly userId: string;
  readonly background: boolean;
}

const lookUp = tool({
  name: "look_up",
  description: "Look",
  input: { type: "object" },
  effect: "read",
  run: () => "found",
});

/** The slowest of a few chats by one user, spread over a step so that none is lucky in when it comes. */
async function slowestChatMs(name: string, store: Store, batch?: Batch): Promise<number> {
  const model = scriptedModel(({ messages }) => sleep(stepMs, messages.length > 1 ? "done" : { tool: "look_up" }));
  const agent = new Agent({ name, store, model, tools: [lookUp] });
  const dispatcher = values.cluster ? queueDispatcher : undefined;
  const server = await serve(agent, { port: 0, log: false, maxRuns: PLACES, dispatcher });
  const workers = values.cluster ? [1, 2].map(() => startWorker(agent, { concurrency: PLACES / 2, log: false })) : [];
  await Promise.all(workers);
  const post = async (body: object, more: object): Promise<{ output?: string }> => {
    const headers = { "content-type": "application/json", accept: "application/json", ...more };
    const response = await fetch(`${server.url}/chat`, { method: "POST", headers, body: JSON.stringify(body) });
    if (!response.ok) throw new Error(`HTTP ${response.status}: ${await response.text()}`);
    return (await response.json()) as { output?: string };
  };
  let left = batch ? tasks : 0;
  const send = async (): Promise<void> => {
    while (left-- > 0) await post({ input: "A task.", ...batch }, { prefer: "respond-async" });
  };
  const chat = async (_: unknown, turn: number): Promise<number> => {
    await sleep((turn * stepMs) / CHATS);
    const startedAt = performance.now();
    const { output } = await post({ input: "Hello.", userId: "ann" }, {});
    if (output !== "done") throw new Error("A chat got no answer.");
    return performance.now() - startedAt;
  };
  try {
    await Promise.all(Array.from({ length: SENDERS }, send));
    return Math.max(...(await Promise.all(Array.from({ length: CHATS }, chat))));
  } finally {
    await Promise.all([server.close(), ...workers.map(async (worker) => (await worker).close())]);
  }
}

const folder = mkdtempSync(join(tmpdir(), "glassloop-fairness-"));
const postgres = values.cluster ? await startPostgres() : undefined;
const store = postgres ? postgresStore(postgres.url) : sqliteStore(join(folder, "journal.db"));
try {
  // The first chats load code, which would make the idle server look slow.
  await slowestChatMs("warm-up", store);
  const idleMs = await slowestChatMs("idle", store);
  console.log(`idle: ${(idleMs / 1000).toFixed(1)} s`);
  for (const [name, batch, isControl] of [
    ["behind the user's own background tasks", { userId: "ann", background: true }, false],
    ["behind another user's ordinary runs", { userId: "bob", background: false }, false],
    ["control, behind the same tasks with the priority off", { userId: "ann", background: false }, true],
  ] as const) {
    const ms = await slowestChatMs(name, store, batch);
    const passed = ms <= AIM * idleMs !== isControl;
    console.log(`${name}: ${(ms / 1000).toFixed(1)} s, ${(ms / idleMs).toFixed(2)} times${passed ? "" : "  FAILED"}`);
    if (!passed) process.exitCode = 1;
  }
} finally {
  await store.close();
  await postgres?.stop();
  rmSync(folder, { recursive: true });
}
