import { describe, expect, test } from "vitest";
import { requestAt } from "../entries/inspect.ts";
import { toolResult } from "../index.ts";
import { scriptedModel } from "../testing/index.ts";
import { call, eventsOf, lastSeen, scripted, spy } from "./agent.test-kit.ts";

describe("beforeModel", () => {
  test("chooses a step's tools, choice, model and settings, and the journal can rebuild the request", async () => {
    const [look, pay] = [spy("look", "read"), spy("pay", "write", { approval: "never" })];
    const other = scriptedModel([{ calls: [call("look"), call("pay")] }], { id: "other/model" });
    const first = { tools: ["look"], toolChoice: { tool: "look" }, model: other, modelSettings: { temperature: 0 } };
    const hooks = { beforeModel: ({ steps }) => (steps.length === 0 ? first : undefined) };
    const { agent, model } = scripted(["ok"], { tools: [look, pay], hooks });
    const { runId, steps } = await agent.run("go");
    expect(other.requests[0]).toMatchObject({
      toolChoice: { tool: "look" },
      settings: { temperature: 0 },
      tools: [{ name: "look" }, { name: "read_result" }],
    });
    expect([steps[0].model, steps[0].observations[1].code, pay.inputs]).toEqual(["other/model", "not_allowed", []]);
    expect([model.requests[0].tools.length, model.requests[0].toolChoice]).toEqual([3, undefined]);
    const { tools: _, ...sent } = other.requests[0];
    expect((await requestAt(agent.store, runId, 1)).request).toMatchObject(sent);
  });

  test.each([
    [{ tools: ["nope"] }, "nope"],
    [{ toolChoice: "look" }, "toolChoice is"],
    [{ tools: [], toolChoice: "required" }, "does not offer"],
    [{ modelSettings: { apiKey: "k" } }, "apiKey"],
  ])("%j fails the run, naming the mistake", async (changes, named) => {
    const { agent } = scripted([], { tools: [spy("look", "read")], hooks: { beforeModel: () => changes } });
    expect((await agent.run("go")).reason.message).toContain(named);
  });
});

describe("rich results", () => {
  const progressOf = async (run) => {
    const seen = [];
    const { agent } = scripted([call("work"), "ok"], { tools: [spy("work", "read", { run })] });
    const onEvent = ({ type, data }) => /tool\.(?:started|progressed|finished)/.test(type) && seen.push(data ?? type);
    return { data: (await agent.run("go", { onEvent })).steps[0].observations[0].data, seen };
  };

  test("progress comes between start and end, redacted", async () => {
    const { seen } = await progressOf((_, { progress }) => progress(`ghp_${"a1B2".repeat(9)}`));
    expect(seen).toEqual(["tool.started", "[REDACTED_API_KEY_1]", "tool.finished"]);
  });

  test.each([
    [undefined, 2],
    ["all", "all"],
  ])("a generator that returns %s gives %s", async (returned, data) => {
    const result = await progressOf(async function* () {
      yield* [1, 2];
      return returned;
    });
    expect(result).toEqual({ data, seen: ["tool.started", 1, 2, "tool.finished"] });
  });

  test("an image goes to the model, and of any file it is told", async () => {
    const attachments = [
      { name: "a.png", mediaType: "image/png", data: Uint8Array.of(1, 2, 3, 4) },
      { name: "b.pdf", mediaType: "application/pdf", data: "AQID" },
    ];
    const { agent, model } = scripted([call("draw"), "ok"], {
      tools: [spy("draw", "read", { run: () => toolResult("drawn", { attachments }) })],
    });
    const [observation] = (await agent.run("go")).steps[0].observations;
    expect(observation.attachments.map(({ data }) => data)).toEqual(["AQIDBA==", "AQID"]);
    expect(lastSeen(model).at(-1)).toMatch(
      /a.png \(image\/png, 4 bytes\).*data:image\/png;base64,AQIDBA==.*b.pdf \(application\/pdf, 3 bytes\)/s,
    );
  });

  test.each(["plain words", "你好", 7])("%j is not taken for base64", async (data) => {
    const run = () => toolResult("x", { attachments: [{ name: "a.txt", mediaType: "text/plain", data }] });
    const { steps } = await scripted([call("draw"), "ok"], { tools: [spy("draw", "read", { run })] }).agent.run("go");
    expect(steps[0].observations[0].error).toContain("bytes or base64");
  });
});

describe("locals", () => {
  test("reach tools, approval functions, hooks, instructions and sub-agents, and never the journal", async () => {
    const seen = [];
    const note =
      (where) =>
      (_, { locals, context }) =>
        void seen.push(`${where} ${locals.token()} ${context.plan}`);
    const inner = scripted([call("deep"), "ok"], {
      name: "inner",
      tools: [spy("deep", "read", { run: note("sub-agent") })],
    });
    const { agent } = scripted([call("pay"), { tool: "inner", input: { task: "x" } }, "ok"], {
      tools: [
        spy("pay", "write", { approval: (...given) => note("approval")(...given) ?? true, run: note("tool") }),
        inner.agent.asTool(),
      ],
      instructions: (run) => note("instructions")(0, run) ?? "Help.",
      hooks: { beforeTool: note("hook") },
      locals: ({ userId }) => ({ token: () => `made-for-${userId}` }),
    });
    const { runId } = await agent.run("go", {
      userId: "ann",
      context: { plan: "pro" },
      locals: { token: () => "given-secret" },
    });
    expect(seen.splice(0)).toEqual(["instructions", "hook", "approval"].map((where) => `${where} given-secret pro`));
    await agent.resume(runId, { decisions: { "1.1": { type: "approve" } } });
    expect(seen).toEqual(expect.arrayContaining(["tool made-for-ann pro", "sub-agent made-for-ann pro"]));
    expect(JSON.stringify(await agent.store.readRun(runId))).not.toMatch(/given-secret|made-for/);
  });

  test.each([{ query() {} }, { deep: [new Map([[1, 2]])] }, () => {}])(
    "a context that JSON would lose is refused",
    async (context) => {
      await expect(scripted([]).agent.run("go", { context })).rejects.toThrow("`locals`");
    },
  );
});

describe("autoApprove", () => {
  const saving = (links = {}) => {
    const save = spy("save", "write", {
      paths: ({ text }) => [links[text] ?? text],
      run: ({ text }) => void (text === "reports/link" && Object.assign(links, { "reports/b": "etc/b" })),
    });
    return {
      save,
      run: (paths, autoApprove) =>
        scripted([{ calls: paths.map((path) => call("save", path)) }, "ok"], {
          tools: [save, spy("pay", "write")],
        }).agent.run("go", { autoApprove }),
    };
  };

  test("approves what its glob covers and nothing else", async () => {
    const { save, run } = saving();
    const { pending } = await run(
      ["reports/a/b.md", "reports/../x", "reports/.git/config", "other"],
      ["save:reports/**"],
    );
    expect([save.inputs, pending.length]).toEqual([["reports/a/b.md"], 3]);
  });

  test("judges a path again in its write's own turn", async () => {
    const { save, run } = saving();
    expect([(await run(["reports/link", "reports/b"], ["save:reports/**"])).pending.length, save.inputs]).toEqual([
      1,
      ["reports/link"],
    ]);
  });

  test("reaches sub-agents, and the journal says that a rule approved", async () => {
    const inner = scripted([call("pay"), "ok"], { name: "inner", tools: [spy("pay", "write")] }).agent;
    const { agent } = scripted([{ tool: "inner", input: { task: "x" } }, "ok"], { tools: [inner.asTool()] });
    const { runId } = await agent.run("go", { autoApprove: ["pay"] });
    expect(await eventsOf(agent, `${runId}-1.1`, "approval.granted")).toMatchObject([{ rule: "pay" }]);
  });

  test.each([
    ["nope", "not one of the tools"],
    ["pay:a/**", "`paths`"],
    ["save:/etc/**", "from the tool's root"],
  ])("the rule %s is refused", async (rule, named) => {
    await expect(saving().run([], [rule])).rejects.toThrow(named);
  });
});
