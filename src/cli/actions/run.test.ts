import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, scripted } from "../cli.test-kit.ts";

test("the answer goes to standard output and the trace to standard error, and show prints both again", async () => {
  const { flags } = await scripted([
    { text: "算一下\x1b[2J", calls: [{ tool: "calculator", input: { expression: "6*7" } }] },
    "是 42\x1b]0;x\x07\u202e",
  ]);
  const { cli, read } = await project();
  const live = await cli(["run", "6", "乘", "7", ...flags]);
  expect(live).toMatchObject({ status: 0, stdout: "是 42\\u001b]0;x\\u0007\\u202e\n" });
  expect(live.stderr).toMatch(/observation 1\.1 ✓ .* 42/);
  expect(live.stderr).not.toContain("\x1b");
  expect(read(".glassloop/.gitignore")).toBe("*\n");
  expect(await cli(["show", /Run (\w{6})/.exec(live.stderr)[1]])).toEqual(live);
});

test(".env names the model, standard input gives the task, and --json prints the result with its typed output", async () => {
  const { baseURL, requests } = await scripted(["nonsense", '{"city":"北京"}']);
  const { cli } = await project({
    ".env": `\ufeffGLASSLOOP_MODEL=from-file\r\nstray words\r\n \r\nOPENAI_BASE_URL=${baseURL}\r\n`,
    "schema.json": '{"type":"object","required":["city"]}',
  });
  const options = { stdin: "哪个城市？\n", env: { GLASSLOOP_MODEL: "from-shell" } };
  const { stdout, status } = await cli(["run", "--json", "--output-schema", "schema.json", "--read-only"], options);
  expect([status, JSON.parse(stdout)]).toMatchObject([0, { status: "completed", output: { city: "北京" } }]);
  expect(requests[0].model).toBe("from-shell");
  expect(JSON.stringify(requests[0].messages)).toContain("哪个城市？");
  expect(requests[0].tools.map((each) => each.function.name)).not.toContain("write_file");
});

test("flags override a TypeScript agent file, whose store is kept and whose logging stays off standard output", async () => {
  const { baseURL, requests } = await scripted(["ok"]);
  const { cli, folder } = await project({
    "agent.ts": `import { Agent } from "glassloop"; import { sqliteStore } from "glassloop/sqlite";
      const instructions: string = "Be brief."; console.log("loaded"); setInterval(() => {}, 1000);
      export default new Agent({ model: "deepseek/deepseek-flash", instructions, store: sqliteStore("own.db") });`,
  });
  const args = ["--agent", "agent.ts", "--model", "other", "--base-url", baseURL, "--temperature", "0.5"];
  expect(await cli(["run", "--input", "hi", "--quiet", ...args])).toEqual({
    status: 0,
    stdout: "ok\n",
    stderr: "loaded\n",
  });
  expect(requests[0]).toMatchObject({ model: "other", temperature: 0.5 });
  expect([existsSync(join(folder, "own.db")), existsSync(join(folder, ".glassloop"))]).toEqual([true, false]);
});

test.each([
  [["--model", "deepseek/deepseek-flash"], "set DEEPSEEK_API_KEY"],
  [["--agent", "broken.mjs"], "Cannot load broken.mjs: boom (line 2)"],
  [["--max-steps", "1.5"], "a whole number"],
])("wrong usage is one line and status 2, and leaves no database: %j", async (args, message) => {
  const { cli, folder } = await project({ "broken.mjs": '\nthrow new Error("boom");' });
  const { status, stdout, stderr } = await cli(["run", "hi", ...args]);
  expect([status, stdout, stderr.trim().split("\n")]).toEqual([2, "", [expect.stringContaining(message)]]);
  expect(existsSync(join(folder, ".glassloop"))).toBe(false);
});

test("a run that fails exits 1, and says why even when quiet", async () => {
  const { flags } = await scripted([Object.assign(new Error("Incorrect API key"), { status: 401 })]);
  const { status, stderr } = await (await project()).cli(["run", "hi", "-q", ...flags]);
  expect([status, stderr]).toEqual([1, expect.stringMatching(/^failed: .*Incorrect API key.*\n$/)]);
});

test.each(["SIGINT", "SIGTERM"])("%s cancels the run and exits 130", async (signal) => {
  const { flags } = await scripted(() => new Promise(() => {}));
  const { child, printed, finished } = (await project()).start(["run", "hi", ...flags]);
  await printed(/task/);
  child.kill(signal);
  expect(await finished).toMatchObject({ status: 130, stderr: expect.stringContaining("cancelled") });
});

test("readers that have left do not stop the run", async () => {
  const { baseURL, requests } = await scripted([{ tool: "calculator", input: { expression: "1" } }, "ok"]);
  const { child, finished } = (await project()).start(["run", "hi", "--base-url", baseURL]);
  child.stdout.destroy();
  child.stderr.destroy();
  expect([(await finished).status, requests.map(({ model }) => model)]).toEqual([0, ["scripted", "scripted"]]);
});

test("chat takes each piped line as a turn of one thread", async () => {
  const { flags, requests } = await scripted(["one", "two"]);
  const { status, stdout } = await (await project()).cli(["chat", ...flags], { stdin: "first\r\n\r\nsecond" });
  expect([status, stdout]).toEqual([0, "one\ntwo\n"]);
  expect(requests[1].messages.map(({ role }) => role)).toEqual(["system", "user", "assistant", "user"]);
});

test("a key is not printed when an agent file throws it", async () => {
  const { cli } = await project({ "agent.mjs": 'throw new Error("Refused: " + process.env.ZHIPU_API_KEY);' });
  const env = { ZHIPU_API_KEY: "9f8e7d6c5b4a39281706", GLASSLOOP_DEBUG: "1" };
  const { stderr } = await cli(["run", "go", "--agent", "agent.mjs"], { env });
  expect(stderr).toContain("Refused: [REDACTED_PROVIDER_KEY]");
  expect(stderr).not.toContain(env.ZHIPU_API_KEY);
});

test("cancel ends a run that another process drives, which shows the text that was cut off", async () => {
  const { flags, requests } = await scripted([{ text: "endless ".repeat(5000), delayMs: 20 }]);
  const { cli, start } = await project();
  const { printed, finished } = start(["run", "hi", ...flags]);
  const [, runId] = await printed(/Run (\w+)/);
  await expect.poll(() => requests.length, { timeout: 20_000 }).toBe(1);
  expect(await cli(["cancel", runId.slice(0, 6)])).toMatchObject({ status: 0, stdout: `Cancelled ${runId}.\n` });
  expect(await finished).toMatchObject({ status: 130, stdout: "", stderr: expect.stringMatching(/cut off +endless/) });
});

test("an agent with memory has one user, takes its flags, and outlives a tool's unawaited rejection", async () => {
  const { flags, requests } = await scripted([{ tool: "leak" }, "Done."]);
  const { cli } = await project({
    "agent.mjs": `import { Agent, tool } from "glassloop"; import { sqliteMemory } from "glassloop/sqlite";
      const run = async () => { Promise.reject(new Error("forgotten")); await new Promise(setImmediate); return 1; };
      const leak = tool({ name: "leak", description: "", input: { type: "object" }, effect: "read", run });
      export default new Agent({ tools: [leak], memory: sqliteMemory("memory.db") });`,
  });
  const more = ["--agent", "agent.mjs", "--no-exchanges", "--time-zone", "Asia/Shanghai", "--window", "9000"];
  const { status, stderr } = await cli(["run", "hi", ...more, ...flags]);
  expect([status, stderr]).toEqual([0, expect.stringMatching(/user default.*warning .*1\.1.*forgotten/s)]);
  expect(JSON.stringify(requests[0])).toContain("Asia/Shanghai");
  expect((await cli(["memory", "list", "--json", "--db", "memory.db"])).stdout).toBe("[]\n");
});
