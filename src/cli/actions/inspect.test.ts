import { statSync } from "node:fs";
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
