import { chmodSync, existsSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { expect, test } from "vitest";
import { Agent } from "../../index.ts";
import { sqliteStore } from "../../stores/sqlite/index.ts";
import { scriptedModel } from "../../testing/index.ts";
import { project, scripted } from "../cli.test-kit.ts";

test("help loads commander and nothing else of weight", async () => {
  const { bin } = await project();
  const files = new Set([bin]);
  const packages = new Set<string>();
  for (const file of files) {
    for (const [, from] of readFileSync(file, "utf8").matchAll(/^(?:import|\} from).*?"(.+)";$/gm)) {
      if (from.startsWith(".")) files.add(join(dirname(file), from));
      else if (!from.startsWith("node:")) packages.add(from);
    }
  }
  const loaded = [...files].map((file) => readFileSync(file, "utf8")).join("");
  for (const [, bundled] of loaded.matchAll(/^\/\/ \S*node_modules\/([^/]+)/gm)) packages.add(bundled);
  expect([...packages]).toEqual(["commander"]);
  expect(loaded).not.toMatch(/^\/\/ src\/(?!cli\/)/m);
});

test("commands that read create no database", async () => {
  const { cli, folder } = await project();
  const ends = await Promise.all([cli(["runs", "--json"]), cli(["show", "abc"]), cli(["memory", "list", "--json"])]);
  expect(ends.map(({ status, stdout }) => [status, stdout])).toEqual([
    [0, "[]\n"],
    [2, ""],
    [0, "[]\n"],
  ]);
  expect(existsSync(join(folder, ".glassloop"))).toBe(false);
});

test("a memory reaches its user's runs, which runs lists and prune deletes", async () => {
  const { flags, requests } = await scripted(["晴"]);
  const { cli } = await project();
  await cli(["memory", "add", "默认查北京天气", "--user", "u1"]);
  expect((await cli(["run", "天气如何？", "--user", "u1", ...flags])).stderr).toMatch(/recalled .*默认查北京天气/);
  expect(JSON.stringify(requests[0].messages)).toContain("默认查北京天气");
  expect((await cli(["memory", "search", "北京", "--user", "u2", "--json"])).stdout).toBe("[]\n");
  expect((await cli(["runs"])).stdout).toMatch(/completed +1 .* 天气如何？\n$/);
  expect((await cli(["prune", "--before", "2999-02-30"])).status).toBe(2);
  expect((await cli(["prune", "--before", "2999-01-01"])).stdout).toMatch(/^Deleted 1 thread with 1 run/);
});

test("doctor names keys without their values or the proxy's password, and asks the model", async () => {
  const { flags, requests } = await scripted(["OK"]);
  const env = {
    DEEPSEEK_API_KEY: "sk-very-secret",
    HTTPS_PROXY: "http://me:pass-secret@proxy.invalid",
    NO_PROXY: "127.0.0.1",
  };
  const { status, stdout } = await (await project()).cli(["doctor", ...flags], { env });
  expect([status, requests.length]).toEqual([0, 1]);
  expect(stdout).toMatch(/proxy\.invalid.*DEEPSEEK_API_KEY.*✓ model/s);
  expect(stdout).not.toContain("secret");
});

test("with no model, a key that is found is named, and pull never falls back", async () => {
  // Its 404 for every file is a hub's refusal.
  const { baseURL } = await scripted([]);
  const env = { DEEPSEEK_API_KEY: "sk-very-secret", HF_ENDPOINT: baseURL };
  const { cli } = await project();
  const [run, pull] = await Promise.all([cli(["run", "hi"], { env }), cli(["pull"], { env })]);
  expect(run.stderr).toMatch(/^DEEPSEEK_API_KEY is set.*--model deepseek\/.*stands in/s);
  expect([pull.status, pull.stderr]).toEqual([1, expect.not.stringContaining("stands in")]);
});

test("an agent that is served never falls back to the last-resort model", async () => {
  const { baseURL } = await scripted([]);
  const { cli } = await project();
  const commands = [["serve", "--port", "0"], ["mcp"]];
  for (const { status, stderr } of await Promise.all(
    commands.map((args) => cli(args, { env: { HF_ENDPOINT: baseURL } })),
  )) {
    expect([status, stderr]).toEqual([1, expect.stringMatching(/error: .*qwen3/i)]);
    expect(stderr).not.toContain("stands in");
  }
});

test("a database that was named and does not exist is not taken for an empty one in silence", async () => {
  const { cli } = await project();
  const [named, exported, usual] = await Promise.all([
    cli(["prune", "--before", "30d", "--db", "typo.db"]),
    cli(["export", "--all"], { env: { GLASSLOOP_DB: "typo.db" } }),
    cli(["runs"]),
  ]);
  for (const { stderr } of [named, exported]) expect(stderr.match(/no database at typo\.db/g)).toHaveLength(1);
  expect(usual.stderr).toBe("There are no runs yet.\n");
});

test("a task or a flag in the command's place is answered with the right order", async () => {
  const { cli } = await project();
  const [task, flag, later] = await Promise.all([
    cli(["What is 2+2?"]),
    cli(["--json", "run"]),
    cli(["runs", "--jsno"]),
  ]);
  for (const { status, stderr } of [task, flag])
    expect([status, stderr]).toEqual([2, expect.stringContaining('glassloop run "TASK"')]);
  expect(later.stderr).toBe("error: unknown option '--jsno'\n(Did you mean --json?)\n");
});

test("init writes a project whose test passes at once, and overwrites nothing", async () => {
  const { cli, spawn, read } = await project();
  expect((await cli(["init", "My Agent"])).status).toBe(0);
  const { scripts, name } = JSON.parse(read("My Agent/package.json"));
  const { status, stdout } = await spawn("sh", ["-c", `cd "My Agent" && ${scripts.test}`]).finished;
  expect([name, status, stdout]).toEqual(["my-agent", 0, expect.stringContaining("pass 1")]);
  expect((await cli(["init", "My Agent"])).status).toBe(2);
});

test("doctor tries the MCP file that it is given", async () => {
  const { status, stdout } = await (await project()).cli(["doctor", "--mcp", "missing.json"]);
  expect([status, stdout]).toEqual([1, expect.stringMatching(/✗ mcp .*missing\.json/)]);
});

test("models prints names as --model takes them", async () => {
  const { baseURL } = await scripted([]);
  const env = { DEEPSEEK_API_KEY: "sk-test", DEEPSEEK_BASE_URL: baseURL };
  const { stdout } = await (await project()).cli(["models"], { env });
  expect(stdout).toMatch(/^deepseek\/scripted\n(local\/.+\n)+$/);
});

test("doctor notices a damaged page, and export saves the rest for its owner alone", async () => {
  const { cli, folder, read } = await project({ "all.jsonl": "{}" });
  const file = join(folder, "runs.db");
  const store = sqliteStore(file);
  const agent = new Agent({ store, model: scriptedModel(() => "Noted.") });
  for (let at = 0; at < 20; at++) await agent.run(at === 9 ? "x".repeat(20_000) : `Task ${at}`);
  await store.close();
  const bytes = readFileSync(file);
  const size = bytes.readUInt16BE(16);
  const page = Math.ceil(bytes.indexOf("x".repeat(size - 8)) / size) - 1;
  writeFileSync(file, bytes.fill(0xff, page * size, (page + 1) * size));
  chmodSync(file, 0o444);
  const [doctor, exported] = await Promise.all([
    cli(["doctor", "--db", file]),
    cli(["export", "--all", "-o", "all.jsonl", "--db", file]),
  ]);
  expect([doctor.status, doctor.stdout]).toEqual([1, expect.stringMatching(/✗ database .*damaged/)]);
  expect([exported.status, exported.stderr]).toEqual([1, expect.stringMatching(/^Left out.*thread/)]);
  expect(new Set(read("all.jsonl").match(/Task \d+/g)).size).toBe(19);
  expect(statSync(join(folder, "all.jsonl")).mode & 0o777).toBe(0o600);
});
