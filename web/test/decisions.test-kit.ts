import { expect, test } from "vitest";
import { Agent, askUser } from "../../src/index.ts";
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
    await page.getByLabel("Arguments").fill('{"yuan": ');
    expect(await button("Approve edited").isDisabled()).toBe(true);
    await page.getByLabel("Arguments").fill('{"yuan": 80}');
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
