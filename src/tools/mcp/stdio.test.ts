import { existsSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { connectMcp } from "../../entries/mcp.ts";
import { Agent } from "../../index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { isRunning, official, withHabits } from "./servers.test-kit.ts";

async function connect(servers) {
  const mcp = await connectMcp(servers);
  onTestFinished(mcp.close);
  return mcp;
}

function folder() {
  const path = realpathSync(mkdtempSync(join(tmpdir(), "glassloop-mcp-")));
  onTestFinished(() => rmSync(path, { recursive: true }));
  return path;
}

const named = ({ tools }, name) => tools.find(({ spec }) => spec.name === name);
const call = (mcp, name, input = {}) => named(mcp, name).run(input, { signal: new AbortController().signal });
const agentCalling = ({ tools }, tool, input = {}) =>
  new Agent({ tools, model: scriptedModel([{ tool, input }, "Done."]) });

describe("the official servers", () => {
  test("every tool is an untrusted write that waits for approval, whatever the server says of it", async () => {
    const root = folder();
    const path = join(root, "笔记.txt");
    const mcp = await connect({ files: official("filesystem", root) });
    expect(new Set(mcp.tools.map(({ spec }) => `${spec.effect} ${spec.approval} ${spec.trusted}`))).toEqual(
      new Set(["write always undefined"]),
    );
    const agent = agentCalling(mcp, "files__write_file", { path, content: "你好" });
    const { runId, status } = await agent.run("Write it");
    expect([status, existsSync(path)]).toEqual(["waiting", false]);
    await agent.resume(runId, { decisions: { 1.1: { type: "approve" } } });
    expect(readFileSync(path, "utf8")).toBe("你好");
    expect((await agent.store.readRun(runId)).find(({ type }) => type === "tool.finished").untrusted).toBe(true);
    await expect(call(mcp, "files__read_text_file", { path: join(root, "absent") })).rejects.toThrow("ENOENT");
  });

  test("trusted annotations decide the effect, and overrides have the last word", async () => {
    const root = folder();
    const overrides = { list_directory: { name: "ls", approval: "always" } };
    const file = join(root, "mcp.json");
    const files = { ...official("filesystem", root), trustAnnotations: true, overrides, disabledTools: ["move_file"] };
    writeFileSync(file, `\uFEFF${JSON.stringify({ mcpServers: { files } })}\r\n`);
    const mcp = await connect(file);
    expect(named(mcp, "files__read_text_file").spec).toMatchObject({ effect: "read", trusted: undefined });
    expect(named(mcp, "files__edit_file").spec).toMatchObject({ effect: "write", idempotent: undefined });
    expect(named(mcp, "ls").spec).toMatchObject({ effect: "read", approval: "always" });
    expect(named(mcp, "files__move_file")).toBeUndefined();
  });

  test("a server sees only the variables that it is given, and an image comes as an attachment", async () => {
    vi.stubEnv("DEEPSEEK_API_KEY", "sk-not-for-children");
    onTestFinished(() => void vi.unstubAllEnvs());
    const mcp = await connect({ all: { ...official("everything"), env: { GIVEN: "yes", HOME: null }, prefix: "" } });
    const env = JSON.parse(await call(mcp, "get-env"));
    expect([env.GIVEN, env.PATH, env.DEEPSEEK_API_KEY]).toEqual(["yes", process.env.PATH, undefined]);
    expect(env).not.toHaveProperty("HOME");
    expect((await call(mcp, "get-tiny-image")).attachments).toMatchObject([{ mediaType: "image/png" }]);
    expect(await call(mcp, "get-resource-links", { count: 1 })).toContain("demo://");
    expect(await named(mcp, "get-sum").validate({ a: "one", b: 2 })).toMatchObject({ ok: false });
    await named(mcp, "echo").healthCheck(new AbortController().signal);
  });
});

describe("a server with bad habits", () => {
  test("every page of tools is read, past lines that are not protocol, and equal names stay apart", async () => {
    const mcp = await connect({ a: withHabits(), b: { ...withHabits(), tools: ["pids"] }, c: { disabled: true } });
    expect(mcp.tools.map(({ spec }) => spec.name).join()).toBe("a__pids,a__die,a__hang,a__refuse,a__misfit,b__pids");
    expect(await call(mcp, "a__pids")).not.toBe(await call(mcp, "b__pids"));
    expect(await call(mcp, "a__misfit")).toBe("done");
    const odd = { slug: "a_b-c", flags: "A", link: "https://zh.wikipedia.org/wiki/北京" };
    expect(await named(mcp, "a__pids").validate(odd)).toEqual({ ok: true, value: odd });
  });

  test("dying or hanging in a write is an unknown outcome, a refusal is not, and the next call restarts it", async () => {
    const free = { approval: "never" };
    const overrides = { die: free, refuse: free, hang: { ...free, timeoutMs: 50 } };
    const mcp = await connect({ s: { ...withHabits(), overrides } });
    const first = await call(mcp, "s__pids");
    expect((await agentCalling(mcp, "s__die").run("Go")).pending).toMatchObject([
      { type: "unknown_outcome", why: expect.stringContaining("exited with status 3") },
    ]);
    expect(await call(mcp, "s__pids")).not.toBe(first);
    expect((await agentCalling(mcp, "s__hang").run("Go")).reason.code).toBe("unknown_outcome");
    const { status, steps } = await agentCalling(mcp, "s__refuse").run("Go");
    expect([status, steps[0].observations[0].error]).toEqual(["completed", expect.stringContaining("No such order")]);
    await expect(call(mcp, "s__refuse", { code: -32001 })).rejects.toMatchObject({ outcomeUnknown: true });
  });

  test.each([{ effect: "read" }, { idempotent: true, approval: "never" }])(
    "dying in a repeatable call does not loop: %o",
    async (die) => {
      const PIDS = join(folder(), "pids");
      const mcp = await connect({ s: { ...withHabits(), env: { PIDS }, overrides: { die } } });
      const { status } = await agentCalling(mcp, "s__die").run("Go");
      expect(status).toBe(die.effect ? "completed" : "waiting");
      expect(readFileSync(PIDS, "utf8").trim().split("\n").length).toBeLessThan(4);
    },
  );

  test.each(["close", "die"])("one that ignores its input and SIGTERM leaves no process after %s", async (how) => {
    const mcp = await connect({ s: withHabits("stubborn") });
    const pids = JSON.parse(await call(mcp, "s__pids"));
    expect(pids.map(isRunning)).toEqual([true, true]);
    if (how === "close") await mcp.close();
    else await expect(call(mcp, "s__die")).rejects.toThrow("exited with status 3");
    await expect.poll(() => pids.filter(isRunning), { timeout: 10_000 }).toEqual([]);
  });

  test("a server that hangs is replaced, for a call or a health check, and one that is merely slow is kept", async () => {
    const mcp = await connect({ s: { ...withHabits(), timeoutMs: 1_200 } });
    const timeOut = (input) =>
      expect(named(mcp, "s__hang").run(input, { signal: AbortSignal.timeout(20) })).rejects.toThrow();
    const first = await call(mcp, "s__pids");
    await timeOut({});
    expect(await call(mcp, "s__pids")).toBe(first);
    await timeOut({});
    await timeOut({});
    const second = await call(mcp, "s__pids");
    await timeOut({ blocking: true });
    const [third] = await Promise.all([call(mcp, "s__pids"), named(mcp, "s__pids").healthCheck()]);
    const pids = [first, second, third].flatMap((each) => JSON.parse(each));
    expect(new Set(pids).size).toBe(3);
    await mcp.close();
    expect(pids.filter(isRunning)).toEqual([]);
  });

  test("a closed server is not started again", async () => {
    const mcp = await connect({ s: withHabits() });
    await mcp.close();
    await expect(call(mcp, "s__pids")).rejects.toThrow("was closed");
  });

  test.each([
    [{ ...withHabits("broken"), env: { TOKEN: "secret-token" } }, /status 7. It said:\nThe token \[hidden\] has/],
    [{ ...withHabits("mute"), startTimeoutMs: 200 }, /did not answer in time/],
    [{ command: "glassloop-no-such -y" }, /"glassloop-no-such -y" was not found .arguments go in/],
    [{ ...withHabits(), cwd: "/glassloop-no-such-folder" }, /there is no folder/],
    [{ ...withHabits(), tools: ["pidz"] }, /no tool pidz. Its tools are: pids,/],
    [{ ...withHabits(), prefix: "good__" }, /"good" and "bad" both offer good__pids/],
    [{}, /either a "command" or a "url"/],
    [{ url: "localhost:3000" }, /must be an http/],
  ])("a failed start names its cause and stops the other servers: %#", async (bad, message) => {
    const PIDS = join(folder(), "pids");
    writeFileSync(PIDS, "");
    await expect(connectMcp({ good: { ...withHabits(), env: { PIDS } }, bad })).rejects.toThrow(message);
    expect(readFileSync(PIDS, "utf8").split("\n").filter(Boolean).map(Number).filter(isRunning)).toEqual([]);
  });
});
