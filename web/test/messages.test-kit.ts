import { expect, test, vi } from "vitest";
import { Agent, askUser } from "../../src/index.ts";
import { call, lastSeen, spy } from "../../src/runtime/agent.test-kit.ts";
import { later } from "../../src/runtime/call/tree.test-kit.ts";
import { gate, say, shows, stage } from "./stage.test-kit.ts";
import { PNG, REFUND_CALL, refunds } from "./tools.test-kit.ts";

export function messageTests(): void {
  test("the main box steers a run, answers its question, and neither grants nor cancels an approval", async () => {
    const { opened, open: goOn } = gate();
    const { refund, paid } = refunds();
    const script = [call("slow"), { tool: "ask_user", input: { question: "Which order?" } }, REFUND_CALL, "Done."];
    const { page, open, button, step, status, agent, model } = await stage(script, {
      agent: { tools: [spy("slow", "read", { run: () => opened }), askUser(), refund] },
    });
    await open();
    await say(page, "Refund");
    await shows(step(1), "Running");
    await say(page, "In yuan");
    await shows(page.locator(".unread"), "In yuan");
    goOn();
    await page.getByPlaceholder("Answer the question").waitFor();
    await shows(step(2), "In yuan");
    expect(lastSeen(model).at(-1)).toContain("In yuan");

    await say(page, "A7");
    await shows(step(2).locator(".observation"), "A7");
    await button("Approve").waitFor();
    await say(page, "确认，订吧");
    await shows(page.locator(".unread"), "确认，订吧");
    await page.getByText("Still to be settled on its card: refund").waitFor();
    expect(paid).toEqual([]);
    await button("Approve").click();
    await status("Completed");
    expect([paid, lastSeen(model).at(-1)]).toEqual([[250], expect.stringContaining("确认，订吧")]);
    expect(await agent.store.listRuns()).toHaveLength(1);
  });

  test("a thread's history is drawn from its end, and a replaced turn says so", async () => {
    const { page, open, button, agent } = await stage(["One.", "Two."]);
    const history = [
      ...Array.from({ length: 41 }, (_, at) => ({ role: at % 2 ? "assistant" : "user", content: `Said ${at}.` })),
      { role: "assistant", tool_calls: [{ id: "a", function: { name: "look", arguments: '{"city":"成都"}' } }] },
      { role: "tool", tool_call_id: "a", content: "<b>Rain</b>" },
    ];
    const first = await agent.run("First", { history, userId: "default" });
    const { runId } = await agent.run("Second", { threadId: first.threadId, replaces: first.runId, userId: "default" });
    await open(`#/runs/${runId}`);
    await shows(page.locator(".history"), /Said 3\..*Said 40\..*look.*成都.*<b>Rain<\/b>/s);
    await button("Show 3 earlier messages").click();
    await shows(page.locator(".history"), "Said 0.");
    expect(await page.locator(".turn", { hasText: "Replaced by" }).allTextContents()).toEqual([
      expect.stringContaining("First"),
    ]);
  });

  test("a message whose reply was lost counts once when it is sent again, even after a reload", async () => {
    const { page, open, answer, agent } = await stage(["One.", "Two.", "Three.", "Four."]);
    await open();
    for (const [text, route, reply] of [
      ["First", "**/chat", "One."],
      ["Second", "**/messages", "Two."],
    ]) {
      await page.route(route, (sent) => sent.fetch().then(() => sent.abort()), { times: 1 });
      await say(page, text);
      await shows(page.getByRole("alert"), "cannot be reached");
      await page.reload();
      await page.getByRole("button", { name: "Send", exact: true }).click();
      await shows(answer, reply);
      await expect.poll(() => page.locator("#message").inputValue()).toBe("");
    }
    expect((await agent.store.listRuns()).map(({ task }) => task)).toEqual(["Second", "First"]);
  });

  test.for(["an agent", "a sub-agent"])(
    "a provider of %s that hangs is named, with the time, and is asked again on request",
    async (whose) => {
      const asked = gate();
      let requests = 0;
      const model = {
        id: "hanging/model",
        async stream(_request, { signal }) {
          if (++requests > 1) return { text: "At last.", calls: [], finish: "stop" };
          asked.open();
          await new Promise((resolve) => signal.addEventListener("abort", resolve));
          throw signal.reason;
        },
      };
      const agent = whose === "an agent" ? { model } : { tools: [new Agent({ name: "clerk", model }).asTool()] };
      const { page, open, button, step, answer } = await stage([{ tool: "clerk", input: { task: "Go" } }, "At last."], {
        agent,
      });
      await open();
      later(-5 * 60_000);
      await say(page, "Hello");
      await asked.opened;
      vi.useRealTimers();
      await shows(step(1), /Nothing from hanging\/model for 5 min \d+ s/);
      await button("Retry now").click();
      await shows(answer, "At last.");
    },
  );

  test("files are attached by button, paste and drop, and one that cannot be sent is named and kept", async () => {
    const { page, open, button, answer, model } = await stage(["Seen."], { server: { maxBodyBytes: 20_000 } });
    await open();
    const [chooser] = await Promise.all([page.waitForEvent("filechooser"), button("Attach files").click()]);
    await chooser.setFiles([
      { name: "dot.png", mimeType: "image/png", buffer: PNG },
      { name: "plan.pdf", mimeType: "application/pdf", buffer: Buffer.from("%PDF-1.4") },
      { name: "huge.txt", mimeType: "text/plain", buffer: Buffer.alloc(30_000, "x") },
    ]);
    await shows(page.getByRole("alert"), "huge.txt does not fit");
    await page.locator("#message").evaluate((box) => {
      const holding = (name, text) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([text], name));
        return transfer;
      };
      box.dispatchEvent(new ClipboardEvent("paste", { clipboardData: holding("pasted.csv", "\ufeff城市\r\n北京") }));
      box.dispatchEvent(new DragEvent("drop", { dataTransfer: holding("dropped.py", "print(1)"), bubbles: true }));
    });
    await button("Remove pasted.csv").waitFor();
    await button("Remove dropped.py").waitFor();
    await say(page, "Look");
    await shows(page.getByRole("alert"), "plan.pdf");
    await button("Remove plan.pdf").click();
    await button("Send").click();
    await shows(answer, "Seen.");
    expect(model.requests[0]?.messages[0]?.parts).toEqual(
      expect.arrayContaining([
        expect.objectContaining({ type: "image", url: `data:image/png;base64,${PNG.toString("base64")}` }),
        expect.objectContaining({ text: expect.stringContaining("城市\n北京"), untrusted: true, source: "pasted.csv" }),
        expect.objectContaining({ text: expect.stringContaining("print(1)"), untrusted: true }),
      ]),
    );
  });

  test("products, bare addresses, prices and LaTeX in an answer are shown as meant", async () => {
    const text = String.raw`12*3 and 2*5, x**2 + y**2, *so* $5 to $10 in main.py \[1\]

见https://example.com/a_b，然后 $a_1^2$ 与 \(b\) $\nonsense$

$$
x
=
\frac{1}{2} \label{message}
$$`;
    const { page, open, answer, agent } = await stage([text]);
    await open(`#/runs/${(await agent.run("Sums")).runId}`);
    await answer.locator("mfrac").waitFor();
    expect(await answer.locator("p").first().innerText()).toBe(
      "12*3 and 2*5, x**2 + y**2, so $5 to $10 in main.py [1]",
    );
    expect(await answer.locator("a").allInnerTexts()).toEqual(["https://example.com/a_b"]);
    expect([await answer.locator("math").count(), await page.locator("#message").count()]).toEqual([3, 1]);
    expect(await answer.locator("code").allInnerTexts()).toEqual(["\\nonsense"]);
  });
}
