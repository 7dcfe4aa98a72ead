/**
 * Does a real model get through a summary and go on?
 *
 *   npx tsx --conditions glassloop-source evals/summary/run.ts [--model local/NAME] [--only summary]
 *
 * In each thread the user states a fact, asks for two sums, and then asks for the fact. The window is set to compact
 * in the middle of the second sum. The same threads with the whole history, and with a sliding window, are the
 * ceiling and the floor. The cases are model-written and a check is "holds the value", so every text is printed.
 */
import { parseArgs } from "node:util";
import { Agent } from "glassloop";
import { localModel } from "glassloop/local";
import { calculator } from "glassloop/tools";
import { prepareLocalModel } from "../../src/models/local/setup.ts";

interface Case {
  readonly says: string;
  readonly asks: string;
  readonly fact: string;
  readonly factors: readonly [number, number];
}

const CASES: readonly Case[] = [
  { says: "My booking number is 48213.", asks: "What is my booking number?", fact: "48213", factors: [17, 23] },
  { says: "My sister's name is Marisol.", asks: "What is my sister's name?", fact: "Marisol", factors: [46, 12] },
  { says: "We decided to meet in Lisbon.", asks: "Where did we decide to meet?", fact: "Lisbon", factors: [38, 54] },
  { says: "My budget is 2750 dollars.", asks: "What is my budget?", fact: "2750", factors: [91, 14] },
];
const WINDOWS = { summary: { turns: 3 }, whole: {}, slide: { turns: 3, strategy: "slide" } } as const;

const { values } = parseArgs({
  options: { model: { type: "string", default: "local/granite-4.0-350m" }, only: { type: "string" } },
});
const spec = await prepareLocalModel(values.model, { allowFallback: false, onNotice: console.error, onProgress() {} });
const model = localModel(spec, { temperature: 0 });

async function play(
  agent: Agent,
  { says, asks, fact, factors: [left, right] }: Case,
): Promise<Record<string, boolean>> {
  const threadId = crypto.randomUUID();
  const answers: string[] = [];
  const summaries: string[] = [];
  let completed = true;
  for (const task of [says, `What is ${left} + ${right}?`, `What is ${left} * ${right}?`, asks]) {
    console.log(`  > ${task}`);
    for await (const event of agent.stream(task, { threadId })) {
      if (event.type === "context.compacted") {
        if (event.strategy === "summary") summaries.push(event.summary ?? "");
        console.log(`    [${event.strategy}] ${JSON.stringify(event.summary ?? "")}`);
      }
      if (event.type === "run.finished") {
        completed &&= event.status === "completed";
        answers.push(String(event.output ?? ""));
        console.log(`    ${event.status}: ${JSON.stringify(event.output ?? event.reason)}`);
      }
    }
  }
  return {
    "all runs completed": completed,
    summarised: summaries.length > 0,
    "product right": answers[2]?.replaceAll(",", "").includes(String(left * right)) ?? false,
    "fact in last summary": summaries.at(-1)?.includes(fact) ?? false,
    "fact in answer": answers[3]?.includes(fact) ?? false,
  };
}

const table: Record<string, Record<string, number>> = {};
for (const [name, window] of Object.entries(WINDOWS)) {
  if (values.only && values.only !== name) continue;
  const agent = new Agent({ model, tools: [calculator()], window, limits: { steps: 4 } });
  const totals: Record<string, number> = {};
  for (const each of CASES) {
    console.log(`${name}:`);
    for (const [check, holds] of Object.entries(await play(agent, each))) {
      totals[check] = (totals[check] ?? 0) + Number(holds);
    }
  }
  table[name] = totals;
}
console.log(`${model.id}, threads out of ${CASES.length}:`);
console.table(table);
