import { expect, test } from "vitest";
import { sqliteMemory } from "../../src/entries/sqlite.ts";
import { shows, stage } from "./stage.test-kit.ts";
import { WEATHER_CALL, weather } from "./tools.test-kit.ts";

export function inspectionTests(): void {
  test("a fork takes an edited observation, leaves the original alone, and is compared with it", async () => {
    const second = { tool: "get_weather", input: { city: "上海" } };
    const { page, open, button, step, answer, agent, model } = await stage(
      [WEATHER_CALL, second, "Go out.", "Stay in."],
      { agent: { tools: [weather] } },
    );
    const { runId } = await agent.run("Weather?");
    const original = await agent.store.readRun(runId);
    await open(`#/runs/${runId}`);
    await step(3).getByRole("button", { name: "Fork from this step" }).click();
    await page.getByLabel("Instructions").fill("Be careful.");
    await page.getByLabel("Change an observation").selectOption("2.1");
    await page.getByLabel("The result that the model sees").fill('{"sky": "storm"}');
    await button("Start fork").click();
    await shows(answer, "Stay in.");
    expect(model.requests[3]?.instructions).toContain("Be careful.");
    expect(await agent.store.readRun(runId)).toEqual(original);

    await step(3).getByRole("button", { name: "Exact request" }).click();
    await shows(page.getByRole("dialog"), /Be careful\..*storm/s);
    await button("JSON").click();
    expect(JSON.parse(await page.getByRole("dialog").locator("pre").innerText()).messages).toEqual(
      model.requests[3]?.messages,
    );
    await page.keyboard.press("Escape");

    await page.getByRole("link", { name: "Compare with original" }).click();
    await button("1 identical step").waitFor();
    await shows(
      page.locator("main .box > :first-child"),
      /What was changed.*\+Be careful\..*2\.1.*-.*clear.*\+.*storm/s,
    );
    expect(await page.locator(".differs").allTextContents()).toEqual([
      expect.stringContaining("clear"),
      expect.stringContaining("storm"),
    ]);
    expect((await page.getByRole("article").allInnerTexts()).map((text) => text.trim())).toEqual([
      "Go out.",
      "Stay in.",
    ]);
  });

  test("the keyboard reaches a loop's repairs, timeline and diagnosis, in either language", async () => {
    const sloppy = { tool: "get_weather", input: "{city: '北京',}" };
    const { page, open, button, step, status, agent } = await stage(() => sloppy, { agent: { tools: [weather] } });
    const { runId, steps } = await agent.run("Weather?");
    await open(`#/runs/${runId}`);
    await status("Stopped");
    await page.keyboard.type("jj");
    await shows(step(2).and(page.locator(":focus")), "Repaired");
    await shows(step(3), "Loop noticed");
    await page.keyboard.press("2");
    await shows(page.locator("a.span"), "get_weather");
    expect(await page.locator("a.span").count()).toBe(steps.length * 2);
    await page.keyboard.press("3");
    await shows(page.getByRole("listitem"), /Cause.*kept calling get_weather/s);
    await button("中文").click();
    await shows(page.getByRole("listitem"), /原因.*反复调用 get_weather/s);

    await open("#/runs/no-such-run");
    await shows(page.getByRole("alert"), "未找到");
  });

  test("a link to a step of a long run lands on that step, and compactions show between steps", async () => {
    let count = 0;
    const script = ({ tools }) => {
      if (tools.length === 0) return "A summary.";
      return ++count < 100 ? { calls: [{ tool: "get_weather", input: { city: `${count} `.repeat(60) } }] } : "Done.";
    };
    const { page, open, step, agent } = await stage(script, {
      agent: { tools: [weather], limits: { steps: 200 }, window: { tokens: 16_000 } },
    });
    const { runId } = await agent.run("Everywhere");
    await open(`#/runs/${runId}/steps/62`);
    await step(62).and(page.locator(":focus")).waitFor();
    const top = async (selector) => (await page.locator(selector).boundingBox())?.y ?? Number.NaN;
    await expect
      .poll(async () => (await top('[data-step="62"]')) - (await top("main .scroll")), { timeout: 20_000 })
      .toBeCloseTo(44, -1);
    const compactions = (await agent.store.readRun(runId)).filter(({ type }) => type === "context.compacted");
    expect(compactions.length).toBeGreaterThan(0);
    expect(
      await page
        .locator(".note")
        .filter({ hasText: /→ .* tokens/ })
        .count(),
    ).toBe(compactions.length);
  });

  test("memories are added, trusted and forgotten, but not by a double click", async () => {
    const memory = sqliteMemory(":memory:");
    await memory.add("default", [{ text: "From a mail", tainted: true }]);
    const { page, open, button } = await stage([], { agent: { memory } });
    await open("#/memories");
    await button("Trust").click();
    await button("Trust").waitFor({ state: "detached" });
    expect(await memory.list("default", { tainted: true })).toEqual([]);
    await button("Forget").dblclick();
    await button("Keep").click();
    expect(await memory.list("default")).toHaveLength(1);
    await button("Forget").click();
    await button("Forget for good").click();
    await page.getByText("No memories yet").waitFor();
    await page.getByLabel("Something to remember").fill("喜欢火车");
    await button("Add").click();
    await shows(page.getByRole("listitem"), "喜欢火车");
    expect(await memory.list("default")).toMatchObject([{ text: "喜欢火车" }]);
  });
}
