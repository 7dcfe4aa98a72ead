// Does a preference that was stated in one process reach the model's request in another, asked in other words?
// The embeddings are real. The chat model is scripted, since only what it is sent is measured.
//
//   tsx evals/memory/preference.ts [--language en|zh] [--embedder NAME|FILE.gguf|none] [--base-url URL]
//
// One user's model calls `remember`. The other's never does, so that only a search of past exchanges can succeed.
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { Agent, type Memory } from "glassloop";
import { sqliteMemory } from "glassloop/sqlite";
import { type ScriptedReply, scriptedModel } from "glassloop/testing";
import { EMBEDDER_OPTIONS, embedderOf } from "./embedder.ts";
import { CASES, type PreferenceCases } from "./preference-cases.ts";

const { values } = parseArgs({
  options: { ...EMBEDDER_OPTIONS, language: { type: "string", default: "en" }, "state-in": { type: "string" } },
});
const cases = CASES[values.language];
if (!cases) throw new Error(`The languages are: ${Object.keys(CASES).join(", ")}.`);

if (values["state-in"]) await using(values["state-in"], (memory) => state(memory, cases));
else {
  const folder = mkdtempSync(join(tmpdir(), "glassloop-preference-"));
  const path = join(folder, "memory.db");
  try {
    execFileSync(process.execPath, [...process.execArgv, ...process.argv.slice(1), "--state-in", path]);
    await using(path, async (memory) => {
      const [saved, said] = [await ask(memory, "saved", cases), await ask(memory, "said", cases)];
      console.log(JSON.stringify({ embedder: values.embedder, language: values.language, saved, said }, null, 2));
    });
  } finally {
    rmSync(folder, { recursive: true });
  }
}

async function using(path: string, work: (memory: Memory) => Promise<void>): Promise<void> {
  const onWarning = (message: string): void => {
    console.error(message);
    process.exitCode = 1;
  };
  const memory = sqliteMemory(path, { embedder: embedderOf(values), onWarning });
  await work(memory).finally(() => memory.close());
}

async function state(memory: Memory, { pairs, chatter }: PreferenceCases): Promise<void> {
  const say = (userId: string, text: string, ...calls: ScriptedReply[]): Promise<unknown> =>
    new Agent({ model: scriptedModel([...calls, "OK."]), memory }).run(text, { userId });
  for (const [text] of pairs) {
    await say("saved", text, { tool: "remember", input: { text, kind: "preference" } });
    await say("said", text);
  }
  for (const text of chatter) for (const userId of ["saved", "said"]) await say(userId, text);
}

async function ask(
  memory: Memory,
  userId: string,
  { pairs }: PreferenceCases,
): Promise<{ reached: number; missed: string[] }> {
  const missed: string[] = [];
  for (const [stated, asked] of pairs) {
    const model = scriptedModel(["OK."]);
    // Read-only, so that one question is not remembered by the next.
    await new Agent({ model, memory }).run(asked, { userId, readOnly: true });
    if (!JSON.stringify(model.requests[0]?.messages).includes(stated)) missed.push(asked);
  }
  return { reached: pairs.length - missed.length, missed };
}
