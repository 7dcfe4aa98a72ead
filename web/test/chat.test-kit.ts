import { expect, test } from "vitest";
import { gate, say, shows, stage } from "./stage.test-kit.ts";
import { haltingModel, WEATHER_CALL, weather } from "./tools.test-kit.ts";

export function chatTests(): void {
  test("a chat shows each step, its cost and its answer, and goes on in one thread, under a prefix", async () => {
    const usage = { inputTokens: 1000, outputTokens: 20, cachedTokens: 250, costUsd: 0.002 };
    const script = [{ ...WEATHER_CALL, usage }, { text: "**建议：**出门。", usage }, "Still clear."];
    const { page, open, step, answer, model } = await stage(script, {
      agent: { tools: [weather] },
      server: { basePath: "/my/agent" },
    });
    await open();
    await say(page, "Weather?");
    await shows(answer.locator("strong"), "建议：");
    await shows(page.getByRole("status"), "Completed");
    expect(await step(1).locator(".cell").allTextContents()).toEqual([
      expect.stringContaining("I will look it up."),
      expect.stringMatching(/get_weather.*city.*北京/s),
      expect.stringMatching(/sky.*clear.*Untrusted/s),
    ]);
    const figures = await page.locator("[data-figure] dd").allTextContents();
    expect(figures).toEqual(["scripted/model", "2", expect.any(String), "2,000 → 40", "25%", "$0.004"]);

    await page.keyboard.type("Later?");
    await page.keyboard.press("Enter");
    await shows(answer, "Still clear.");
    expect(await page.getByRole("article").count()).toBe(2);
    expect(JSON.stringify(model.requests[2]?.messages)).toContain("Weather?");

    await page.getByRole("searchbox").fill("weath");
    await page.locator("aside").getByText("Later?").waitFor({ state: "detached" });
    await page.locator("aside").getByText("Weather?").click();
    await shows(step(1), "get_weather");
  });

  test("a reload in the middle of a reply loses and doubles nothing", async () => {
    const { opened, open: goOn } = gate();
    const { page, open, answer, status } = await stage([], {
      agent: { model: haltingModel("One, two,", " three.", opened) },
    });
    await open();
    await say(page, "Count");
    await shows(answer, "One, two,");
    await page.reload();
    await shows(answer, "One, two,");
    await status("Running");
    expect((await answer.innerText()).trim()).toBe("One, two,");
    goOn();
    await status("Completed");
    expect((await answer.innerText()).trim()).toBe("One, two, three.");
  });

  test("the page outlives a restart of the server, and cancels the run that carried on", async () => {
    const model = haltingModel("Working", "", gate().opened);
    const { page, open, answer, status, button, agent, stopServer, startServer } = await stage([], {
      agent: { model },
    });
    await open();
    await say(page, "Work");
    await shows(answer, "Working");
    await stopServer();
    await shows(page.getByRole("alert"), "Connection lost");
    await startServer();
    await page.getByText("Connection lost").waitFor({ state: "detached" });
    await button("Cancel run").click();
    await status("Cancelled");
    await page.reload();
    await shows(answer, /Cut off.*Working/s);
    expect(await agent.store.listRuns()).toMatchObject([{ status: "cancelled" }]);
  });

  test("on a Chinese phone, Enter sends only once the input method is done, and nothing overflows", async () => {
    const browser = { locale: "zh-CN", timezoneId: "Asia/Shanghai", viewport: { width: 360, height: 700 } };
    const { page, open, answer, agent, button, model } = await stage([WEATHER_CALL, `晴 ${"x".repeat(300)}`], {
      agent: { tools: [weather] },
      browser,
    });
    await open();
    const message = page.getByLabel("消息");
    await message.fill("北京");
    const devtools = await page.context().newCDPSession(page);
    await devtools.send("Input.imeSetComposition", { text: "tianqi", selectionStart: 6, selectionEnd: 6 });
    await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 13 });
    await devtools.send("Input.insertText", { text: "天气" });
    // Safari's order: the composition has ended by the time its Enter is reported.
    await devtools.send("Input.dispatchKeyEvent", { type: "rawKeyDown", key: "Enter", windowsVirtualKeyCode: 229 });
    await page.keyboard.press("Shift+Enter");
    await page.keyboard.insertText("如何");
    await page.keyboard.press("Enter");
    await shows(answer, "晴");
    expect(await agent.store.listRuns()).toMatchObject([{ task: "北京天气\n如何" }]);
    expect(JSON.stringify(model.requests[0])).toContain("Asia/Shanghai");
    const overflow = await page
      .locator("html, main .scroll")
      .evaluateAll((all) => all.map((each) => each.scrollWidth - each.clientWidth));
    expect(overflow).toEqual([0, 0]);

    await button("菜单").click();
    await button("EN").click();
    await page.reload();
    await shows(page.getByRole("status"), "Completed");
  });
}
