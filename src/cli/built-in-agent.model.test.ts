import { expect, test } from "vitest";
import { chatEntry } from "../models/local/catalog.ts";
import { loadChatModel } from "../models/local/chat-model.ts";
import { SMALL_MODEL, smallModelFile } from "../models/local/real-model.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";
import { builtInAgent, setupOf } from "./built-in-agent.ts";

test("the embedded model's first request, for the README's task, is under 1,000 tokens", async () => {
  await smallModelFile();
  const model = scriptedModel(["Done."]);
  const agent = await builtInAgent(setupOf({}), { quiet: true });
  await agent.with({ model }).run("What is the total in examples/data/expenses.csv?");
  const { template, vocabulary } = await loadChatModel(chatEntry(SMALL_MODEL), 4096);
  const prompt = template.render(model.requests[0], false, vocabulary.shield);
  expect(prompt).toContain("Tables here");
  expect(vocabulary.tokenize(prompt).length).toBeLessThan(1000);
});
