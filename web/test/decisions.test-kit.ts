import { expect, test } from "vitest";
import { z } from "zod";
import { Agent, askUser, ModelError, tool } from "../../src/index.ts";
import { call, spy } from "../../src/runtime/agent.test-kit.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { say, shows, stage } from "./stage.test-kit.ts";
import { REFUND_CALL, refunds, WEATHER_CALL, weather } from "./tools.test-kit.ts";

export function decisionTests(): void {
  test("a write runs once, only when approved, and with the arguments that were approved", async () => {
    const { refund, paid } = refunds();
    const { page, open, button, step, status, model } = await stage([REFUND_CALL, REFUND_CALL, REFUND_CALL, "Done."], {
      agent: { tools: [refund] },
    });
    await open();
    await say(page, "Refund");
    await shows(page.getByRole("region", { name: "Approval needed" }), "Pay back ¥250");
    await button("Deny").click();
    await page.keyboard.type("Too much");
    await page.keyboard.press("Enter");
    await shows(step(2), "Waiting for a person");
    expect(JSON.stringify(model.requests[1]?.messages)).toContain("Too much");
    expect(paid).toEqual([]);

    await button("Edit").click();
    await page.getByLabel("yuan").fill("8o");
    expect(await button("Approve edited").isDisabled()).toBe(true);
    await page.getByLabel("yuan").fill("80");
    await button("Approve edited").click();
    await shows(step(3), "Waiting for a person");
    await shows(step(2), "Edited");

    // The tail of a double click on the card before approves nothing.
    await button("Approve").dispatchEvent("click", { detail: 2 });
    expect(await button("Approve").isEnabled()).toBe(true);
    expect(paid).toEqual([80]);
    await button("Approve").click();
    await status("Completed");
    expect(paid).toEqual([80, 250]);
  });

  test("a message, an edit with real line breaks and a fork's form outlast another run and a reload", async () => {
    const written: unknown[] = [];
    const write = tool({
      name: "write_file",
      description: "Write a file",
      input: z.object({ path: z.string(), content: z.string() }),
      effect: "write",
      run: (input) => written.push(input),
    });
    const script = ["Hi.", { tool: "write_file", input: { path: "a.md", content: "one\ntwo" } }, "Done."];
    const { page, open, button, answer, status, agent } = await stage(script, { agent: { tools: [write] } });
    await agent.run("Other");
    await open(`#/runs/${(await agent.run("Write")).runId}`);
    const [content, message] = [page.getByLabel("content"), page.locator("#message")];
    await button("Edit").click();
    expect(await content.inputValue()).toBe("one\ntwo");
    await content.fill('one\n"two"\nthree');
    await message.fill("Half a thought");
    await button("Fork").click();
    await page.getByLabel("Instructions").fill("Be brief.");
    await page.keyboard.press("Escape");

    await page.locator("aside").getByText("Other").click();
    await shows(answer, "Hi.");
    expect(await message.inputValue()).toBe("");
    await page.goBack();
    await page.reload();
    await button("Fork").click();
    expect([await message.inputValue(), await page.getByLabel("Instructions").inputValue()]).toEqual([
      "Half a thought",
      "Be brief.",
    ]);
    await page.keyboard.press("Escape");
    await button("Approve edited").click();
    await status("Completed");
    expect(written).toEqual([{ path: "a.md", content: 'one\n"two"\nthree' }]);
  });

  test("after a decision by keyboard the focus is on the next card, and then in the box", async () => {
    const pay = spy("pay", "write");
    const book = spy("book", "write");
    const { page, open, button, status, agent } = await stage([{ calls: [call("pay"), call("book")] }, "Done."], {
      agent: { tools: [pay, book] },
    });
    await open(`#/runs/${(await agent.run("Both")).runId}`);
    await button("Approve").first().press("Enter");
    await shows(page.locator(".card:focus"), "book");
    await button("Approve").press("Enter");
    await status("Completed");
    await page.locator("#message:focus").waitFor();
  });

  test("a Deny that comes after someone else's approval shows why it was refused", async () => {
    const { page, open, button, status, agent } = await stage([REFUND_CALL, "Done."], {
      agent: { tools: [refunds().refund] },
    });
    const { runId } = await agent.run("Refund");
    const approveFirst = (sent) =>
      agent.resume(runId, { decisions: { "1.1": { type: "approve" } } }).then(() => sent.continue());
    await page.route("**/decisions", approveFirst, { times: 1 });
    await open(`#/runs/${runId}`);
    await button("Deny").click();
    await page.keyboard.press("Enter");
    await status("Completed");
    await shows(page.getByRole("alert"), /Not possible just now.*1\.1/s);
  });

  test("in Chinese, the runtime's own messages are Chinese", async () => {
    const script = [
      { calls: [{ tool: "nothing" }, { tool: "get_weather", input: "{city: '北京',}" }] },
      REFUND_CALL,
      new ModelError("auth", "The key is wrong."),
    ];
    const { page, open, button, agent } = await stage(script, { agent: { tools: [weather, refunds().refund] } });
    await open(`#/runs/${(await agent.run("退款")).runId}`);
    await button("中文").click();
    await shows(page.getByRole("region", { name: "需要批准" }), "refund 每次都会先询问。");
    await button("拒绝").click();
    await page.keyboard.press("Enter");
    await shows(page.locator(".card"), "服务商不接受这个 API 密钥");
    expect(await page.locator(".turn").innerText()).not.toMatch(/[a-z]+ [a-z]+/i);
    await page.locator(".card").getByText("原文").click();
    await page.locator(".card").getByText("The key is wrong.").waitFor();
  });

  test("in Chinese, a loop's note and a refused file are Chinese too", async () => {
    const again = { tool: "get_weather", input: { city: "北京" } };
    const { page, open, button, agent } = await stage([again, again, again, "晴"], { agent: { tools: [weather] } });
    await open(`#/runs/${(await agent.run("天气")).runId}`);
    await button("中文").click();
    await shows(page.locator(".turn"), "它在反复调用 get_weather");
    const buffer = Buffer.from("d0cf11e0a1b11ae10000ff", "hex");
    await page.locator("input[type=file]").setInputFiles({ name: "old.doc", mimeType: "application/msword", buffer });
    await page.getByRole("textbox", { name: "消息" }).fill("读一下");
    await button("发送").click();
    await shows(page.getByRole("alert"), "old.doc 是旧版 Office 格式");
  });

  test("an approver sees a redacted value masked, and is told why they are asked again", async () => {
    let price = 860;
    const look = spy("look", "read", { run: () => "身份证号 11010519491231002X" });
    const book = spy("book", "write", { restoreRedacted: true, preview: ({ text }) => `${text} at ¥${price}` });
    const script = (request, index) =>
      [
        call("look"),
        call("book", /\[REDACTED_ID\w+_1\]/.exec(JSON.stringify(request.messages))?.[0]),
        "Booked for [REDACTED_ID_NUMBER_1].",
      ][index];
    const { page, open, button, status, agent } = await stage(script, { agent: { tools: [look, book] } });
    await open(`#/runs/${(await agent.run("Book")).runId}`);
    const card = page.getByRole("region", { name: "Approval needed" });
    await shows(card, /110105\*+002X at ¥860/);
    expect(await card.textContent()).not.toContain("REDACTED");
    price = 990;
    await button("Approve").click();
    await shows(card, /changed after it was approved: the preview.*¥990/s);
    await button("Approve").click();
    await status("Completed");
    await shows(page.getByRole("article"), /for 110105∗+002X/);
    expect(book.inputs).toEqual(["11010519491231002X"]);
  });

  test("a question, an unknown outcome and a limit are each settled on a card", async () => {
    const { refund, paid } = refunds({ hangs: true });
    const script = [{ tool: "ask_user", input: { question: "Which order?" } }, REFUND_CALL, "So far.", "All done."];
    const { page, open, button, step, answer, status, agent } = await stage(script, {
      agent: { tools: [askUser(), refund], limits: { steps: 3 } },
    });
    await open(`#/runs/${(await agent.run("Refund")).runId}`);
    await page.getByLabel("Your answer").fill("A7");
    await button("Answer").click();
    await page.getByLabel("Its result").fill("receipt 12");
    await button("It happened").click();
    await status("Stopped");
    await shows(answer, /Best answer so far.*So far\./s);
    await page.getByLabel("New limit").fill("9");
    await button("Resume").click();
    await shows(answer, "All done.");
    await shows(step(1).locator(".observation"), "A7");
    await shows(step(2).locator(".observation"), "receipt 12");
    expect(paid).toEqual([250]);
  });

  test("a sub-agent's steps show inside its call, and its approval is given in the parent", async () => {
    const { refund, paid } = refunds();
    const clerk = new Agent({
      name: "clerk",
      model: scriptedModel([WEATHER_CALL, REFUND_CALL, "Paid."]),
      tools: [weather, refund],
    });
    const { page, open, button, step, status } = await stage([{ tool: "clerk", input: { task: "Pay" } }, "Done."], {
      agent: { tools: [clerk.asTool()] },
    });
    await open();
    await say(page, "Refund");
    await shows(step(1).getByRole("region", { name: "Step 2" }), "Waiting for a person");
    await button("Approve").click();
    await shows(step(1).getByRole("region", { name: "Step 2" }), "refunded");
    await status("Completed");
    expect(paid).toEqual([250]);
    expect(await page.locator("aside .run").count()).toBe(1);
  });
}
