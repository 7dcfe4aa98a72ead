import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { type Project, project, scripted } from "../cli.test-kit.ts";
import { shellCommand } from "../resume-command.ts";

const write = (path: string) => ({ tool: "write_file", input: { path, content: "hello" } });
const runIdIn = (trace: string) => /Run (\w+)/.exec(trace)[1];

/** Runs the first command that was printed. */
function paste({ spawn }: Project, stderr: string) {
  const { child, finished } = spawn("sh", ["-c", /^ {2}(node .*)$/m.exec(stderr)[1]]);
  child.stdin.end();
  return finished;
}

test("without a terminal a write waits, and each printed command carries the run on", async () => {
  const { flags } = await scripted([write("a.txt"), "so far", "done"]);
  const here = await project();
  const waiting = await here.cli(["run", "go", "--db", "it's my.db", "--max-steps", "2", ...flags]);
  expect([waiting.status, waiting.stdout, here.read("a.txt")]).toEqual([3, "", undefined]);
  expect(waiting.stderr).toContain("+hello");
  const stopped = await paste(here, waiting.stderr);
  expect([stopped.status, stopped.stdout, here.read("a.txt")]).toEqual([4, "so far\n", "hello"]);
  expect(await paste(here, stopped.stderr)).toMatchObject({ status: 0, stdout: "done\n" });
});

test("a resumed run keeps its root, and is not moved to another model", async () => {
  const { flags, baseURL } = await scripted([write("a.txt"), "done"]);
  const { cli, read } = await project({ "notes/.keep": "" });
  const id = runIdIn((await cli(["run", "go", "--root", "notes", "--thread", "t", ...flags])).stderr);
  const elsewhere = await cli(["resume", id, "--approve", "all", "--thread", "other", ...flags]);
  expect([elsewhere.status, elsewhere.stderr]).toEqual([2, expect.stringContaining("is in the thread t")]);
  // Should the run ever move to the local model, the hub that is asked is this test's own.
  const env = { GLASSLOOP_MODEL: "local", HF_ENDPOINT: baseURL };
  expect((await cli(["resume", id.slice(0, 5), "--approve", "all", "--thread", "t"], { env })).status).toBe(0);
  expect([read("notes/a.txt"), read("a.txt")]).toEqual(["hello", undefined]);
});

test("after a kill, a write is settled only with its agent file and by its own id", async () => {
  const { flags } = await scripted([{ tool: "pay" }, "paid"]);
  const { cli, read } = await project({
    "agent.mjs": `import { appendFileSync } from "node:fs"; import { Agent, tool } from "glassloop";
      const run = () => { appendFileSync("ledger", "x"); process.kill(process.pid, "SIGKILL"); };
      const pay = tool({ name: "pay", description: "", input: { type: "object" }, effect: "write", approval: "never", run });
      export default new Agent({ tools: [pay] });`,
  });
  const agent = ["--agent", "agent.mjs", ...flags];
  const id = runIdIn((await cli(["run", "go", ...agent])).stderr);
  expect(await cli(["resume", id, ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--agent FILE"),
  });
  const waiting = await cli(["resume", id, "--approve", "all", ...agent]);
  expect([waiting.status, waiting.stderr]).toEqual([3, expect.stringContaining("--happened 1.1")]);
  expect(await cli(["resume", id, "--happened", "1.1", ...agent])).toMatchObject({ status: 0, stdout: "paid\n" });
  expect(read("ledger")).toBe("x");
});

test("a write that ends after its time-out still reaches the journal", async () => {
  const { flags } = await scripted([{ tool: "pay" }]);
  const { cli } = await project({
    "agent.mjs": `import { Agent, tool } from "glassloop";
      const run = (_, { signal }) => new Promise((paid) => { signal.onabort = () => setTimeout(paid, 300, "paid"); });
      const settings = { input: { type: "object" }, effect: "write", approval: "never", timeoutMs: 20 };
      export default new Agent({ tools: [tool({ name: "pay", description: "", run, ...settings })] });`,
  });
  const { stderr } = await cli(["run", "go", "--agent", "agent.mjs", ...flags]);
  expect(stderr).toMatch(/timed out.*came late/s);
});

// util-linux's `script` lends a terminal.
const hasTerminal = spawnSync("script", ["-qec", "true", "/dev/null"]).status === 0;

test.skipIf(!hasTerminal && !process.env.CI)(
  "on a terminal, chat asks in place and Ctrl-C cancels only the turn",
  async () => {
    const question = { tool: "ask_user", input: { question: "哪个城市？" } };
    const { flags, requests } = await scripted([
      { text: "endless ".repeat(5000), delayMs: 20 },
      { calls: [write("edited.txt"), write("denied.txt"), question] },
      write("allowed.txt"),
      write("unasked.txt"),
      "all done",
    ]);
    const { spawn, bin, read } = await project();
    const command = `exec ${shellCommand([process.execPath, bin, "chat", ...flags])}`;
    const { child, printed, finished } = spawn("script", ["-qec", command, "/dev/null"], { env: { NO_COLOR: "1" } });
    const dialogue: [RegExp, string][] = [
      [/you ›/, "first\r"],
      [/endless/, "\x03"],
      [/cancelled.*you ›/s, "second\r"],
      [/1\.1 write_file needs approval.*›/s, "\r"],
      [/\[y\]es.*›/s, "e\r"],
      [/› .*"hello"\}/, '\x7f\x7f!"}\r'],
      [/1\.2 write_file needs approval.*›/s, "n\r"],
      [/Why not.*›/, "too many files\r"],
      [/Your answer ›/, "北京\r"],
      [/2\.1 write_file needs approval.*›/s, "t\r"],
      [/all done.*you ›/s, "\x04"],
    ];
    for (const [shown, typed] of dialogue) {
      await printed(shown);
      child.stdin.write(typed);
    }
    const { status, stdout } = await finished;
    expect(status).toBe(0);
    expect(stdout.split("\x1b").filter((piece) => /^\[[\d;]*m/.test(piece))).toEqual([]);
    const files = ["edited.txt", "denied.txt", "allowed.txt", "unasked.txt"];
    expect(files.map(read)).toEqual(["hello!", undefined, "hello", "hello"]);
    expect(JSON.stringify(requests[2].messages.slice(-2))).toMatch(/too many files.*北京/);
  },
);

const ORDERS = `import { appendFileSync } from "node:fs"; import { Agent, tool } from "glassloop"; import { z } from "zod";
  const { NAP = 0, LAPSE, PRICE = 10, GONE, DIE } = process.env;
  const pay = tool({ name: "pay", description: "", input: z.object({ price: z.number() }), effect: "write",
    approvalTimeoutMs: LAPSE && Number(LAPSE), run: () => appendFileSync("ledger", "x") });
  const order = tool({ name: "order", description: "", input: z.object({}), effect: "read", uses: GONE ? [] : [pay],
    async run(_, { call, sleep, waitFor }) {
      await call(pay, { price: Number(PRICE) });
      if (NAP) return sleep(Number(NAP)).then(() => DIE && process.kill(process.pid, "SIGKILL"));
      return waitFor("delivery", { schema: z.object({ parcel: z.string() }) });
    } });
  const clerk = new Agent({ name: "clerk", tools: [order] });
  export default new Agent({ name: "shop", tools: [order, clerk.asTool()] });`;
const TOMORROW = { "tomorrow.cjs": "const { now } = Date; Date.now = () => now() + 86_400_000;" };

test("changed code is settled by its id, and input comes from a file", async () => {
  const { flags, requests } = await scripted([{ tool: "order" }, "delivered"]);
  const { cli, read } = await project({ "agent.mjs": ORDERS, "parcel.json": '\ufeff{"parcel": "顺丰"}\r\n' });
  const agent = ["--agent", "agent.mjs", ...flags];
  const id = runIdIn((await cli(["run", "go", ...agent])).stderr);
  const changed = await cli(["resume", id, "--approve", "1.1.1", ...agent], { env: { PRICE: "11" } });
  expect([changed.status, changed.stderr]).toEqual([3, expect.stringMatching(/order has changed.*--retry 1\.1 /s)]);
  const waiting = await cli(["resume", id, "--retry", "1.1", ...agent]);
  expect(waiting.stderr).toMatch(/1\.1\.2 order waits for input.*"parcel".*--input '1\.1\.2=/s);
  expect(await cli(["resume", id, "--input-file", "delivery=parcel.json", ...agent])).toMatchObject({ status: 0 });
  expect([read("ledger"), JSON.stringify(requests[1].messages.at(-1))]).toEqual(["x", expect.stringContaining("顺丰")]);
});

test("--due wakes the runs whose time has come, those of a killed job too, and no other", async () => {
  const { flags } = await scripted(({ messages }) =>
    messages.some(({ role }) => role === "tool") ? "rested" : { tool: "order" },
  );
  const { cli, read } = await project({
    "agent.mjs": ORDERS.replace('"write",', '"write", approval: "never",'),
    ...TOMORROW,
  });
  const agent = ["--agent", "agent.mjs"];
  const hour = await cli(["run", "soon", ...agent, ...flags], { env: { NAP: "3600000" } });
  expect([hour.status, hour.stderr]).toEqual([3, expect.stringMatching(/wakes .*in 1 h.*To carry on from/s)]);
  await cli(["run", "late", ...agent, ...flags], { env: { NAP: "999000000" } });
  const env = { NODE_OPTIONS: "--require ./tomorrow.cjs", NAP: "3600000" };
  expect((await cli(["run", "and?", "--continue", ...agent])).stderr).toMatch(/is waiting.*steer/s);
  expect((await cli(["resume", "--due", ...agent], { env: { ...env, DIE: "1" } })).stdout).toBe("");
  expect(await cli(["resume", "--due", ...agent], { env })).toMatchObject({ status: 0, stdout: "rested\n" });
  expect((await cli(["runs"])).stdout).toMatch(/waiting: sleep until .* late\n.* completed .* soon/);
  expect(read("ledger")).toBe("xx");
});

test("a sub-agent takes --model, and a tool that is gone from below it is named", async () => {
  const { flags } = await scripted([{ tool: "clerk", input: { task: "go" } }, { tool: "order" }]);
  const { cli } = await project({ "agent.mjs": ORDERS });
  const id = runIdIn((await cli(["run", "go", "--agent", "agent.mjs", ...flags])).stderr);
  const { stderr } = await cli(["resume", id, "--agent", "agent.mjs"], { env: { GONE: "1" } });
  expect(stderr).toContain("The call 1.1/1.1.1 needs the tool pay");
});

test("a fork keeps its model, address and instructions under a plain resume, and refuses another model", async () => {
  const first = await scripted(["one"]);
  const second = await scripted([write("a.txt"), "two"]);
  const { cli } = await project();
  const id = runIdIn((await cli(["run", "go", ...first.flags])).stderr);
  const other = ["--model", "org/other", "--base-url", second.baseURL, "--instructions", "Be terse."];
  const [, fork] = /as (\w+)\./.exec((await cli(["fork", id, "--at", "1", ...other])).stderr);
  const moved = await cli(["resume", fork, "--approve", "all", ...first.flags]);
  expect([moved.status, moved.stderr]).toEqual([2, expect.stringContaining("made with custom/org/other")]);
  expect(await cli(["resume", fork, "--approve", "all"])).toMatchObject({ status: 0, stdout: "two\n" });
  const asked = second.requests.map(({ model, messages }) => [model, String(messages[0].content).slice(0, 9)]);
  expect(asked).toEqual(Array(2).fill(["org/other", "Be terse."]));
});
