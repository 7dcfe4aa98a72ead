import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { evaluate } from "../../src/entries/inspect.ts";
import { parseCases } from "../../src/evals/case-file.ts";
import { resultsText } from "../../src/evals/results.ts";
import { call, scripted, spy } from "../../src/runtime/agent.test-kit.ts";
import { shows, stage } from "./stage.test-kit.ts";

const MARKUP = "<img src=x onerror=alert(1)>";

export function reportTests(): void {
  test("findings across runs lead to a sub-agent's stack, an opinion and an eval case", async () => {
    function checkStock() {
      throw new Error(`Down ${MARKUP}`);
    }
    const tools = [spy("look", "read", { run: checkStock })];
    const clerk = scripted([call("look"), "Fine."], { name: "clerk", tools }).agent;
    const opinion = JSON.stringify({
      summary: MARKUP,
      points: [{ step: 2, message: "It guessed.", fix: "Forbid that." }],
    });
    const script = [{ tool: "clerk", input: { task: "Count" } }, "There are 731.", "Hello.", opinion];
    const { page, open, button, agent } = await stage(script, { agent: { tools: [clerk.asTool()] } });
    await agent.run("How many bolts?");
    await agent.run("Hi");
    await open("#/findings");
    await shows(page.getByRole("heading"), "1 of 2 runs");
    await page.locator("summary", { hasText: /Tool failed.*look/s }).click();
    await page.locator("details[open]").getByRole("link", { name: "How many bolts?" }).click();
    await shows(page.getByRole("listitem"), "In clerk (call 1.1): look failed");
    await page.getByText("Stack").click();
    await shows(page.locator("details"), "checkStock");
    await shows(page.locator("p"), "Not checked:");
    await button("Ask for an opinion").click();
    await shows(page.locator("section"), /Opinion, may be wrong.*<img.*Step 2 It guessed/s);
    await button("Make an eval case").click();
    const [download] = await Promise.all([
      page.waitForEvent("download"),
      page.getByRole("link", { name: "Download" }).click(),
    ]);
    expect(parseCases(await readFile(await download.path(), "utf8"))).toMatchObject([
      { task: "How many bolts?", recorded: [{ tool: "clerk", result: "Fine." }] },
    ]);
  });

  test("results are read, those of the first release too, and two are compared", async () => {
    const { page, open } = await stage([]);
    const cases = ["one", "two"].map((id) => ({
      id,
      task: id,
      tags: ["sums"],
      expect: { answer: { contains: [id] } },
    }));
    const fileOf = async (name: string, script: string[]) => {
      const text = resultsText({ setup: { model: name }, trials: await evaluate(scripted(script).agent, cases) });
      return { name: `${name}.jsonl`, mimeType: "text/plain", buffer: Buffer.from(text) };
    };
    await open("#/evals");
    const [results, baseline] = [0, 1].map((at) => page.locator("main input[type=file]").nth(at));
    await results.setInputFiles(new URL("../../src/evals/fixtures/results-1.jsonl", import.meta.url).pathname);
    await shows(page.getByRole("row"), /All.*\d\/2/s);
    await results.setInputFiles(await fileOf("new", ["one", MARKUP]));
    await baseline.setInputFiles(await fileOf("old", ["one", "two"]));
    await shows(page.locator("p"), "Changed: old → new.");
    await page.locator("summary", { hasText: /Worse.*two.*1\/1 → 0\/1/s }).click();
    await shows(page.locator("details"), /Before.*two.*After.*answer lacks "two".*<img/s);
  });
}
