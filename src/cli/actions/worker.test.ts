import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../../scripts/postgres.ts";
import { eventually } from "../../stores/journal.test-kit.ts";
import { freshDatabase, runSql, skipPostgres } from "../../stores/postgres/server.test-kit.ts";
import { project, scripted } from "../cli.test-kit.ts";

/** `pay` notes itself in a ledger, and lasts until the file "open" exists. */
const AGENT = `
  import { appendFileSync, existsSync } from "node:fs";
  import { setTimeout as sleep } from "node:timers/promises";
  import { Agent, tool } from "glassloop";
  const pay = tool({
    name: "pay", description: "Pay", input: { type: "object" }, effect: "write",
    approval: ({ what }) => what === "large",
    run: async ({ what }) => {
      appendFileSync("ledger", what + "\\n");
      while (!existsSync("open")) await sleep(10);
      return "paid";
    },
  });
  export default new Agent({ tools: [pay] });`;

/** The model pays for whatever the task names. Its reply to "slow" waits for `gate`, and that to "stuck" never comes. */
async function cluster(db, gate = Promise.resolve()) {
  const p = await project({ "agent.mjs": AGENT });
  const { flags, requests } = await scripted(async ({ messages }) => {
    const what = /pay (\w+)/.exec(JSON.stringify(messages.filter(({ role }) => role === "user")))[1];
    if (what === "slow") await gate;
    if (what === "stuck") await new Promise(() => {});
    return messages.at(-1).role === "tool"
      ? { text: "It is paid in full.", delayMs: 30 }
      : { tool: "pay", input: { what } };
  });
  const start = (...args) => p.start([...args, "--agent", "agent.mjs", "--db", db, ...flags]);
  const worker = async () => {
    const running = start("worker", "--lock-seconds", "1");
    await running.printed(/worker started/);
    return running;
  };
  const server = async () => {
    const [, url] = await start("serve", "--port", "0").printed(/"url":"([^"]+)"/);
    const post = (path, body, headers = { prefer: "respond-async" }) =>
      fetch(url + path, {
        method: "POST",
        headers: { "content-type": "application/json", ...headers },
        body: JSON.stringify(body),
      });
    const get = async (runId) => (await fetch(`${url}/runs/${runId}`)).json();
    return {
      post,
      pay: async (what) => (await (await post("/chat", { input: `pay ${what}` })).json()).runId,
      reaches: (runId, status) =>
        eventually(async () => {
          const run = await get(runId);
          expect(run.status).toBe(status);
          return run.result;
        }),
    };
  };
  const ledger = () => (p.read("ledger") ?? "").split("\n").filter(Boolean).sort();
  const open = () => writeFileSync(join(p.folder, "open"), "");
  return { worker, server, ledger, open, requests };
}

/** Any server takes a run's approval or cancel and streams its text, and a thread has one run at a time. */
async function expectServersAlike(c, one, two) {
  const paid = c.ledger();
  const runId = await one.pay("large");
  const { pending } = await two.reaches(runId, "waiting");
  const decisions = { [pending[0].id]: { type: "approve" } };
  const stream = await (await two.post(`/runs/${runId}/decisions`, { decisions }, {})).text();
  const events = [...stream.matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
  const deltas = events.filter(({ type }) => type === "text.streamed").map(({ text }) => text);
  expect(deltas.join("")).toBe("It is paid in full.");
  expect(events.at(-1)).toMatchObject({ type: "run.finished", status: "completed" });

  const asked = c.requests.length;
  const stuck = await two.pay("stuck");
  await eventually(() => expect(c.requests.length).toBeGreaterThan(asked));
  const { threadId, runId: onThread } = await (await one.post("/chat", { input: "pay stuck", threadId: "t" })).json();
  expect((await two.post("/chat", { input: "pay stuck", threadId })).status).toBe(409);
  for (const id of [stuck, onThread]) {
    await one.post(`/runs/${id}/cancel`, {});
    await two.reaches(id, "cancelled");
  }
  expect(c.ledger()).toEqual([...paid, "large"].sort());
}

test("a worker without Postgres is refused before anything is loaded or made", async () => {
  const p = await project();
  const { status, stderr } = await p.cli(["worker"]);
  expect([status, stderr]).toEqual([2, expect.stringContaining("--db postgres://")]);
  expect(p.read(".glassloop/glassloop.db")).toBeUndefined();
});

describe.skipIf(skipPostgres)("a cluster of processes", { timeout: 90_000 }, () => {
  // One test, because starting the processes is most of its cost.
  test("the runs of a killed or paused worker move, no write is repeated, and then any server serves any run", async () => {
    let letModelReply = () => {};
    const gate = new Promise((resolve) => {
      letModelReply = resolve;
    });
    const db = await freshDatabase();
    const c = await cluster(db, gate);
    const [server, second, killed] = await Promise.all([c.server(), c.server(), c.worker()]);
    const [first, slow] = [await server.pay("first"), await server.pay("slow")];
    await eventually(() => expect([c.ledger(), c.requests.length]).toEqual([["first"], 2]));
    killed.child.kill("SIGKILL");

    const paused = await c.worker();
    expect((await server.reaches(first, "waiting")).pending).toMatchObject([{ type: "unknown_outcome" }]);
    await eventually(() => expect(c.requests).toHaveLength(3));
    paused.child.kill("SIGSTOP");
    // The reply that asks for the write now waits in the paused worker's socket.
    letModelReply();
    c.open();
    const last = await c.worker();
    await server.reaches(slow, "completed");
    paused.child.kill("SIGCONT");
    await paused.printed(/run lost to another driver/);
    expect(c.ledger()).toEqual(["first", "slow"]);

    last.child.kill("SIGTERM");
    expect((await last.finished).status).toBe(0);
    await expectServersAlike(c, server, second);
    await eventually(async () => expect(await runSql(db, "SELECT FROM bullmq.job")).toEqual([]));
  });

  test("a crash of Postgres in the middle of a write delays runs, and loses neither a run nor an outcome", async () => {
    const postgres = await startPostgres();
    onTestFinished(() => postgres.stop());
    const c = await cluster(postgres.url);
    const [server] = await Promise.all([c.server(), c.worker(), c.worker()]);
    const before = await server.pay("before");
    await eventually(() => expect(c.ledger()).toEqual(["before"]));
    const [, during] = await Promise.all([postgres.restart({ crash: true }), server.pay("during")]);
    // As after a longer outage: the job goes to a worker again while its first driver is still writing.
    const lapse = "UPDATE bullmq.job SET lock_token = 'lapsed', locked_until_ms = 0 WHERE state = 'active'";
    await runSql(postgres.url, lapse);
    const retaken = `SELECT FROM bullmq.job WHERE dedup_id = '${before}' AND state = 'active' AND stalled_count > 0`;
    await eventually(async () => expect(await runSql(postgres.url, retaken)).toHaveLength(1));
    c.open();
    for (const runId of [before, during]) await server.reaches(runId, "completed");
    expect(c.ledger()).toEqual(["before", "during"]);
  });
});
