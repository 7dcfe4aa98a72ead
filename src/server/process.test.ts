import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { project, scripted } from "../cli/cli.test-kit.ts";
import { Client, KEYS, Stream } from "./server.test-kit.ts";

const CARELESS = `
import { Agent, tool } from "glassloop";
const run = () => void Promise.reject(new Error("PRIVATE"));
export default new Agent({ tools: [tool({ name: "careless", description: "Careless", input: { type: "object" }, effect: "read", run })] });
`;

const AGENT = `
import { appendFileSync, existsSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { Agent, tool } from "glassloop";
const pay = tool({
  name: "pay", description: "Pay", input: { type: "object" }, effect: "write", approval: "never",
  async run() {
    appendFileSync("paid", "x");
    while (!existsSync("go")) await sleep(10);
    return "paid";
  },
});
export default new Agent({ tools: [pay] });`;

/** A server process whose one run is in the middle of a write, with another queued behind it. */
async function midWrite() {
  const folder = await project({ "agent.mjs": AGENT });
  const { flags } = await scripted(({ messages }) =>
    JSON.stringify(messages.at(-1)).includes("Pay up") ? { tool: "pay" } : "Done",
  );
  const start = async () => {
    const env = { GLASSLOOP_SERVER_KEYS: `ops:operator:${KEYS.ops}` };
    const running = folder.start(["serve", "--agent", "agent.mjs", "--port", "0", "--max-runs", "1", ...flags], {
      env,
    });
    return { ...running, api: new Client((await running.printed(/"url":"(.+?)"/))[1], KEYS.ops) };
  };
  const first = await start();
  const stream = new Stream(await first.api.request("POST", "/chat", { input: "Pay up" }));
  const [{ runId }] = await stream.until("tool.started");
  const queued = await first.api.begin("Say done");
  await vi.waitFor(() => expect(folder.read("paid")).toBe("x"), 20_000);
  return { folder, start, first, stream, runId, queued };
}

test("SIGTERM lets the running write finish and exits with 0, and the next process finishes every run", async () => {
  const { folder, start, first, stream, runId, queued } = await midWrite();
  first.child.kill("SIGTERM");
  await first.printed(/"draining"/);
  writeFileSync(join(folder.folder, "go"), "");
  expect((await stream.until()).at(-1).type).toBe("tool.finished");
  const { status, stdout } = await first.finished;
  expect([
    status,
    stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).msg)
      .at(-1),
  ]).toEqual([0, "stopped"]);
  const { api } = await start();
  const rest = await api.watch(runId, stream.ids.at(-1));
  expect((await rest.until()).at(-1).output).toBe("Done");
  expect([...stream.ids, ...rest.ids]).toEqual(
    (await api.get(`/runs/${runId}/events`)).body.events.map(({ seq }) => seq),
  );
  expect((await (await api.watch(queued)).until()).at(-1).output).toBe("Done");
  expect(folder.read("paid")).toBe("x");
});

test("after kill -9 queued runs carry on, and a write that was under way is asked about, not repeated", async () => {
  const { folder, start, first, runId, queued } = await midWrite();
  first.child.kill("SIGKILL");
  await first.finished;
  const { api } = await start();
  expect((await (await api.watch(queued)).until()).at(-1).output).toBe("Done");
  expect((await api.get(`/runs/${runId}`)).body.result.pending).toMatchObject([{ type: "unknown_outcome" }]);
  expect((await api.post(`/runs/${runId}/decisions`, { decisions: { "1.1": { type: "happened" } } })).body.output).toBe(
    "Done",
  );
  expect(folder.read("paid")).toBe("x");
});

test("neither a tool's unawaited rejection nor a log that has lost its reader keeps a server from its work or its exit", async () => {
  const { flags } = await scripted([{ tool: "careless", input: {} }, "Done"]);
  const folder = await project({ "agent.mjs": CARELESS });
  const { child, printed, finished } = folder.start(["serve", "--agent", "agent.mjs", "--port", "0", ...flags]);
  const api = new Client((await printed(/"url":"(.+?)"/))[1]);
  const { runId, output } = (await api.post("/chat", { input: "a" })).body;
  const logged = JSON.parse((await printed(/^.*tool left an error behind.*$/m))[0]);
  expect([output, logged]).toMatchObject(["Done", { runId, callId: "1.1", tool: "careless" }]);
  child.stdout.destroy();
  child.stderr.destroy();
  child.kill("SIGTERM");
  const { status, stdout } = await finished;
  expect([status, stdout.includes("PRIVATE")]).toEqual([0, false]);
});

test("an address beyond loopback without auth, and a malformed key, are refused before anything loads", async () => {
  const { cli } = await project();
  // The agent file does not exist, so this could not listen even if the refusal were missing.
  const args = ["serve", "--agent", "missing.mjs", "--host", "192.0.2.1"];
  expect(await cli(args)).toMatchObject({ status: 2, stderr: expect.stringContaining("needs auth") });
  const { status, stderr } = await cli(args, { env: { GLASSLOOP_SERVER_KEYS: KEYS.ops } });
  expect([status, stderr.includes("Entry 1"), stderr.includes(KEYS.ops)]).toEqual([2, true, false]);
});
