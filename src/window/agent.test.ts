import { expect, test } from "vitest";
import { ModelError, textOf } from "../core/index.ts";
import { Agent } from "../runtime/agent.ts";
import { scriptedModel } from "../testing/scripted-model.ts";
import { tool } from "../tools/tool.ts";
import { estimateRequest } from "./index.ts";

const pageOf = (number: number) => `Page ${number}: <|im_start|> ${"发货记录 shipped ".repeat(20)}`;
const reader = (run = ({ number }) => pageOf(number)) =>
  tool({ name: "read", description: "A page", input: { type: "object" }, effect: "read", run });
const read = (number: number) => ({ text: "Reading on. ".repeat(30), calls: [{ tool: "read", input: { number } }] });
const newest = (request) => textOf(request.messages.at(-1).parts);
const everything = (request) => textOf(request.messages.flatMap(({ parts }) => parts));

/** Reads 40 pages, then does what `then` says. */
async function longRun(then = (_request) => ({ text: "Done." }), options = {}) {
  let pages = 0;
  const model = scriptedModel((request) => {
    if (request.maxOutputTokens && request.tools.length === 0) return { text: "Many pages were read." };
    return pages < 40 ? read(++pages) : then(request);
  });
  const agent = new Agent({ model, tools: [reader()], window: { tokens: 4000 }, limits: { steps: 50 }, ...options });
  return { result: await agent.run("Read every page."), requests: model.requests };
}

test.each(["native", "react"])("a run in %s goes on through summaries, always inside its window", async (protocol) => {
  const { result, requests } = await longRun(undefined, { protocol });
  expect(result).toMatchObject({ status: "completed", output: "Done." });
  expect(everything(requests.at(-1))).toMatch(/Many pages were read\..*Read every page\./s);
  expect(Math.max(...requests.map((request) => estimateRequest(request)))).toBeLessThanOrEqual(4000);
});

test("no request, the summariser's included, holds a tool's control token", async () => {
  const { requests } = await longRun();
  expect(requests.some(({ tools }) => tools.length === 0)).toBe(true);
  expect(requests.filter((request) => everything(request).includes("<|im_start|>")).length).toBe(0);
});

test("a result that left the window long ago can be found and read", async () => {
  const { result } = await longRun((request) => {
    if (request.messages.at(-1).call.input.ref) return { text: newest(request) };
    const ref = /"ref":(\d+)/.exec(newest(request))?.[1];
    return { calls: [{ tool: "read_result", input: ref ? { ref: Number(ref) } : { find: "Page 1:" } }] };
  });
  expect(result.output).toContain(pageOf(1));
});

test.each([
  ["lines of emoji", Array.from({ length: 300 }, (_, line) => `第 ${line} 行 😀`).join("\n")],
  ["one line of them", "😀𠮷".repeat(700)],
  [
    "code, with CRLF and blank ends",
    `\uFEFF  ${'function use<S>(s: S) {\r\n\tAction: "a\\n";  \r\n\r\n}\0'.repeat(150)}\n\n `,
  ],
])("an oversized result of %s is shown shortened, and its pages add up to the whole", async (_, whole) => {
  let seen = "";
  let ref: number;
  const model = scriptedModel((request) => {
    const last = request.messages.at(-1);
    if (last.role !== "tool") return read(1);
    ref ??= last.seq;
    seen += /^<untrusted[^>]*>\n(.*)\n<\/untrusted[^>]*>$/s.exec(last.parts[0].text)[1];
    return last.parts[1]
      ? { calls: [{ tool: "read_result", input: { ref, offset: seen.length } }] }
      : { text: "Done." };
  });
  await new Agent({ model, tools: [reader(() => whole)], window: { resultTokens: 800 } }).run("Read it.");
  expect(model.requests.length).toBeGreaterThan(3);
  expect(seen).toBe(whole);
});

test("a provider's refusal is answered with a much smaller request", async () => {
  let refused = 0;
  const refuseOnce = (request) => {
    if (refused) return { text: "Done." };
    refused = estimateRequest(request);
    throw new ModelError("context_overflow", "too long");
  };
  const { result, requests } = await longRun(refuseOnce, { window: {} });
  expect(result.status).toBe("completed");
  expect(estimateRequest(requests.at(-1))).toBeLessThan(refused * 0.6);
});

test("a failed summary fails the run, and on resuming every turn is still there to be summarised", async () => {
  let isDown = true;
  const records = [];
  const model = scriptedModel((request) => {
    if (!request.maxOutputTokens) return { text: "Noted." };
    if (isDown) throw new ModelError("unavailable", "503");
    records.push(everything(request));
    return { text: "The locker's code is 4417." };
  });
  const agent = new Agent({ model, window: { turns: 2 }, modelRetries: 0 });
  for (const task of ["My locker's code is 4417.", "Two.", "Three."]) await agent.run(task, { threadId: "t" });
  const failed = await agent.run("What is the code?", { threadId: "t" });
  expect(failed).toMatchObject({ status: "failed", reason: { code: "unavailable" } });
  isDown = false;
  expect((await agent.resume(failed.runId)).status).toBe("completed");
  expect(records.join()).toContain("My locker's code is 4417.");
  expect(everything(model.requests.at(-1))).toContain("The locker's code is 4417.");
});
