import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { project, scripted } from "../cli.test-kit.ts";

const agentFile = (approval) => `
import { Agent, tool } from "glassloop";
const input = { type: "object", properties: { city: { type: "string" } } };
const weather = tool({ name: "weather", description: "Weather", input, effect: "read", run: () => ({ celsius: 26 }) });
const book = tool({ name: "book", description: "Book", input, effect: "write", approval: "${approval}", run: () => "booked" });
export default new Agent({ model: "deepseek/deepseek-flash", instructions: "Help.", tools: [weather, book] });`;

const WEATHER = { tool: "weather", input: { city: "北京" } };
const AGENT = ["--agent", "agent.mjs"];

test("a run is diagnosed, replayed without its key, exported and imported", async () => {
  const here = await project({ "agent.mjs": agentFile("never"), "asks.mjs": agentFile("always") });
  const { flags } = await scripted([{ calls: [WEATHER, { tool: "book" }, { tool: "\u001b[2Jgone" }] }, "It is 31°C."]);
  const { runId } = JSON.parse((await here.cli(["run", "go", ...AGENT, ...flags, "--json"])).stdout);
  const [why, example] = await Promise.all([
    here.cli(["why", runId.slice(0, 6)]),
    here.cli(["export", runId, "--as-example"]),
    here.cli(["export", runId, "-o", "run.jsonl"]),
  ]);
  expect(why.stdout).toMatch(/Check: ungrounded figures · step 2 · final\n {2}The answer gives 31,.*Time:.*Tokens:/s);
  expect(why.stdout).not.toContain("\u001b");
  expect(JSON.parse(example.stdout)).toMatchObject({ task: "go", calls: [WEATHER, { tool: "book" }] });
  expect(statSync(join(here.folder, "run.jsonl")).mode & 0o077).toBe(0);

  const [same, changed, imported] = await Promise.all([
    here.cli(["replay", runId, ...AGENT]),
    here.cli(["replay", "run.jsonl", "--agent", "asks.mjs"]),
    here.cli(["import", "-", "--db", "other.db"], { stdin: here.read("run.jsonl") }),
  ]);
  expect(same).toMatchObject({ status: 0, stdout: "Replayed 2 steps of 1 run: no difference.\n" });
  expect(changed).toMatchObject({ status: 1, stdout: expect.stringContaining("call 1.2 to book now asks first") });
  expect(imported).toMatchObject({ status: 0, stdout: "Imported 1 thread and 0 memories.\n" });
  expect((await here.cli(["export", "--all", "--db", "other.db"])).stdout).toBe(here.read("run.jsonl"));
});

test("a fork's edit and instructions hold through an approval in another process", async () => {
  const here = await project({ "agent.mjs": agentFile("never") });
  const { flags, requests } = await scripted([WEATHER, "Warm.", { tool: "book" }, "Booked."]);
  const { runId } = JSON.parse((await here.cli(["run", "go", ...AGENT, ...flags, "--json"])).stdout);
  const changes = ["--at", "2", "--observation", '1.1={"celsius": -5}', "--instructions", "Book if cold."];
  const forked = await here.cli(["fork", runId, ...changes, ...AGENT, ...flags, "--json"]);
  expect(forked.status).toBe(3);
  const resumed = await here.cli(["resume", JSON.parse(forked.stdout).runId, "--approve", "all", ...AGENT, ...flags]);
  expect(resumed).toMatchObject({ status: 0, stdout: "Booked.\n" });
  expect(requests[3].messages[0].content).toMatch(/^Book if cold\./);
  expect(requests[3].messages[3].content).toContain('{"celsius":-5}');
  const shown = await here.cli(["show", runId, "--step", "2", "--request", ...flags]);
  expect(JSON.parse(shown.stdout).body).toEqual(requests[1]);
});

test("a bad run is found among all, read by a model, made a case, judged, and its recording renewed", async () => {
  const files = {
    "agent.mjs": agentFile("always"),
    "reworded.mjs": agentFile("always").replace("Help.", "Help more."),
    "scorers.mjs": "export const brief = ({ answer }) => answer.length < 20;",
  };
  const here = await project(files);
  const opinion = JSON.stringify({
    summary: "Wrong.",
    points: [{ step: 3, message: "It misread\u001b[2J", fix: "Quote." }],
  });
  const verdict = JSON.stringify({ criterion_1: { reason: "It does.", met: true } });
  const script = [WEATHER, { tool: "book" }, "It is 31°C.", opinion, WEATHER, { tool: "book" }, "It is 26°C.", verdict];
  const { flags, baseURL } = await scripted(script);
  const { runId } = JSON.parse((await here.cli(["run", "go", ...AGENT, ...flags, "--json"])).stdout);
  await here.cli(["resume", runId, "--approve", "all", "--agent", "reworded.mjs", ...flags]);
  const [all, why, shown] = await Promise.all([
    here.cli(["why", "--all", "--since", "1d"]),
    here.cli(["why", runId, ...flags]),
    here.cli(["show", runId]),
    here.cli(["case", runId, "-o", "cases.yaml", "--rubric", "It gives the temperature"]),
    here.cli(["export", runId, "-o", "run.jsonl"]),
  ]);
  expect(all.stdout).toMatch(new RegExp(`^1 run since .*ungrounded figures +1 +100.0%.*glassloop why ${runId}`, "s"));
  expect(why.stdout).toMatch(
    /agent changed: its instructions.*Checked: .*Opinion of custom\/scripted.*Step 3: It misread/s,
  );
  expect(why.stdout).not.toContain("\u001b");
  expect(shown.stderr).toMatch(/changed +the agent: its instructions\n +- Help\.\n +\+ Help more\./);

  const judging = ["--judge", "scripted", "--judge-base-url", baseURL, "--scorers", "scorers.mjs"];
  writeFileSync(
    join(here.folder, "cases.yaml"),
    here.read("cases.yaml").replace("  expect:\n", "  expect:\n    scorers: brief\n"),
  );
  const [evaluated, twice, updated] = await Promise.all([
    here.cli(["eval", "cases.yaml", ...AGENT, ...flags, ...judging]),
    here.cli(["case", runId, "-o", "cases.yaml"]),
    here.cli(["replay", "run.jsonl", ...AGENT, "--update"]),
  ]);
  expect(evaluated).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/Mean scores: brief 1\.00\nThe judge used/),
  });
  expect(twice).toMatchObject({ status: 2, stderr: expect.stringContaining("an id of its own") });
  expect(updated).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/1 change of wording.*Updated run\.jsonl/s),
  });
  expect(here.read("run.jsonl")).not.toContain("Help more.");
});
