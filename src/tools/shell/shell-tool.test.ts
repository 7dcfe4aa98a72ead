import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { existsSync, readdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { sqliteStore } from "../../entries/sqlite.ts";
import { Agent } from "../../runtime/agent.ts";
import { createRedactor } from "../../safety/index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { folderOf } from "../builtin/call.test-kit.ts";
import { codeTool } from "../code/code-tool.ts";
import { Backlog, bothEnds } from "./backlog.ts";
import { isListed } from "./listed.ts";
import { findSandbox } from "./sandbox/find.ts";
import { shellTool } from "./shell-tool.ts";

const KEY = "sk-proj-7Hq2LmX9vB4nR8tY1cZ6wK3pD5sF0gJa";
const dataOf = ({ steps }) => steps.flatMap(({ observations }) => observations.map(({ data, error }) => data ?? error));
const callOf = (input) => ({ tool: "shell", input: typeof input === "string" ? { command: input } : input });
const isRunning = (marker) =>
  execFileSync("ps", ["-A", "-o", "args"], { encoding: "utf8" }).includes(`sleep ${marker}`);

async function ran(options, inputs, { store, ...run } = {}) {
  const model = scriptedModel([...inputs.map(callOf), "Done."]);
  const agent = new Agent({ model, store, tools: [shellTool(options)] });
  return dataOf(await agent.run("Go", { autoApprove: ["shell"], ...run }));
}

describe.for([false, true])("with sandbox: %s", (sandbox) => {
  const it = test.skipIf(sandbox && !findSandbox().sandbox);

  it("gives both streams in order and the exit code, with no input and no secret of ours", async () => {
    vi.stubEnv("ANY_NAME_AT_ALL", "ours");
    onTestFinished(() => vi.unstubAllEnvs());
    const command = 'cat; echo 一; echo two >/dev/stderr; echo "[$ANY_NAME_AT_ALL$GIVEN]"; sleep 901 & exit 3';
    expect(await ran({ root: folderOf({}), sandbox, env: { GIVEN: "x" } }, [command])).toEqual([
      "Exit code 3.\n一\ntwo\n[x]",
    ]);
    expect(isRunning(901)).toBe(false);
  });

  it("a time-out is a result, and ends what ignores SIGTERM too", async () => {
    const [result] = await ran({ root: folderOf({}), sandbox }, [
      { command: "trap '' TERM; sleep 902 & wait", seconds: 0.3 },
    ]);
    expect([result, isRunning(902)]).toEqual(["Timed out after 0.3 s, and was stopped.", false]);
  });

  it("a cancel ends the command", async () => {
    const stop = new AbortController();
    const onEvent = ({ type }) => type === "tool.progressed" && stop.abort();
    await ran({ root: folderOf({}), sandbox }, ["sleep 903 & echo up; wait"], { signal: stop.signal, onEvent });
    await expect.poll(() => isRunning(903), { timeout: 10_000 }).toBe(false);
  });
});

test("a secret that comes in pieces is in no piece", () => {
  const body = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj";
  const text = `key ${KEY}\n-----BEGIN PRIVATE KEY-----\n${body}\n${body}\n-----END PRIVATE KEY-----\nend`;
  const redactor = createRedactor(undefined, []);
  const backlog = new Backlog(100, redactor.locate);
  const pieces = [...text].map((letter) => {
    backlog.add(letter);
    return backlog.take(false);
  });
  const shown = [...pieces, backlog.take(true)].map((piece) => redactor.erase(piece)).join("");
  expect(shown).toMatch(/^key \[REDACTED.*\nend$/s);
  expect(shown).not.toMatch(/7Hq2|F0gJ|MIIE|8cKj/);
});

test("output that is too long to keep loses its middle, and no cut parts a secret", () => {
  const redactor = createRedactor(undefined, []);
  const backlog = new Backlog(100, redactor.locate);
  backlog.add(`${"a ".repeat(15)}${KEY} ${"b ".repeat(50_000)}${KEY} ${"c ".repeat(15)}`);
  expect(backlog.isCut).toBe(true);
  expect(redactor.erase(backlog.take(true))).toMatch(
    /^(a )+\[RED\w+\]\n\[… 100,042 characters left out …\]\n\[RED\w+\] (c )+$/,
  );
  const text = `a ${KEY} ${"b ".repeat(50_000)}${KEY} ${"c ".repeat(20)}`;
  expect(bothEnds(text, 80, redactor.locate)).toMatch(/^a \[RED\w+\]\n.*left out.*\n\[RED\w+\] (c )+$/);
});

test("the model is shown both ends of a long output, and can read all of it", async () => {
  const model = scriptedModel([callOf("seq 1 200000"), "Done."]);
  const agent = new Agent({
    model,
    tools: [shellTool({ root: folderOf({}), sandbox: false })],
    window: { resultTokens: 500 },
  });
  const [whole] = dataOf(await agent.run("Go", { autoApprove: ["shell"] }));
  const [shown, note] = model.requests[1].messages.at(-1).parts.map(({ text }) => text);
  expect(shown).toMatch(/Exit code 0.\n1\n2\n.*left out.*\n200000\n/s);
  expect(note).toContain("read_result");
  expect(whole.includes(Array.from({ length: 200_000 }, (_, at) => at + 1).join("\n"))).toBe(true);
});

test("a job is read and stopped by its own thread alone", async () => {
  const shell = shellTool({ root: folderOf({}), sandbox: false, unasked: ["echo *", "sleep *"] });
  const step = async (threadId, input) => {
    const code = { tool: "run_code", input: { code: `return tools.shell(${JSON.stringify(input)})` } };
    const agent = new Agent({ model: scriptedModel([code, "Done."]), tools: [codeTool({ tools: [shell] })] });
    return JSON.stringify(dataOf(await agent.run("Go", { threadId }))[0]).replaceAll("\\", "");
  };
  const started = await step("a", { command: "echo up; sleep 904", background: true });
  const [, job] = /"job":"(\w+)"/.exec(started);
  expect(await step("b", { job, stop: true })).toMatch(/no job.*none/);
  expect(isRunning(904)).toBe(true);
  expect(started + (await step("a", { job, stop: true }))).toContain('"output":"up');
  expect(isRunning(904)).toBe(false);
});

test.each([
  ["git status", true],
  ["git  'status' 2>&1 && npm test -- \"a b\" | npm test", true],
  ["git status\nnpm test # note", true],
  ...[
    "git status; rm x",
    "git status\nrm x",
    "git status & rm x",
    "git status &",
    "git status | sh",
    "git status --short",
    "git statusx",
    "git status > x",
    "git status 2>&1>x",
    "A=1 git status",
    "npm test $(rm x)",
    "npm test `rm x`",
    'npm test "$(rm x)"',
    "npm test $A",
    "npm test <(rm x)",
    "npm test *",
    "npm test {a,b}",
    "npm test ~/x",
    "npm test <<E\n$(rm x)\nE",
    "npm test 'open",
    "(git status)",
    "npm test a#;rm x",
    "npm test \r#;rm x",
    "npm test \\\\\nrm x",
    "npm test $[1]",
    "npm test ) rm x",
    "npm",
    "",
    "# nothing",
  ].map((line) => [line, false]),
])("%j is listed: %s", (line, expected) => {
  expect(isListed(line, ["git status", "npm test *"])).toBe(expected);
});

test('without a sandbox, "sandboxed" lets nothing through, and the approval says so', async () => {
  const tools = [shellTool({ root: folderOf({}), sandbox: false, unasked: ["sandboxed"] })];
  const { pending } = await new Agent({ model: scriptedModel([callOf("ls")]), tools }).run("Go");
  expect(pending[0].preview).toMatch(/^NOT sandboxed.*\n\$ ls$/);
});

describe.skipIf(!findSandbox().sandbox)("the sandbox", () => {
  test("shows nothing outside the root or protected, and lets nothing that is obeyed later be changed", async () => {
    const kept = {
      "out/notes.txt": "MARKER",
      "root/.env": "A=MARKER",
      "root/conf/prod.yml": "MARKER",
      "root/.aws/config": "MARKER",
      "root/any-name": "-----BEGIN PRIVATE KEY-----\nMARKER",
      "root/.git/config": '[core]\nhooksPath = hooks\n[remote "o"]\nurl = https://me:MARKER@example.com/a',
      "root/hooks/pre-commit": "true",
      "root/CLAUDE.md": "Be brief.",
      "root/sub/AGENTS.md": "Be kind.",
      "root/.agents/skills/a/SKILL.md": "Skill.",
    };
    const folder = folderOf(kept);
    const root = join(folder, "root");
    symlinkSync("CLAUDE.md", join(root, "AGENTS.md"));
    const store = sqliteStore(join(root, "runs.db"));
    onTestFinished(() => store.close());
    const paths = Object.keys(kept)
      .map((name) => join(folder, name))
      .join(" ");
    const results = await ran(
      { root, protect: ["conf/prod.yml"] },
      [
        `mv conf c; mv sub s; for f in ${paths} runs.db; do echo x >> $f; rm -f $f; done; echo ok > new.txt`,
        `cat ${paths} c/*; wc -c runs.db`,
      ],
      { store },
    );
    expect(results[1]).toMatch(/example\.com\/a.*Be brief.*0 runs\.db/s);
    expect(results.join()).not.toMatch(/MARKER|REDACTED/);
    for (const [name, text] of Object.entries({ ...kept, "root/new.txt": "ok\n" }))
      expect(readFileSync(join(folder, name), "utf8")).toBe(text);
  });

  test("a repository that is read from one of its packages shows no secret and no login, nor do its submodules", async () => {
    const config = '[remote "o"]\nurl = https://me:MARKER@example.com/a';
    const repository = folderOf({
      ".git/config": config,
      ".git/modules/libs/a/HEAD": "",
      ".git/modules/libs/a/config": config,
      ".env": "A=MARKER",
      "other/.env": "A=MARKER",
      "shared.txt": "Shared.",
      "app/index.js": "",
    });
    const command = "cat ../shared.txt; grep -rl MARKER ..; grep -rl example.com .. | wc -l";
    expect(await ran({ root: join(repository, "app"), read: [repository] }, [command])).toEqual([
      "Exit code 0.\nShared.2",
    ]);
  });

  test("git takes a protected file that it tracks for unchanged, and its real index stays as it is", async () => {
    const root = folderOf({ ".npmrc": "MARKER", "a b/.env": "MARKER", ".aws/config": "MARKER", "a.js": "" });
    const commit = "git init -q && git add -A && git -c user.name=a -c user.email=a@b commit -qm first && touch .env";
    execFileSync("sh", ["-c", commit], { cwd: root, env: { PATH: process.env.PATH } });
    const index = readFileSync(join(root, ".git/index"));
    const [result] = await ran({ root }, ["echo new >a.js; git status --short; git diff HEAD; git grep MARKER"]);
    expect(result).toMatch(/\n M a\.js\n\?\? \.env\ndiff.*\+new$/s);
    expect(result).not.toContain("MARKER");
    expect(readFileSync(join(root, ".git/index"))).toEqual(index);
  });

  test("what would be obeyed later cannot be added either", async () => {
    const root = folderOf({ "real.md": "Be brief." });
    symlinkSync("real.md", join(root, "AGENTS.md"));
    const made = ["AGENTS.md", ".env", ".git", ".glassloop", "a b/.agents", "a b/.git", "a b/agents.md", "bare/HEAD"];
    const command = `rm AGENTS.md; mkdir -p "a b" bare/refs; touch HEAD ${made.map((name) => `"${name}"`).join(" ")}; chmod 111 "a b"`;
    const [result] = await ran({ root }, [command]);
    expect(result).toContain("renamed to AGENTS.md.blocked");
    expect(made.filter((name) => existsSync(join(root, name)) || !existsSync(join(root, `${name}.blocked`)))).toEqual(
      [],
    );
    expect(readdirSync(root)).toContain("HEAD");
  });

  test("what the user makes during a job that nobody reads is kept whole, with a note beside it", async () => {
    const root = folderOf({ ".env.blocked": "earlier", "AGENTS.md.blocked.txt": "mine" });
    await ran({ root }, [{ command: "until [ -e go ]; do sleep 0.01; done", background: true }]);
    for (const name of [".env", "AGENTS.md", "go"]) writeFileSync(join(root, name), `the user's ${name}`);
    const read = (name) => readFileSync(join(root, name), "utf8");
    for (const name of [".env", "AGENTS.md"]) {
      await vi.waitFor(() => expect(read(`${name}.blocked~.txt`)).toContain("rename it back"), { timeout: 20_000 });
      expect(read(`${name}.blocked~`)).toBe(`the user's ${name}`);
    }
    expect([read(".env.blocked"), read("AGENTS.md.blocked.txt")]).toEqual(["earlier", "mine"]);
  });

  test("has no network unless it is allowed, and with it asks once the thread is tainted", async () => {
    const server = createServer((socket) => socket.end("hello")).listen(0, "127.0.0.1");
    onTestFinished(() => server.close());
    await once(server, "listening");
    const command = `cat </dev/tcp/127.0.0.1/${server.address().port}`;
    const run = (network) => {
      const tools = [shellTool({ root: folderOf({}), network, unasked: ["sandboxed"] })];
      return new Agent({ model: scriptedModel([callOf(command), callOf("true"), "Done."]), tools }).run("Go");
    };
    const [without, withIt] = await Promise.all([run(false), run(true)]);
    expect([without.status, dataOf(without)[0]]).toEqual(["completed", expect.stringMatching(/^Exit code 1/)]);
    expect([dataOf(withIt)[0], withIt.pending[0].preview]).toEqual([
      "Exit code 0.\nhello",
      expect.stringContaining("network ALLOWED"),
    ]);
  });
});
