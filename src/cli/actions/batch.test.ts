import { appendFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ModelError } from "../../index.ts";
import { type Project, project, type Running, scripted } from "../cli.test-kit.ts";

const BATCH = ["batch", "tasks.jsonl", "--output", "out.jsonl"];
const AGENT = `import { appendFileSync } from "node:fs"; import { Agent, tool } from "glassloop";
  const pay = tool({ name: "pay", description: "", input: { type: "object" }, effect: "write",
    run: ({ task }) => appendFileSync("ledger", task + "\\n") });
  export default new Agent({ name: "clerk", tools: [pay] });`;

const tasks = (count: number) =>
  Array.from({ length: count }, (_, id) => `${JSON.stringify({ id, input: `task-${id}` })}\n`).join("");
const taskOf = ({ messages }) => /task-\d+/.exec(JSON.stringify(messages))[0];
const payThenAnswer = (request) =>
  request.messages.some(({ role }) => role === "tool")
    ? `did ${taskOf(request)}`
    : { tool: "pay", input: { task: taskOf(request) } };
const linesOf = ({ read }: Project, file: string) => read(file).split("\n").slice(0, -1);
const results = (here: Project) => linesOf(here, "out.jsonl").map((line) => JSON.parse(line));
const statuses = (here: Project) =>
  results(here)
    .map(({ id, status }) => `${id} ${status}`)
    .sort();

test("killed twice, 100 tasks give 100 results, with no finished task asked and no write made twice", async () => {
  let running: Running;
  const { flags, requests } = await scripted((request, index) => {
    if (index === 60 || index === 140) running.child.kill("SIGKILL");
    return payThenAnswer(request);
  });
  const here = await project({ "tasks.jsonl": tasks(100), "agent.mjs": AGENT });
  const finishedAt = new Map<string, number>();
  for (const start of [1, 2, 3]) {
    running = here.start([...BATCH, "--agent", "agent.mjs", "--auto-approve", "pay", ...flags]);
    expect((await running.finished).status === null).toBe(start < 3);
    for (const { id } of results(here))
      if (!finishedAt.has(`task-${id}`)) finishedAt.set(`task-${id}`, requests.length);
    if (start === 1) appendFileSync(join(here.folder, "out.jsonl"), '{"id":99,"status":"compl');
  }
  expect(
    results(here)
      .map(({ id }) => id)
      .sort((a, b) => a - b),
  ).toEqual([...Array(100).keys()]);
  expect(requests.filter((request, at) => at >= finishedAt.get(taskOf(request)))).toEqual([]);
  const paid = linesOf(here, "ledger");
  expect(new Set(paid).size).toBe(paid.length);
  // A kill in the middle of a write leaves it for a person. Eight tasks run at once.
  const open = results(here).filter(({ id, output }) => output !== `did task-${id}` || !paid.includes(`task-${id}`));
  expect(open.map(({ reason }) => reason.code)).toEqual(open.map(() => "unknown_outcome"));
  expect(open.length).toBeLessThanOrEqual(16);
}, 120_000);

test("bad lines and changed tasks are named, and a task that failed or waited gets its one line replaced", async () => {
  let isDown = true;
  const { flags, requests } = await scripted((request) => {
    if (taskOf(request) === "task-1" && isDown) return new ModelError("bad_request", "no");
    return taskOf(request) === "task-2" ? payThenAnswer(request) : "fine";
  });
  const bad = '{"id":"0","input":"task-9"}\n\n{"id":4,\n{"id":5,"prompt":"x"}\n{"id":12345678901234567890,"input":"x"}';
  const here = await project({ "tasks.jsonl": `\ufeff${tasks(3)}${bad}`.replaceAll("\n", "\r\n"), "agent.mjs": AGENT });
  const agent = ["--agent", "agent.mjs", "--user", "ann", "--embedder", "none"];
  const first = await here.cli([...BATCH, ...agent, ...flags]);
  expect(first.stderr).toMatch(/:4: .*taken by line 1.*:6: .*not JSON.*:7: .*no key prompt.*:8: .*in quotes/s);
  expect([first.status, statuses(here)]).toEqual([1, ["0 completed", "1 failed", "2 waiting"]]);
  expect((await here.cli(["memory", "list", "--user", "ann", "--embedder", "none", "--json"])).stdout).toBe("[]\n");

  await here.cli(["resume", results(here).find(({ id }) => id === 2).runId, "--approve", "all", ...agent]);
  isDown = false;
  const asked = requests.length;
  writeFileSync(join(here.folder, "tasks.jsonl"), tasks(3).replace("task-0", "task-7"));
  const elsewhere = await here.cli([...BATCH, ...agent, ...flags, "--db", "other.db"]);
  expect(elsewhere.stderr).toMatch(/:1: This id was run with another input.*not in this database/s);
  // The output alone is enough to carry on from.
  rmSync(join(here.folder, "out.jsonl.state"));
  await here.cli([...BATCH, ...agent, ...flags]);
  expect(statuses(here)).toEqual(["0 completed", "1 completed", "2 completed"]);
  expect(requests.slice(asked).map(taskOf)).toEqual(["task-1"]);
}, 30_000);

test("one cost limit holds across starts, and the usage is there by label", async () => {
  const usage = { inputTokens: 1000, outputTokens: 0 };
  const { flags, requests } = await scripted((request) => {
    const reply = payThenAnswer(request);
    return typeof reply === "string" ? { text: reply, usage } : { calls: [reply], usage };
  });
  const prices = JSON.stringify({ "custom/scripted": { input: 1000, output: 0, currency: "CNY" } });
  const here = await project({ "tasks.jsonl": tasks(4), "agent.mjs": AGENT, "prices.json": prices });
  const args = [
    ...BATCH,
    "--agent",
    "agent.mjs",
    "--auto-approve",
    "pay",
    "--concurrency",
    "1",
    "--label",
    "a",
    ...flags,
  ];
  const within = async (cost: string) => {
    const { status } = await here.cli([...args, "--prices", "prices.json", "--max-cost", cost]);
    return [status, requests.length];
  };
  expect(await within("3")).toEqual([4, 3]);
  expect(await within("3")).toEqual([4, 3]);
  expect(statuses(here)).toEqual(["0 completed", "1 stopped"]);
  expect(await within("8")).toEqual([0, 8]);
  const { stdout } = await here.cli(["usage", "--label", "a"]);
  expect(stdout).toMatch(/^custom\/scripted +4 +8 +8,000 .* CN¥8\.00$/m);
}, 30_000);

test("a second batch is kept off the output, and Ctrl-C leaves the first to be carried on", async () => {
  let [asked, release] = [() => {}, () => {}];
  const isAsked = new Promise<void>((resolve) => (asked = resolve));
  const released = new Promise<void>((resolve) => (release = resolve));
  const { flags, requests } = await scripted(async (request) => {
    asked();
    await released;
    return payThenAnswer(request);
  });
  const here = await project({ "tasks.jsonl": tasks(2), "agent.mjs": AGENT });
  const args = [...BATCH, "--agent", "agent.mjs", "--auto-approve", "pay", "--concurrency", "1", ...flags];
  const first = here.start(args);
  await isAsked;
  expect(await here.cli(args)).toMatchObject({ status: 2, stderr: expect.stringContaining("Another batch") });
  first.child.kill("SIGINT");
  await first.printed(/Stopping/);
  release();
  expect([(await first.finished).status, statuses(here), here.read("ledger")]).toEqual([130, ["0 stopped"], undefined]);
  expect([(await here.cli(args)).status, requests.length, here.read("ledger")]).toEqual([0, 4, "task-0\ntask-1\n"]);
}, 30_000);

test("a file that is no batch's output is left alone, and a wrong key does not fail every task", async () => {
  const { flags, requests } = await scripted(() => new ModelError("auth", "wrong key", { status: 401 }));
  const here = await project({ "tasks.jsonl": tasks(50), "notes.txt": "mine" });
  const refused = await here.cli([...BATCH.slice(0, 3), "notes.txt", ...flags]);
  expect([refused.status, here.read("notes.txt"), here.read("notes.txt.state")]).toEqual([2, "mine", undefined]);
  expect([(await here.cli([...BATCH, "--concurrency", "1", ...flags])).status, requests.length]).toEqual([1, 10]);
});
