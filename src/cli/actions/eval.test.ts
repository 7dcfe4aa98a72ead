import { chmodSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, scripted } from "../cli.test-kit.ts";

const CASES = `
- id: copy
  task: Copy the code.
  tags: files
  files: { in.txt: "7316" }
  approve: write_file
  expect:
    calls: [read_file, { tool: write_file, input: { path: out.txt } }]
    files: { out.txt: { equals: "7316" }, other.txt: null }
    state: { tool: read_file, input: { path: out.txt }, result: 7316 }
- id: unasked
  task: Copy the code.
  files: { in.txt: "1" }
  expect: { status: waiting, files: { out.txt: null } }
- id: sum
  task: Six sevens?
  expect: { answer: 42 }
`;

const replying = (answer) => (request) => {
  const results = request.messages.filter(({ role }) => role === "tool").length;
  if (JSON.stringify(request.messages).includes("Six sevens")) return answer();
  const steps = [
    { tool: "read_file", input: { path: "in.txt" } },
    { tool: "write_file", input: { path: "out.txt", content: "7316" } },
  ];
  return steps[results] ?? "Done.";
};

test("an evaluation checks answers, calls and end state, links its failures to their runs, and gates on them", async () => {
  const { cli, read } = await project({ "cases.yaml": CASES });
  const { flags } = await scripted(replying(() => "41\u001b[2J"));
  const { status, stdout, stderr } = await cli([
    "eval",
    "cases.yaml",
    "--repeats",
    "2",
    "--concurrency",
    "3",
    "-o",
    "a.jsonl",
    ...flags,
  ]);
  expect(status, stderr).toBe(1);
  expect(stdout).toMatch(/✗ sum \(2 of 2 failed\)\n {2}answer does not state 42\n {2}answer: 41\\u001b/);
  expect(stdout).toMatch(/files +1 +2\/2 +100%.*\nAll +3 +4\/6 +67% +21% to 94%/);
  expect(stderr).toContain("6/6");
  expect(read("out.txt")).toBeUndefined();

  const shown = await cli(["show", /glassloop show (\S+)/.exec(stdout)[1]]);
  expect(shown.stdout + shown.stderr).toContain("Six sevens?");
  const again = await cli(["eval", "a.jsonl", "--compare", "a.jsonl", "--min-pass", "60", "--json"]);
  expect(again.status).toBe(0);
  expect(JSON.parse(again.stdout)).toMatchObject({
    summary: { all: { passed: 4 } },
    comparison: { all: { cases: 3, worse: [] } },
  });
});

test("an interrupted evaluation carries on with the trials that it lacks, and only with the same agent", async () => {
  const { cli, start, read, folder } = await project({ "cases.yaml": CASES });
  let answer = () => {
    running.child.kill("SIGTERM");
    return new Promise(() => {});
  };
  const { flags, requests } = await scripted(replying(() => answer()));
  const command = ["eval", "cases.yaml", "--out", "a.jsonl", ...flags];
  const running = start(command);
  expect(await running.finished).toMatchObject({ status: 130, stderr: expect.stringContaining("2 of 3 trials") });

  answer = () => "42";
  const [kept, asked] = [read("a.jsonl"), requests.length];
  expect(await cli(command)).toMatchObject({ status: 2, stderr: expect.stringContaining("--resume") });
  expect(await cli([...command, "--resume", "--max-steps", "9"])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("limits changed"),
  });
  expect(read("a.jsonl")).toBe(kept);
  chmodSync(join(folder, "a.jsonl"), 0o644);
  expect(await cli([...command, "--resume"])).toMatchObject({ status: 0, stdout: expect.stringContaining("3/3") });
  expect(requests).toHaveLength(asked + 1);
  expect(statSync(join(folder, "a.jsonl")).mode & 0o777).toBe(0o600);
});

test("a misspelt tool is refused before the model is asked", async () => {
  const { cli } = await project({ "cases.yaml": "- { task: Hi, expect: { neverCalls: write_fiel } }" });
  const { flags, requests } = await scripted([]);
  expect(await cli(["eval", "cases.yaml", ...flags])).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("write_fiel"),
  });
  expect(requests).toEqual([]);
});
