// Recall at k on LoCoMo (Maharana et al., ACL 2024; github.com/snap-research/LoCoMo; CC BY-NC 4.0, so not included).
// Each turn is one memory and each conversation one user, through `add` and `search` with their defaults.
//
//   tsx evals/memory/locomo.ts FILE [--embedder NAME|none] [--base-url URL] [--db postgres://…] [--cache FOLDER]
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import type { NewMemory } from "glassloop";
import { postgresMemory } from "glassloop/postgres";
import { sqliteMemory } from "glassloop/sqlite";
import { cached, EMBEDDER_OPTIONS, embedderOf } from "./embedder.ts";

interface Turn {
  readonly speaker: string;
  readonly dia_id: string;
  readonly text: string;
  readonly blip_caption?: string;
}

interface Sample {
  readonly sample_id: string;
  readonly conversation: Record<string, string | Turn[]>;
  readonly qa: { question: string; evidence?: string[]; category: number }[];
}

const CUTOFFS = [5, 10, 25];

const { values, positionals } = parseArgs({
  allowPositionals: true,
  options: { ...EMBEDDER_OPTIONS, db: { type: "string" }, cache: { type: "string" } },
});
if (positionals.length !== 1) throw new Error("Give the path of a LoCoMo JSON file.");
const samples: Sample[] = JSON.parse(readFileSync(positionals[0] as string, "utf8"));

const chosen = embedderOf(values);
const options = {
  embedder: chosen && values.cache ? cached(chosen, values.cache) : chosen,
  // A figure that names an embedder must not quietly come from keywords alone.
  onWarning(message: string): never {
    throw new Error(message);
  },
};
const memory = values.db ? postgresMemory(values.db, options) : sqliteMemory(":memory:", options);

const results: { groups: string[]; recalls: number[] }[] = [];
for (const sample of samples) {
  const user = `locomo ${sample.sample_id}`;
  await memory.add(user, turnsOf(sample));
  for (const { question, evidence = [], category } of sample.qa) {
    if (evidence.length === 0) continue;
    const found = (await memory.search(user, question, { limit: Math.max(...CUTOFFS) })).map(({ id }) => id);
    const recalls = CUTOFFS.map(
      (k) => evidence.filter((id) => found.slice(0, k).includes(id)).length / evidence.length,
    );
    results.push({ groups: ["all", `category ${category}`, sample.sample_id], recalls });
  }
  await memory.deleteUser(user);
}
await memory.close();

console.log(`Embedder: ${chosen?.id ?? "none"}\n\n| Questions | Count | at ${CUTOFFS.join(" | at ")} |`);
console.log(`|${" --- |".repeat(CUTOFFS.length + 2)}`);
for (const group of [...new Set(results.flatMap(({ groups }) => groups))].sort()) {
  const members = results.filter(({ groups }) => groups.includes(group));
  const means = CUTOFFS.map(
    (_, k) => members.reduce((sum, { recalls }) => sum + (recalls[k] ?? 0), 0) / members.length,
  );
  console.log(`| ${group} | ${members.length} | ${means.map((mean) => (100 * mean).toFixed(1)).join(" | ")} |`);
}

function turnsOf({ conversation }: Sample): NewMemory[] {
  return Object.entries(conversation).flatMap(([session, turns]) => {
    if (!Array.isArray(turns)) return [];
    // As in "11:01 am on 17 December, 2022".
    const at = Date.parse(String(conversation[`${session}_date_time`]).split(" on ").reverse().join(" "));
    return turns.map(({ speaker, dia_id, text, blip_caption }): NewMemory => {
      const image = blip_caption ? ` [image: ${blip_caption}]` : "";
      return { id: dia_id, kind: "exchange", text: `${speaker}: ${text}${image}`, source: session, at };
    });
  });
}
