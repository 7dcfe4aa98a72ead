// What starting reads while the model still streams is worth, on a paced endpoint with three tools of 300 ms.
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, type Model, openaiCompatible, type Tool, tool } from "glassloop";
import { type ScriptedCall, scriptedEndpoint } from "glassloop/testing";
import pLimit from "p-limit";

const TOOL_MS = 300;
/** The endpoint sends 8 characters at a time, so this is about 50 tokens a second. */
const PACE_MS = 40;
const ROUNDS = 5;

const reads: ScriptedCall[] = ["weather", "traffic", "events"].map((name) => ({
  tool: name,
  input: { city: "Hangzhou", district: "West Lake", date: "2030-05-01" },
}));
const save: ScriptedCall = {
  tool: "save_note",
  input: { text: "The user plans a day out in Hangzhou on the first of May." },
};

const SCENES = [
  { name: "three reads", calls: reads, atOnce: 3 },
  { name: "three reads of a service that takes one at a time", calls: reads, atOnce: 1 },
  { name: "three reads, then a quick write", calls: [...reads, save], atOnce: 3 },
];

function toolsOf(atOnce: number): Tool[] {
  const service = pLimit(atOnce);
  const common = { description: "", input: { type: "object" } };
  return [
    ...reads.map(({ tool: name }) =>
      tool({ ...common, name, effect: "read", run: () => service(() => sleep(TOOL_MS, "ok")) }),
    ),
    tool({ ...common, name: "save_note", effect: "write", approval: "never", run: () => "saved" }),
  ];
}

/** The same model, never saying that a call is complete before the reply is. */
function withoutEarlyCalls(model: Model): Model {
  return {
    id: model.id,
    stream: (request, { signal, onDelta }) =>
      model.stream(request, { signal, onDelta: (delta) => delta.type !== "call" && onDelta(delta) }),
  };
}

async function medianMs(agent: Agent, calls: number): Promise<number> {
  const times: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const startedAt = performance.now();
    const { steps } = await agent.run("Plan my day");
    times.push(performance.now() - startedAt);
    if (steps[0]?.observations.filter(({ ok }) => ok).length !== calls) throw new Error("A call did not succeed.");
  }
  return Math.round(times.sort((a, b) => a - b)[ROUNDS >> 1] ?? 0);
}

const table: Record<string, object> = {};
for (const { name, calls, atOnce } of SCENES) {
  const usage = { inputTokens: 500, outputTokens: 60 };
  const endpoint = await scriptedEndpoint(({ messages }) =>
    messages.at(-1)?.role === "tool" ? { text: "Done.", usage } : { calls, usage, delayMs: PACE_MS },
  );
  const model = openaiCompatible({ baseURL: endpoint.baseURL, model: "paced" });
  const late = await medianMs(new Agent({ model: withoutEarlyCalls(model), tools: toolsOf(atOnce) }), calls.length);
  const early = await medianMs(new Agent({ model, tools: toolsOf(atOnce) }), calls.length);
  table[name] = {
    "at the stream's end, ms": late,
    "started early, ms": early,
    ratio: Number((early / late).toFixed(2)),
  };
  await endpoint.close();
}
console.table(table);
