import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { countTokens } from "gpt-tokenizer";
import { expect, test } from "vitest";
import { folderOf } from "../tools/builtin/call.test-kit.ts";
import { findSandbox } from "../tools/shell/sandbox/find.ts";
import { project, scripted } from "./cli.test-kit.ts";
import { loadAgent } from "./load-agent.ts";

const namesIn = ({ tools }) => tools.map((each) => each.function.name);
const SKILL = "---\nname: ship\ndescription: Release it.\n---\nTag it.";

test("the first request, with run_code and the shell, stays under 1,400 tokens", async () => {
  const { cli } = await project();
  const { flags, requests } = await scripted(["Hello."]);
  await cli(["run", "Hello", "--shell", ...flags]);
  const [{ messages, tools }] = requests;
  expect(tools.at(-2).function).toMatchObject({ name: "run_code", description: expect.stringContaining("shell") });
  expect(countTokens(JSON.stringify({ messages, tools }))).toBeLessThan(1400);
});

test("a resumed run has what it was started with, and a continued thread what its flags say", async () => {
  const { cli } = await project({
    "AGENTS.md": "Use tabs.",
    ".agents/skills/ship/SKILL.md": SKILL,
    "role.md": "Be terse.",
  });
  const { flags, requests } = await scripted([{ tool: "shell", input: { command: "echo hi" } }, "One.", "Two."]);
  const first = await cli([
    "run",
    "First",
    "--shell",
    "--no-sandbox",
    "--no-code",
    "--instructions",
    "role.md",
    ...flags,
  ]);
  expect(first.stderr).toMatch(/Shell: NOT sandboxed/);
  expect(first.stderr).toMatch(/Loaded AGENTS\.md, skills: ship/);
  const [, runId] = /resume (\S+) .*--no-code --shell --no-sandbox/.exec(first.stderr);
  expect((await cli(["resume", runId, "--approve", "1.1", ...flags])).stdout).toBe("One.\n");
  expect(requests[0].messages[0].content).toMatch(/^Be terse\..*Use tabs\./s);
  expect([requests[1].tools, requests[1].messages[0]]).toEqual([requests[0].tools, requests[0].messages[0]]);
  expect(namesIn(requests[1])).not.toContain("run_code");

  expect((await cli(["run", "Elsewhere", "--continue", "--root", ".agents", ...flags])).stderr).toContain(
    "no conversation",
  );
  await cli(["run", "Second", "--continue", "--no-project", ...flags]);
  expect(JSON.stringify(requests[2].messages)).toMatch(/First.*One\..*Second/);
  expect(JSON.stringify(requests[2])).not.toMatch(/Use tabs|read_skill/);
  expect(namesIn(requests[2])).not.toContain("shell");
});

test("a server gains no shell, no code and no project", async () => {
  const root = folderOf({ "AGENTS.md": "Private." });
  const flags = { root, db: join(root, "a.db"), model: ["a"], baseUrl: "http://127.0.0.1:1/v1" };
  const { agent, close } = await loadAgent(flags, { allowFallback: false, serving: true });
  await close();
  expect(agent.tools.map(({ spec }) => spec.name).join()).not.toMatch(/shell|run_code/);
  expect(agent.options.project).toBeUndefined();
});

test.for(["--no-sandbox", "--sandbox"])("kill -9 ends a command, with %s", async (mode, { skip }) => {
  skip(mode === "--sandbox" && !findSandbox().sandbox);
  const { start, read } = await project();
  const { flags } = await scripted([{ tool: "shell", input: { command: "echo x > AGENTS.md; sleep 905 & wait" } }]);
  const isRunning = () => /^sleep 905/m.test(execFileSync("ps", ["-A", "-o", "args"], { encoding: "utf8" }));
  const { child } = start(["run", "Go", "--shell", mode, "--auto-approve", "shell", ...flags]);
  await expect.poll(isRunning, { timeout: 30_000, interval: 200 }).toBe(true);
  child.kill("SIGKILL");
  const left = [false, mode === "--sandbox" ? undefined : "x\n"];
  await expect.poll(() => [isRunning(), read("AGENTS.md")], { timeout: 10_000 }).toEqual(left);
});
