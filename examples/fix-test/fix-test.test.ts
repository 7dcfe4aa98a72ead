import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, scripted } from "../../src/cli/cli.test-kit.ts";

const example = (name) => readFileSync(join(import.meta.dirname, name), "utf8");

test("a failing test is fixed, although the process is killed midway, and nothing is done twice", async () => {
  const repo = Object.fromEntries(
    ["AGENTS.md", "total.mjs", "check.mjs"].map((name) => [name, example(`repo/${name}`)]),
  );
  const { start, cli, read } = await project({ ...repo, "agent.mjs": example("agent.ts") });
  const runTests = { tool: "shell", input: { command: "echo run >> runs.log; node check.mjs" } };
  const edit = { tool: "edit_file", input: { path: "total.mjs", edits: [{ old: "count > 10", new: "count >= 10" }] } };
  const { flags, requests } = await scripted(async ({ messages }) => {
    const results = messages.filter(({ role }) => role === "tool");
    if (results.length === 3 && !first.child.killed) {
      first.child.kill("SIGKILL");
      await first.finished;
    }
    return [runTests, { tool: "read_file", input: { path: "total.mjs" } }, edit, runTests][results.length] ?? "Fixed.";
  });
  const agent = [...flags, "--agent", "agent.mjs"];
  const first = start(["run", "Fix the failing test.", "--auto-approve", "edit_file:total.mjs", ...agent]);
  expect((await first.finished).status).toBe(null);

  const [, runId] = /"runId": ?"([^"]+)"/.exec((await cli(["runs", "--json"])).stdout);
  expect(await cli(["resume", runId, ...agent])).toMatchObject({ status: 0, stdout: "Fixed.\n" });
  const { messages } = requests.at(-1);
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => content);
  expect(messages[0].content).toContain("Fix the code, never the tests.");
  expect(results[0]).toMatch(/Exit code 1\..*ten cups.*fail 1/s);
  expect(results[3]).toMatch(/Exit code 0\..*pass 2/s);
  expect([read("total.mjs"), read("runs.log")]).toEqual([repo["total.mjs"].replace("> 10", ">= 10"), "run\nrun\n"]);
});
