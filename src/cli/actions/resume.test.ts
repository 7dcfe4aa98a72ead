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

test.skipIf(!hasTerminal)("on a terminal, chat asks in place and Ctrl-C cancels only the turn", async () => {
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
});
