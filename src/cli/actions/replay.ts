import { existsSync } from "node:fs";
import { type Store, UsageError } from "../../core/index.ts";
import { type ReplayOptions, replay } from "../../inspect/replay/replay.ts";
import { readExport } from "../../inspect/transfer/read.ts";
import { memoryStore } from "../../stores/memory.ts";
import { openStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { print, printJson } from "../terminal/output.ts";

type ReplayFlags = AgentFlags & Pick<ReplayOptions, "ignore" | "strict" | "update"> & { readonly json?: boolean };

export async function replayRun(target: string, flags: ReplayFlags): Promise<number> {
  const isFile = /\.jsonl$/i.test(target) || existsSync(target);
  const { store, runId } = isFile ? await firstThreadOf(target) : { store: await openStore(flags), runId: target };
  try {
    // Memory is needed only for its tools' definitions.
    const offline = { ...flags, embedder: "none", ...(isFile && { db: ":memory:" }) };
    const loading = { allowFallback: false, withoutModel: true, store, carryOn: runId };
    const { agent, run, close } = await loadAgent(offline, loading);
    const recording = isFile ? target : { store, runId: run?.runId ?? runId };
    const result = await replay(agent, recording, {
      ignore: flags.ignore,
      strict: flags.strict,
      update: flags.update,
    }).finally(close);
    if (flags.json) printJson(result);
    else print(result.report);
    return result.passed ? EXIT.completed : EXIT.failed;
  } finally {
    await store.close();
  }
}

/** The agent is set up from a run's journal as it is for `resume`, so the file's is put in a store. */
async function firstThreadOf(file: string): Promise<{ store: Store; runId: string }> {
  for await (const record of readExport(file)) {
    if (!("events" in record)) continue;
    const store = memoryStore();
    await (await store.claim(record.threadId)).append(record.events);
    return { store, runId: record.events.at(-1)?.runId ?? "" };
  }
  throw new UsageError(`${file} holds no run.`);
}
