import { strictEqual } from "node:assert";
import { join } from "node:path";
import { Agent, openaiCompatible, tool } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { z } from "zod";
import type { Contestant, Track } from "./contestant.ts";

/** On its SQLite journal, with default settings. The model's window is stated, as a hosted model's is known, and holds the longest lap. */
export function enter(
  { baseURL, model, maxSteps, lookup, folder }: Track,
  effect: "read" | "write" = "read",
): Contestant {
  const path = join(folder, "journal.db");
  const input = z.object({ key: z.string() });
  const agent = new Agent({
    model: openaiCompatible({ baseURL, model, contextWindow: 1_000_000 }),
    tools: [tool({ name: "lookup", description: "The value of a key", input, effect, approval: "never", run: lookup })],
    store: sqliteStore(path),
    limits: { steps: maxSteps },
  });
  return {
    async run(): Promise<string> {
      const stream = agent.stream("go");
      for await (const _event of stream);
      return (await stream.result).output ?? "";
    },
    async verify(runs, calls): Promise<void> {
      const reopened = sqliteStore(path);
      const completed = await reopened.listRuns({ status: "completed", limit: runs + 1 });
      let results = 0;
      for (const { runId } of completed) {
        results += (await reopened.readRun(runId)).filter(
          (event) => event.type === "tool.finished" && event.observation.ok,
        ).length;
      }
      strictEqual(completed.length, runs, "completed runs in the journal");
      strictEqual(results, calls, "tool results in the journal");
    },
  };
}
