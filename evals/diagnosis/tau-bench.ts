/**
 * Counts how often `why` flags the recorded conversations of τ-bench (Sierra Research, MIT), by their outcome.
 *
 *   npm run script -- evals/diagnosis/tau-bench.ts FILE.jsonl… [--list passed|failed] [--control]
 *
 * A line is `{ task_id, trial, reward, messages }`. A conversation is flagged when any of its runs has a cause or a
 * warning. `--list` prints the findings of one outcome, each with its run's answer, to be read against the conversation.
 * `--control` adds an invented figure to each first answer, so that every conversation that has a tool should be flagged.
 */
import { readFileSync } from "node:fs";
import { parseArgs } from "node:util";
import { memoryStore } from "glassloop";
import { diagnose, importConversation } from "glassloop/inspect";

const { positionals: files, values } = parseArgs({
  allowPositionals: true,
  options: { list: { type: "string" }, control: { type: "boolean" } },
});
if (files.length === 0) throw new Error("Usage: tau-bench.ts FILE.jsonl… [--list passed|failed]");

const counts = new Map<string, Record<"failed" | "passed", number>>();
const lines = files.flatMap((file) => readFileSync(file, "utf8").split("\n")).filter((line) => line.trim());
for (const line of lines) {
  const { task_id: task, trial, reward, messages } = JSON.parse(line);
  const outcome = reward === 1 ? "passed" : "failed";
  const first = messages.find(
    (each: { role: string; tool_calls?: unknown }) => each.role === "assistant" && !each.tool_calls,
  );
  if (values.control) first.content += " The fee is $86,421.";
  const store = memoryStore();
  const rows = new Set(["conversations"]);
  for (const [turn, { runId }] of (await importConversation(store, messages, { from: "openai" })).runs.entries()) {
    const { findings } = await diagnose(store, runId);
    for (const { code, severity } of findings)
      for (const row of severity === "note" ? [] : ["flagged", code]) rows.add(row);
    if (values.list !== outcome || findings.length === 0) continue;
    const answer = (await store.readRun(runId)).findLast((event) => event.type === "model.replied")?.text;
    console.log(`Task ${task}, trial ${trial}, turn ${turn + 1}`);
    for (const { severity, message } of findings) console.log(`  ${severity}: ${message}`);
    console.log(`  answer: ${JSON.stringify(answer)}\n`);
  }
  for (const row of rows) {
    const count = counts.get(row) ?? { failed: 0, passed: 0 };
    counts.set(row, { ...count, [outcome]: count[outcome] + 1 });
  }
}
console.table(Object.fromEntries(counts));
