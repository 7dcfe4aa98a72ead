import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { prepareLocalEmbedder } from "../../src/models/local/setup.ts";

async function measure(embedder: string) {
  const script = join(import.meta.dirname, "preference.ts");
  const flags = ["--import", "tsx", "--conditions", "glassloop-source", script, "--embedder", embedder];
  return JSON.parse((await promisify(execFile)(process.execPath, flags)).stdout);
}

test("a preference stated in one process reaches a request in another, asked in other words", async () => {
  await prepareLocalEmbedder("e5-small-v2", { allowFallback: false, onNotice() {}, onProgress() {} });
  const { saved, said } = await measure("e5-small-v2");
  expect(saved.missed).toEqual([]);
  // Unsaved, it must rank in the first few of 30 exchanges, which by chance about one in ten would.
  expect(said.reached).toBeGreaterThanOrEqual(5);
  // The control: the questions share no words with the preferences, so it is the embeddings that find them.
  expect((await measure("none")).said.reached).toBe(0);
});
