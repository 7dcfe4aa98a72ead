import { expect, test } from "vitest";
import { project, scripted } from "../../cli/cli.test-kit.ts";
import { guardedShop } from "./oauth/oauth.test-kit.ts";
import { isRunning, official, withHabits } from "./servers.test-kit.ts";

const file = (mcpServers) => JSON.stringify({ mcpServers });

test("--mcp adds a server's tools, whose write is approved in a later process, and hides the file", async () => {
  const p = await project({ "mcp.json": file({ files: official("filesystem", ".") }) });
  const { flags, requests } = await scripted([
    { tool: "files__write_file", input: { path: "note.txt", content: "你好" } },
    { tool: "read_file", input: { path: "mcp.json" } },
    "Written.",
  ]);
  const first = await p.cli(["run", "Write", "--mcp", "mcp.json", "--json", ...flags]);
  expect([first.status, p.read("note.txt")]).toEqual([3, undefined]);
  const second = await p.cli([
    "resume",
    JSON.parse(first.stdout).runId,
    "--approve",
    "1.1",
    "--mcp",
    "mcp.json",
    ...flags,
  ]);
  expect([second.stdout, p.read("note.txt")]).toEqual(["Written.\n", "你好"]);
  expect(requests[2].messages.at(-1).content).toMatch(/^(?!.*mcpServers).*Error/s);
});

test("a server that will not leave, and its child, end when the command is killed", async () => {
  const s = { ...withHabits("stubborn"), env: { PIDS: "pids" }, overrides: { hang: { effect: "read" } } };
  const p = await project({ "mcp.json": file({ s }) });
  const { flags } = await scripted([{ tool: "s__hang" }]);
  const { child, printed } = p.start(["run", "Wait", "--mcp", "mcp.json", ...flags]);
  await printed(/s__hang/);
  const pids = p.read("pids").trim().split("\n").map(Number);
  expect(pids.map(isRunning)).toEqual([true, true]);
  child.kill("SIGKILL");
  await expect.poll(() => pids.filter(isRunning), { timeout: 15_000, interval: 250 }).toEqual([]);
});

test("a run names the sign-in that it needs, and works once that is done", async () => {
  const { url, state } = await guardedShop();
  const p = await project({ "mcp.json": file({ shop: { url, oauth: false } }) });
  const { flags } = await scripted([{ tool: "shop__order" }, "Ordered."]);
  const run = () => p.cli(["run", "Order", "--mcp", "mcp.json", "--auto-approve", "shop__order", ...flags]);
  expect((await run()).stderr).toContain("glassloop sign-in shop --mcp mcp.json");
  const { printed, finished } = p.start(["sign-in", "shop", "--mcp", "mcp.json"]);
  await fetch((await printed(/http:\S+authorize\S+(?=\n)/))[0]);
  expect(await finished).toMatchObject({ status: 0, stderr: expect.stringContaining("Signed in to shop") });
  expect([(await run()).stdout, state.orders]).toEqual(["Ordered.\n", 1]);
});
