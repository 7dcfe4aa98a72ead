/**
 * Measures the ranking of `search_tools` on the functions of the Berkeley Function Calling Leaderboard v4 (the Gorilla project, Apache-2.0).
 *
 *   npm run script -- evals/bfcl/tool-search.ts FOLDER
 *
 * Each record's question is the query, word for word, and the functions of its answer are what should be found.
 * The control searches for another record's question, so it shows what chance and common words alone achieve.
 */
import { Agent, type Tool, tool } from "glassloop";
import { scriptedModel } from "glassloop/testing";
import { termsOf } from "../../src/memory/terms.ts";
import { ToolIndex } from "../../src/tools/search/tool-index.ts";
import { estimateRequest } from "../../src/window/index.ts";
import { type BfclRecord, jsonSchemaOf, readRecords, sampleOf } from "./records.ts";

const [folder] = process.argv.slice(2);
if (!folder) throw new Error("Usage: tool-search.ts FOLDER");
const all = readRecords(folder);
const records = sampleOf(all, all.length, "1").filter(({ expected }) => expected.length > 0);

/** A name that several records define has its first definition. */
function toolsOf(size: number): Tool[] {
  const byName = new Map<string, Tool>();
  for (const { name, description, parameters } of records.flatMap(({ functions }) => functions)) {
    if (byName.has(name) || byName.size === size) continue;
    byName.set(name, tool({ name, description, input: jsonSchemaOf(parameters), effect: "read", run: () => null }));
  }
  return [...byName.values()];
}

const questionOf = ({ messages }: BfclRecord): string =>
  messages.findLast(({ role }) => role === "user")?.content ?? "";

async function measure(tools: readonly Tool[]): Promise<object> {
  const names = new Set(tools.map(({ spec }) => spec.name));
  const asked = records.filter(({ expected }) => expected.every(({ name }) => names.has(name)));
  const index = new ToolIndex(
    tools.map(({ spec }) => spec),
    termsOf,
  );
  const results = asked.map((record) => index.search(questionOf(record)));
  const model = scriptedModel(["Hello."]);
  await new Agent({ model, tools }).run("Hello");
  const wanted = asked.flatMap(({ expected }, at) =>
    [...new Set(expected.map(({ name }) => name))].map((name) => ({ name, at })),
  );
  const recall = (top: number, shift = 0): string => {
    const hits = wanted.filter(({ name, at }) => results[(at + shift) % results.length]?.slice(0, top).includes(name));
    return `${((100 * hits.length) / wanted.length).toFixed(1)}%`;
  };
  const [first] = model.requests;
  return {
    ...{ tools: tools.length, questions: asked.length, wanted: wanted.length },
    ...{ "recall at 1": recall(1), "recall at 5": recall(5), "control at 5": recall(5, 1) },
    "first request": first && estimateRequest(first),
    "if all were listed": first && estimateRequest({ ...first, tools: tools.map(({ spec }) => spec) }),
  };
}

console.table([await measure(toolsOf(500)), await measure(toolsOf(Infinity))]);
