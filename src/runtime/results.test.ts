import { execFile } from "node:child_process";
import { Readable } from "node:stream";
import { promisify } from "node:util";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { z } from "zod";
import { ToolError } from "../index.ts";
import { containToolErrors } from "../tools/stray-errors.ts";
import { call, eventsOf, lastSeen, scripted, spy } from "./agent.test-kit.ts";

async function finished(options, agentOptions = {}) {
  const { agent, model } = scripted([call("look"), "Done."], {
    tools: [spy("look", "read", options)],
    ...agentOptions,
  });
  const { runId, warnings } = await agent.run("go");
  return { ...(await eventsOf(agent, runId, "tool.finished"))[0], warnings, seen: lastSeen(model).at(-1) };
}

describe("a result that JSON would empty", () => {
  test.each([
    [() => new Error("No such order"), /^No such order$/],
    [() => new ToolError("No such order"), /^No such order$/],
    [() => new Response("{}"), /a Response.*await response\.json/],
    [() => Readable.from(["a"]), /a Readable/],
    [() => new Blob(["a"]), /a Blob/],
    [() => new ArrayBuffer(1), /an ArrayBuffer/],
    [() => [1].values(), /Iterator/],
    [() => () => 1, /a function/],
  ])("fails and names the mistake: %s", async (run, error) => {
    expect((await finished({ run })).observation).toMatchObject({ ok: false, error: expect.stringMatching(error) });
  });

  test.each([
    [{ error: new RangeError("Too far") }, { error: { name: "RangeError", message: "Too far" } }],
    [[Promise.resolve(1)], [expect.stringContaining("a Promise")]],
    [new Headers({ a: "1" }), { a: "1" }],
    [new Map([[{ id: 1 }, "a"]]), [[{ id: 1 }, "a"]]],
    [
      { mean: Number.NaN, like: /a/u, query: new URLSearchParams("a=1") },
      { mean: "NaN", like: "/a/u", query: "a=1" },
    ],
    [
      { none: {}, bare: Object.create(null), when: new Date(0) },
      { none: {}, bare: {}, when: "1970-01-01T00:00:00.000Z" },
    ],
  ])("keeps what it holds: %o", async (value, data) => {
    expect((await finished({ run: () => value })).observation.data).toEqual(data);
  });
});

describe("what a tool shows of its result", () => {
  const run = () => ({ total: 5, host: "db.internal", id: "11010519491231002X" });

  test("is journalled, after the hook and redacted, and the model still reads the whole", async () => {
    const hooks = { afterTool: ({ observation }) => ({ data: { ...observation.data, total: 6 } }) };
    const { display, seen } = await finished({ run, show: ({ total, id }) => ({ total, id }) }, { hooks });
    expect(display).toEqual({ total: 6, id: "[REDACTED_ID_NUMBER_1]" });
    expect(seen).toContain("db.internal");
  });

  test("is nothing in a dry run, whose result is the approver's preview", async () => {
    const pay = spy("pay", "write", { preview: () => "For operators", show: (result) => result });
    const { agent } = scripted([call("pay"), "Done."], { tools: [pay] });
    const [{ observation, display }] = await eventsOf(
      agent,
      (await agent.run("go", { dryRun: true })).runId,
      "tool.finished",
    );
    expect([observation.data, display]).toEqual(["For operators", undefined]);
  });

  test("is nothing when the call or `show` fails", async () => {
    const fail = () => Promise.reject(new Error("db.internal"));
    expect((await finished({ run: fail, show: () => "shown" })).display).toBeUndefined();
    const { display, observation, warnings } = await finished({ run, show: fail });
    expect([display, observation.ok, warnings[0].code]).toEqual([undefined, true, "show_failed"]);
  });
});

test("the one value in a reply that fits the output schema is the answer", async () => {
  const { agent } = scripted(['I filled in the `tip` field: {"tip":"rest"}'], {
    output: z.object({ tip: z.string() }),
  });
  expect((await agent.run("go")).output).toEqual({ tip: "rest" });
});

describe("a tool's stray errors", () => {
  // The test runner's own listeners would fail the test.
  beforeEach(() => {
    for (const event of ["unhandledRejection", "uncaughtException"]) {
      const listeners = process.listeners(event);
      process.removeAllListeners(event);
      onTestFinished(() => listeners.forEach((listener) => void process.on(event, listener)));
    }
  });

  test("and those of hooks and listeners, which have no call, are traced to the run", async () => {
    const strays = new Set();
    onTestFinished(containToolErrors(({ runId, error }) => strays.add(`${runId} ${error.message}`)));
    const names = ["afterModel", "afterTool", "beforeModel", "beforeTool"];
    const hooks = Object.fromEntries(names.map((name) => [name, () => void Promise.reject(new Error(name))]));
    const onEvent = ({ type }) => type === "run.started" && Promise.reject(new Error("onEvent"));
    const instructions = () => {
      Promise.reject(new Error("instructions"));
      return "Help.";
    };
    const { agent } = scripted([call("look"), "Done."], { tools: [spy("look", "read")], hooks, onEvent, instructions });
    await agent.enqueue("go", { runId: "r" });
    expect((await agent.resume("r")).output).toBe("Done.");
    await vi.waitUntil(() => strays.size === 6, { interval: 2 });
    expect([...strays].sort()).toEqual([...names, "instructions", "onEvent"].map((name) => `r ${name}`));
  });

  test("are traced to its call once the host asks, and its run goes on", async () => {
    const strays = [];
    const stop = containToolErrors(({ callId, tool, error }) => strays.push([callId, tool, error.message]));
    const run = async () => {
      Promise.reject(new Error("rejected"));
      setTimeout(() => {
        throw new Error("thrown");
      });
      await vi.waitUntil(() => strays.length === 2, { interval: 2 });
    };
    const { observation, warnings } = await finished({ run }).finally(stop);
    expect(strays.sort()).toEqual([
      ["1.1", "look", "rejected"],
      ["1.1", "look", "thrown"],
    ]);
    expect([observation.ok, ...warnings.map(({ code }) => code)]).toEqual([true, "stray_error", "stray_error"]);
    expect(process.listenerCount("unhandledRejection") + process.listenerCount("uncaughtException")).toBe(0);
  });

  test("are all that is contained: the host's own still end its process", async () => {
    const program = `import { containToolErrors } from "./src/tools/stray-errors.ts";
      containToolErrors();
      Promise.reject(new Error("the host's " + "own"));`;
    const node = promisify(execFile)(process.execPath, ["--import", "tsx", "--input-type=module", "-e", program]);
    expect(await node.catch((error) => error)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("the host's own"),
    });
  });
});
