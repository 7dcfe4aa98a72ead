import { readFile } from "node:fs/promises";
import { expect, test } from "vitest";
import { z } from "zod";
import { Agent, toolResult } from "../../src/index.ts";
import { call, spy } from "../../src/runtime/agent.test-kit.ts";
import { scriptedModel } from "../../src/testing/index.ts";
import { AUTH, gate, say, shows, stage } from "./stage.test-kit.ts";
import { PNG } from "./tools.test-kit.ts";

const HOUR = 3_600_000;
const flow = (uses, run) => spy("flow", "read", { uses, run: (_input, context) => run(context) });

export function callTests(): void {
  test("a thousand children fold to the first few, the failed and the waiting, and each opens", async () => {
    const look = spy("look", "read", {
      run: ({ text }) => (text === "700" ? Promise.reject(new Error("No 700")) : "ok"),
    });
    const pay = spy("pay", "write", { approvalTimeoutMs: 2 * HOUR });
    const code = async ({ call }) => {
      for (let index = 1; index < 1000; index++) await call(look, { text: `${index}` }).catch(() => {});
      return call(pay, { text: "all" });
    };
    const { page, open, button, status, agent } = await stage([call("flow"), "Done."], {
      agent: { tools: [flow([look, pay], code)] },
    });
    await open(`#/runs/${(await agent.run("Go")).runId}`);
    const calls = page.getByRole("region", { name: "Calls of flow" });
    await shows(calls, /1,000 calls.*1 failed.*1 unfinished/s);
    const rows = calls.locator(".child");
    expect(await rows.count()).toBe(12);
    await rows.filter({ hasText: "1.1.700" }).click();
    await shows(calls, "No 700");
    await shows(page.getByRole("region", { name: "Approval needed" }), /Lapses in (1 h 59|2 h 0) min/);
    await button("Approve").click();
    await status("Completed");
    await button("Show 989 more calls").click();
    expect([await rows.count(), pay.inputs]).toEqual([1000, ["all"]]);
  });

  test("input is asked for with a form from its schema, a refusal keeps what was typed, and a sleep shows its end", async () => {
    const schema = z.object({
      kg: z.number().refine((kg) => kg !== 13, "unlucky"),
      by: z.enum(["van", "ship"]),
      intact: z.boolean(),
      note: z.string().optional(),
    });
    let received: unknown;
    const code = async ({ waitFor, sleep }) => {
      received = await waitFor("delivery", { schema });
      await sleep(72.5 * HOUR);
    };
    const { page, open, button, agent } = await stage([call("flow")], { agent: { tools: [flow([], code)] } });
    await open(`#/runs/${(await agent.run("Go")).runId}`);
    await shows(page.locator(".child"), "Waiting for delivery");
    await page.getByLabel("kg").fill("heavy");
    await shows(page.getByRole("alert"), "must be a number");
    await page.getByLabel("kg").fill("13");
    await page.getByLabel("by", { exact: true }).selectOption("ship");
    expect(await button("Submit").isDisabled()).toBe(true);
    await page.getByLabel("intact").selectOption("No");
    await button("Submit").click();
    await shows(page.getByRole("alert"), "unlucky");
    await page.getByLabel("kg").fill("14");
    await button("Submit").click();
    await shows(page.getByRole("region", { name: "Sleeping" }), "Goes on by itself in 3 d 0 h");
    await shows(page.locator(".child"), "Sleeping until");
    expect(received).toEqual({ kg: 14, by: "ship", intact: false });
  });

  test("a user sees a tool's calls without their data, and changed code waits for an operator", async () => {
    const look = spy("look", "read", { run: () => "PRIVATE" });
    const pay = spy("pay", "write", { approver: "user" });
    let text = "PRIVATE";
    const code = async ({ call }) => [await call(look, { text }), await call(pay, { text: "9 yuan" })];
    const { page, open, button, status, signIn } = await stage([call("flow"), "Done."], {
      agent: { tools: [flow([look, pay], code)] },
      server: { auth: AUTH },
    });
    await open();
    await signIn("ann");
    await say(page, "Pay");
    await shows(page.getByRole("region", { name: "Approval needed" }), "9 yuan");
    text = "PRIVATE, changed";
    await page.locator(".child").filter({ hasText: "look" }).click();
    await button("Approve").click();
    const card = page.getByRole("region", { name: "The tool's code has changed" });
    await shows(card, "An operator has to decide");
    expect(await page.locator("main").textContent()).not.toContain("PRIVATE");

    text = "PRIVATE";
    await button("Sign out").click();
    await signIn("ops");
    await button("中文").click();
    await shows(page.locator(".card"), "调用 1.1.1（look）的参数与之前不同");
    await button("EN").click();
    await card.getByRole("button", { name: "Try again" }).click();
    await status("Completed");
    expect([look.inputs, pay.inputs]).toEqual([["PRIVATE"], ["9 yuan"]]);
  });

  test("a tool's output shows as it comes, and then its image and its file", async () => {
    const [watched, seen] = [gate(), gate()];
    const attachments = [
      { name: "plot.png", mediaType: "image/png", data: PNG },
      { name: "报告.html", mediaType: "text/html", data: Buffer.from("<b>hi</b>") },
    ];
    const build = spy("build", "read", {
      async *run() {
        await watched.opened;
        yield "\u001b[32mcompiled\u001b[0m\n10%";
        yield "\r90%";
        await seen.opened;
        return toolResult("built", { attachments });
      },
    });
    const { page, open, step } = await stage([call("build"), "Done."], { agent: { tools: [build] } });
    await open();
    const listening = page.waitForResponse((response) => response.headers()["content-type"]?.includes("event-stream"));
    await say(page, "Build");
    await listening;
    watched.open();
    await shows(page.getByRole("log"), "90%");
    expect(await page.getByRole("log").innerText()).toBe("compiled\n90%");
    seen.open();
    await expect.poll(() => page.getByAltText("plot.png").evaluate((image) => image.naturalWidth)).toBe(1);
    const [saved] = await Promise.all([page.waitForEvent("download"), step(1).getByText("报告.html").click()]);
    expect(await readFile(await saved.path(), "utf8")).toBe("<b>hi</b>");
  });

  test("a handoff, a rule's approval and labels are shown, and a label narrows the list", async () => {
    const billing = new Agent({
      name: "billing",
      model: scriptedModel([call("pay"), "Paid."]),
      tools: [spy("pay", "write")],
    });
    const { page, open, button, step, agent } = await stage(["Hello.", { tool: "to_billing" }], {
      agent: { name: "desk", tools: [billing.asHandoff({ name: "to_billing", description: "Billing" })] },
    });
    await agent.run("Unlabelled");
    const { runId } = await agent.run("Pay", { autoApprove: ["pay"], labels: { team: "shop" } });
    await open(`#/runs/${runId}`);
    await shows(step(1), "desk handed over to billing");
    await shows(step(2), "Approved by a rule pay");
    await shows(page.locator("aside .run"), "Unlabelled");
    await button("team=shop").click();
    await page.locator("aside").getByText("Unlabelled").waitFor({ state: "detached" });
    await shows(page.locator("aside .run"), "Pay");
  });
}
