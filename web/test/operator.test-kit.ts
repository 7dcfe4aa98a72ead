import { expect, test, vi } from "vitest";
import { Agent } from "../../src/index.ts";
import { call, spy } from "../../src/runtime/agent.test-kit.ts";
import { later } from "../../src/runtime/call/tree.test-kit.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { AUTH, gate, say, shows, stage } from "./stage.test-kit.ts";
import { WEATHER_CALL, weather } from "./tools.test-kit.ts";

export function operatorTests(): void {
  test("usage is charted by day for a user or a label, and a sum that lacks a price is marked", async () => {
    const usage = (costUsd?: number) => ({ inputTokens: 100, outputTokens: 10, costUsd });
    const script = [
      { text: "A", usage: usage(2) },
      { ...WEATHER_CALL, usage: usage(0.5) },
      { text: "B", usage: usage() },
    ];
    const { page, open, button, agent } = await stage(script, { agent: { tools: [weather] } });
    later(-3 * 24 * 3_600_000);
    await agent.run("Earlier", { userId: "ann", labels: ["report"] });
    vi.useRealTimers();
    await open(`#/runs/${(await agent.run("Today", { userId: "bo" })).runId}`);
    await shows(page.locator('[data-figure="cost"]'), "≥ $0.50");

    await page.getByRole("link", { name: "Usage" }).click();
    await shows(page.getByRole("row"), /Total.*≥ \$2\.50/s);
    const bars = () =>
      page.locator(".bars span").evaluateAll((all) => all.map((bar) => [bar.style.height, bar.className]));
    expect(await bars()).toEqual([
      ["100%", ""],
      ["25%", "partial"],
    ]);
    await button("bo").click();
    await expect.poll(bars).toEqual([["100%", "partial"]]);
    await page.getByLabel("Group by").selectOption("label");
    await shows(page.getByRole("row"), /report.*\$2\.00/s);
  });

  test("an operator's fork of a user's run is the operator's", async () => {
    const { page, open, button, answer, signIn, agent } = await stage(["Mine.", "Forked."], { server: { auth: AUTH } });
    await open();
    await signIn("ann");
    await say(page, "Hello");
    await shows(answer, "Mine.");
    await button("Sign out").click();
    await signIn("ops");
    await button("Fork").click();
    await button("Start fork").click();
    await shows(answer, "Forked.");
    expect(await agent.store.listRuns({ userId: "ops" })).toMatchObject([{ forkedFrom: expect.any(String) }]);
    await button("Sign out").click();
    await signIn("ann");
    await shows(page.getByRole("alert"), "belongs to someone else");
    await shows(page.locator("aside .run"), "Hello");
    expect(await page.locator("aside .run").count()).toBe(1);
    await agent.store.deleteUser("ann");
    expect(await agent.store.listRuns()).toEqual([]);
  });

  test("the list has full pages of top-level runs, however many sub-agents' are newer", async () => {
    const clerk = new Agent({ name: "clerk", model: scriptedModel(() => "Done.") });
    const calls = (from) => ({
      calls: Array.from({ length: 26 }, (_, n) => ({ tool: "clerk", input: { task: `${from + n}` } })),
    });
    const { page, open, agent } = await stage([calls(0), calls(26), "All done."], {
      agent: { tools: [clerk.asTool()] },
    });
    await agent.run("Delegate");
    await open();
    await shows(page.locator("aside .run"), "Delegate");
    expect(await page.locator("aside .run").count()).toBe(1);
  });

  test("search finds two words, an id, the end of a long task, an answer and Chinese", async () => {
    const { page, open, agent } = await stage(["Lisbon is sunny.", "已为你办理退款。", "Nothing."]);
    await agent.run(`Weather for the trip ${"and so on ".repeat(60)} zeppelin`);
    await agent.run("北京的订单");
    const { runId } = await agent.run("Another trip");
    await open();
    const listed = () =>
      page.locator("aside .run > .truncate").evaluateAll((all) => all.map((each) => each.textContent.slice(0, 5)));
    for (const [words, found] of [
      ["trip weather", "Weath"],
      ["退款 北京", "北京的订单"],
      ["zeppelin", "Weath"],
      [runId, "Anoth"],
      ["lisbon", "Weath"],
    ]) {
      await page.getByRole("searchbox").fill(words);
      await expect.poll(listed, { timeout: 10_000, message: words }).toEqual([found]);
    }
  });

  test("an open diagnosis follows the run", async () => {
    const { opened, open: goOn } = gate();
    const tools = [
      spy("first", "read", { run: () => opened.then(() => Promise.reject(new Error("Out of paper"))) }),
      spy("second", "read", { run: () => gate().opened }),
    ];
    const { page, open, step, status } = await stage([call("first"), call("second")], { agent: { tools } });
    await open();
    await say(page, "Print");
    await shows(step(1), "Running");
    await page.getByRole("link", { name: "Diagnosis" }).click();
    await shows(page.getByRole("listitem"), "first");
    goOn();
    await shows(page.getByRole("listitem"), "Out of paper");
    await status("Running");
  });
}
