import { z } from "zod";
import type { JournalEvent, RunSummary, Store } from "../core/index.ts";
import { Agent } from "../runtime/agent.ts";
import { type ScriptedReply, scriptedModel } from "../testing/index.ts";
import { tool } from "../tools/tool.ts";

/** The agent whose runs the fixtures hold. What it books goes into `booked`. */
export function travelAgent(store: Store, replies: readonly ScriptedReply[], booked: string[] = []): Agent {
  const input = z.object({ city: z.string() });
  const weather = tool({
    name: "get_weather",
    description: "Today's weather in one city",
    input,
    effect: "read",
    run: async ({ city }) => ({ city, celsius: 26 }),
  });
  const book = tool({
    name: "book",
    description: "Books a trip",
    input,
    effect: "write",
    run: async ({ city }) => ({ booking: booked.push(city) }),
  });
  return new Agent({ model: scriptedModel(replies), tools: [weather, book], store });
}

/** Fills the fixture of a new format. The fixture of a released format is never made again. */
export async function recordRuns(store: Store): Promise<void> {
  const weather = { tool: "get_weather", input: { city: "北京" } };
  const trip = { threadId: "trip", userId: "ann" };
  await travelAgent(store, [weather, "北京今天 26 度。"]).run("北京天气怎么样？", trip);
  await travelAgent(store, [{ tool: "book", input: { city: "北京" } }]).run("Book it.", trip);
  await travelAgent(store, [{ tool: "missing" }]).run("This one fails. \0 \ud83d", { threadId: "odd" });
  const claim = await store.claim("odd");
  await claim.addSecrets({ placeholder: "value" });
  await claim.release();
  await store.send("odd", { type: "cancel", runId: "past" });
}

export async function contentsOf(store: Store): Promise<{ summary: RunSummary; events: JournalEvent[] }[]> {
  const runs = await store.listRuns();
  return Promise.all(runs.map(async (summary) => ({ summary, events: await store.readRun(summary.runId) })));
}
