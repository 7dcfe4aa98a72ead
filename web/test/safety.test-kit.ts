import { expect, test } from "vitest";
import { tool } from "../../src/index.ts";
import { call, spy } from "../../src/runtime/agent.test-kit.ts";
import { listening } from "../../src/server/server.test-kit.ts";
import { AUTH, say, shows, stage } from "./stage.test-kit.ts";
import { REFUND_CALL, refunds, WEATHER_CALL, weather } from "./tools.test-kit.ts";

export function safetyTests(): void {
  test("hostile text stays text everywhere, and no request leaves the origin", async () => {
    const reached: unknown[] = [];
    const other = await listening((request, response) => response.end(String(reached.push(request.url))));
    const html = `<img src="${other}/a" onerror="alert(1)"><script>alert(2)</script><iframe src="${other}/b"></iframe>`;
    const hostile = `${html}

![leak](${other}/c?secret=1) [script](javascript:alert(3)) [own](runs/x/cancel) [data](data:text/html,x) [fine](${other}/d)

| a |
| -: |
| <style>*{background:url(${other}/e)}</style> |`;
    const send = tool({
      name: "send",
      description: html,
      input: { type: "object" },
      effect: "write",
      preview: () => hostile,
      run: () => hostile,
    });
    const call = {
      text: hostile,
      reasoning: hostile,
      calls: [{ tool: "send", input: { [html]: html, to: "a\u202egpj.exe" } }],
    };
    const { page, open, button, answer, status, step, agent } = await stage([call, hostile], {
      agent: { tools: [send] },
    });
    const planted = page.locator("main :is(img, script, iframe, style), aside :is(script, iframe, .run img)");
    const { runId } = await agent.run([
      { type: "text", text: hostile },
      { type: "image", url: `${other.replace("http", "https")}/f` },
    ]);

    await open(`#/runs/${runId}`);
    await shows(page.getByRole("region", { name: "Approval needed" }), "a\\u{202e}gpj.exe");
    expect(await planted.count()).toBe(0);
    await button("Approve").click();
    await status("Completed");
    await shows(answer, html);
    await shows(step(1).locator(".observation"), html);
    const links = await answer
      .locator("a")
      .evaluateAll((all) => all.map((link) => [link.getAttribute("href"), link.getAttribute("rel")]));
    expect(links).toEqual(
      ["a", "b", "c?secret=1", "d", "e"].map((path) => [`${other}/${path}`, "noopener noreferrer"]),
    );
    await step(2).getByRole("button", { name: "Exact request" }).click();
    await shows(page.getByRole("dialog"), html);
    expect(await planted.count()).toBe(0);
    expect(reached).toEqual([]);
  });

  test("with auth on, a key is needed, stays out of addresses, and a user is offered only what a user may do", async () => {
    const { refund, paid } = refunds();
    const look = spy("look", "read", { run: () => "PRIVATE", show: () => "Shipped" });
    const broken = spy("broken", "read", { run: () => Promise.reject(new Error("PRIVATE")) });
    const calls = [call("look", "PRIVATE"), call("broken"), ...WEATHER_CALL.calls];
    const { page, open, button, status, step, signIn } = await stage([{ calls }, REFUND_CALL, "Done."], {
      agent: { tools: [refund, look, broken, weather] },
      server: { auth: AUTH },
    });
    const addresses: string[] = [];
    page.on("request", (request) => addresses.push(request.url()));
    await open();
    await signIn("wrong");
    await shows(page.getByRole("alert"), "did not accept");
    await signIn("ann");
    await say(page, "Refund");
    await status("Waiting");
    await page.reload();
    await page.getByText("An operator has to decide this.").waitFor();
    expect(await page.getByRole("button", { name: /Approve|Fork|Exact request/ }).count()).toBe(0);
    expect(await step(1).locator(".observation").allTextContents()).toEqual(
      [/^Shipped/, /^Failed/, /^\s*Done/].map((pattern) => expect.stringMatching(pattern)),
    );
    expect(await page.locator("main").textContent()).not.toMatch(/PRIVATE|Pay back|null|Diagnosis/);
    expect(await page.getByRole("link", { name: "Usage" }).count()).toBe(0);

    await button("Sign out").click();
    await page.reload();
    await signIn("ops");
    await button("Approve").click();
    await status("Completed");
    expect(paid).toEqual([250]);
    expect(addresses.filter((address) => address.includes("-key-"))).toEqual([]);
  });
}
