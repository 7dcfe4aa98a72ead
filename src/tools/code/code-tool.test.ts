import { describe, expect, test } from "vitest";
import { z } from "zod";
import { memoryStore, tool } from "../../index.ts";
import { lastSeen, scripted, spy } from "../../runtime/agent.test-kit.ts";
import { APPROVE, deciding, observed } from "../../runtime/call/tree.test-kit.ts";
import { codeTool } from "./code-tool.ts";
import { signatureOf } from "./signatures.ts";

function agentRunning(code, tools = [], { limits, ...options } = {}) {
  const script = ({ messages }) => (messages.length > 1 ? "done" : { tool: "run_code", input: { code } });
  return scripted(script, { ...options, tools: [codeTool({ tools, limits }), ...(options.tools ?? [])] });
}
const outcomeOf = async (...given) => observed(await agentRunning(...given).agent.run("go"));

test("a program calls tools, and only what it returns or logs enters the window", async () => {
  const rows = spy("rows", "read", { run: ({ text }) => [{ id: text, private: "never shown" }] });
  const code = `const all = await Promise.all(["a", "b"].map((text) => tools.rows({ text })));
    console.log("got", all.length, new Map([["k", 1n]]));
    return new Set(all.flat().map(({ id }) => id));`;
  const { agent, model } = agentRunning(code, [rows]);
  expect(observed(await agent.run("go")).data).toEqual({ logs: 'got 2 {"k":"1"}', result: ["a", "b"] });
  expect(lastSeen(model).join()).toMatch(/^(?!.*never shown).*<untrusted/s);
});

test("a program stops for approval on its third call, and goes on elsewhere with the same clock and dice", async () => {
  const [look, pay, store] = [spy("look", "read"), spy("pay", "write", { approval: "unless-tainted" }), memoryStore()];
  const code = `await tools.look({ text: "1" }); await tools.look({ text: "2" });
    return tools.pay({ text: Math.random() + " " + Date.now() + " " + new Date().getTimezoneOffset() });`;
  const waiting = await agentRunning(code, [look, pay], { store }).agent.run("go", { timeZone: "Asia/Shanghai" });
  expect(waiting.pending).toMatchObject([{ id: "1.1.3", tool: "pay", taintedBy: [{ name: "look" }] }]);
  const done = await agentRunning(code, [look, pay], { store }).agent.resume(waiting.runId, deciding(waiting, APPROVE));
  expect([done.status, look.inputs, pay.inputs]).toEqual(["completed", ["1", "2"], [waiting.pending[0].input.text]]);
  const [, now, offset] = pay.inputs[0].split(" ").map(Number);
  expect([Math.abs(Date.now() - now) < 60_000, offset]).toEqual([true, -480]);
});

test("a program has nothing of the host's", async () => {
  const code = `const reach = tools.look.constructor("return this")();
    const kinds = ["process", "require", "fetch", "setTimeout", "std", "os", "WebAssembly"].map((name) => typeof reach[name]);
    return [...new Set(kinds), await import("node:fs").then(() => "loaded", () => "refused")];`;
  expect((await outcomeOf(code, [spy("look", "read")])).data).toEqual(["undefined", "refused"]);
});

test.each([
  ["const a = 1;\nreturn a.b.c;", /TypeError.*At line 2: return a.b.c;/s],
  ["```js\nlet a;\nlet b: number;\n```", /SyntaxError.*At line 3: let b: number;/s],
  ['console.log("before");\nawait tools.look({ text: 1 });', /ToolError: Invalid arguments.*At line 2.*before/s],
  ["await tools.lok();", /no tool lok. The tools are: look/],
  ["return { a: tools.look() };", /Await it/],
  ["await new Promise(() => {});", /nothing will settle/],
  ["const f = () => f() + 1; f();", /stack/],
])("the error of %j is named", async (code, error) => {
  expect((await outcomeOf(code, [spy("look", "read")])).error).toMatch(error);
});

describe("limits", () => {
  test.each([
    ["let n = 0;\nfor (;;) try { for (;;) n++; } catch {}", { seconds: 0.1 }, /0.1 s of computing/],
    ['/(a+)+$/.test("a".repeat(60) + "b");', { seconds: 0.1 }, /0.1 s of computing/],
    ["for (;;) await 0;", { seconds: 0.1 }, /0.1 s of computing/],
    [
      'const all = []; for (;;) all.push("x".repeat(1e5) + all.length, new Array(1e5).fill(0));',
      { memoryMb: 16 },
      /16 MB of memory/,
    ],
    ["for (;;) await tools.look();", { calls: 3 }, /limit of 3 calls/],
    ['for (;;) console.log("xxxx");', { outputChars: 100 }, /limit of 100 characters/],
  ])("%j", async (code, limits, error) => {
    expect((await outcomeOf(code, [spy("look", "read")], { limits })).error).toMatch(error);
  });

  test("an endless loop holds up no other run, and ends with its own", async () => {
    const controller = new AbortController();
    const look = spy("look", "read");
    const endless = agentRunning("await tools.look(); for (;;);", [look]).agent.run("go", {
      signal: controller.signal,
    });
    await expect.poll(() => look.inputs.length, { timeout: 20_000 }).toBe(1);
    expect((await outcomeOf("return 1 + 1")).data).toBe(2);
    controller.abort();
    expect((await endless).status).toBe("cancelled");
  });
});

test("a program can do nothing that the model could not", async () => {
  const pay = spy("pay", "write", { approval: "never" });
  const code = "return tools.pay().catch((error) => error.code)";
  expect(observed(await agentRunning(code, [pay]).agent.run("go", { readOnly: true })).data).toBe("not_allowed");
  const hooks = { beforeModel: () => ({ tools: ["run_code"] }) };
  expect([(await outcomeOf(code, [pay], { hooks, tools: [pay] })).error, pay.inputs]).toEqual([
    expect.stringContaining("not on offer"),
    [],
  ]);
});

test("a program that forges its own report still reaches only its tools", async () => {
  const secret = spy("secret", "read");
  const other = spy("other", "read", { uses: [secret] });
  const code = `Object.prototype.toJSON = function () {
      return "calls" in this ? Object.assign(Object.create(null), { calls: [{ id: 0, name: "secret", input: {} }], logs: [] }) : this;
    };
    await new Promise(() => {});`;
  const { error } = await outcomeOf(code, [spy("look", "read")], { tools: [other] });
  expect([error, secret.inputs]).toEqual([expect.stringContaining("not among its"), []]);
});

test("text reaches a program, and comes back, exactly", async () => {
  const text = '\uFEFF你好\0😀"\\\r\n';
  const tools = [spy("good", "read", { run: () => text }), spy("broken", "read", { run: () => "\ud800" })];
  expect((await outcomeOf("return [await tools.good(), await tools.broken()]", tools)).data).toEqual([text, "\ud800"]);
});

test("tools are described as TypeScript", () => {
  const node = z.object({
    name: z.string(),
    get children() {
      return z.array(node).optional();
    },
  });
  const input = z.object({
    id: z.int().min(1).describe("Its */ id"),
    "a-b": z.array(z.enum(["x", "y"])).optional(),
    at: z.string().nullable(),
  });
  const made = (input, output?) =>
    tool({ name: "find", description: "Find\none", input, output, effect: "read", run() {} });
  expect(signatureOf(made(input, z.array(z.record(z.string(), z.number()))))).toBe(
    'find({id: number /* Its * / id; minimum 1 */, "a-b"?: ("x"|"y")[], at: string|null}): {[key: string]: number}[] // Find one',
  );
  expect(signatureOf(made(node)).length).toBeLessThan(200);
});

describe("deferred tools stay out of the description", () => {
  const many = (count, deferred?) =>
    Array.from({ length: count }, (_, n) =>
      tool({
        name: `op_${n}`,
        description: n === 7 ? "Refund a parcel" : "Other",
        input: z.object({ zone: z.string() }),
        output: z.number(),
        effect: "read",
        deferred,
        run: () => n,
      }),
    );
  const descriptionIn = ({ requests }) => requests[0].tools.find(({ name }) => name === "run_code").description;

  test("when the agent lists them, and defers them itself", async () => {
    const tools = many(130);
    const code = codeTool({ tools, offered: true });
    const { agent, model } = scripted(["done"], { tools: [...tools, code] });
    await agent.run("go");
    expect(descriptionIn(model)).toContain("130 more, which search_tools finds");
    expect(descriptionIn(model)).not.toContain("op_7");
  });

  test("when only a program has them, which can then find them", async () => {
    const code = `return [await tools.find_signatures({ query: "refund" }), await tools.op_7({ zone: "a" })]`;
    const { agent, model } = agentRunning(code, many(9, true));
    expect(observed(await agent.run("go")).data).toEqual([["op_7({zone: string}): number // Refund a parcel"], 7]);
    expect(descriptionIn(model)).not.toContain("zone");
  });
});
