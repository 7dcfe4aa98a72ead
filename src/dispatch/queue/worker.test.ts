import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { queueDispatcher, startWorker } from "../../entries/cluster.ts";
import { fork } from "../../entries/inspect.ts";
import { Agent } from "../../index.ts";
import { eventually, inAnotherProcess, record } from "../../stores/journal.test-kit.ts";
import { runSql, skipPostgres } from "../../stores/postgres/server.test-kit.ts";
import { scriptedModel } from "../../testing/index.ts";
import { requireConnections } from "./backend.ts";
import { clusterOn, gatedWrite, idle, sharedDatabase } from "./cluster.test-kit.ts";
import { DeadWorkers } from "./dead-workers.ts";
import { RunQueue } from "./run-queue.ts";

test("a cluster refuses a store that is not Postgres, and settings that make no sense", async () => {
  const agent = new Agent({ model: scriptedModel([]) });
  expect(() => queueDispatcher(agent, {})).toThrow("needs its journal in Postgres");
  await expect(startWorker(agent, { log: false })).rejects.toThrow("needs its journal in Postgres");
  await expect(startWorker(agent, { lockSecond: 5 })).rejects.toThrow("lockSecond");
  await expect(startWorker(agent, { concurrency: 0 })).rejects.toThrow("concurrency must be a whole number");
  await expect(startWorker(agent, { clusterConcurrency: 1.5 })).rejects.toThrow("clusterConcurrency must be");
});

describe.skipIf(skipPostgres)("the queue", () => {
  const url = sharedDatabase();
  const setJob = (run, change) => runSql(url(), `UPDATE bullmq.job SET ${change} WHERE dedup_id = '${run.runId}'`);
  /** As Postgres sees a paused process: it is connected and holds the thread, and answers nobody. */
  async function holdSilently({ agent }, { threadId }) {
    const client = await requireConnections(agent.store).pool.connect();
    onTestFinished(() => client.end());
    const claim = "SELECT pg_advisory_lock_shared(7), outcome FROM glassloop_claim($1, 7, gen_random_uuid(), false)";
    expect((await client.query(claim, [threadId])).rows).toMatchObject([{ outcome: "claimed" }]);
    await expect(agent.store.claim(threadId)).rejects.toMatchObject({ code: "thread_busy" });
  }

  test("a run that was journalled and never queued is driven, but not another agent's", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel(() => "hello") });
    await Promise.all([cluster.worker({ lockSeconds: 1 }), cluster.worker({ lockSeconds: 1 })]);
    const other = await cluster.agent.with({ name: "other" }).enqueue("hi");
    await cluster.reaches(await cluster.agent.enqueue("hi", { runId: 'a "run": 北京' }), "completed");
    expect(await cluster.types(other)).not.toContain("run.resumed");
  });

  test.for([undefined, "clerk"])("of two agents with the name %s, each drives its own runs alone", async (name) => {
    const [hr, shop] = ["hr", "shop"].map((who) => {
      const model = { ...scriptedModel(() => who), id: who };
      return clusterOn(url(), { name, id: name && who, instructions: `You are ${who}.`, model });
    });
    await shop.worker({ lockSeconds: 1 });
    const [queued, orphan] = [await hr.agent.enqueue("hi"), await hr.agent.enqueue("hi")];
    await (await shop.server()).drive(queued);
    await eventually(() => expect(shop.logs.join()).toContain("run of another agent"));
    await hr.worker({ lockSeconds: 1 });
    for (const run of [queued, orphan]) {
      await hr.reaches(run, "completed");
      expect((await hr.agent.result(run.runId)).output).toBe("hr");
    }
  });

  test("a webhook that one worker could not deliver is delivered by the next", async () => {
    const heard = [];
    const receiver = createServer((request, response) => {
      heard.push(request.headers["webhook-id"]);
      response.writeHead(isUp ? 204 : 503).end();
    }).listen(0, "127.0.0.1");
    let isUp = false;
    onTestFinished(() => void receiver.close());
    await once(receiver, "listening");
    const webhook = { url: `http://127.0.0.1:${receiver.address().port}` };
    const cluster = clusterOn(url(), { model: scriptedModel(() => "hello") });
    const run = await cluster.agent.enqueue("hi");
    await cluster.server();
    const first = await cluster.worker({ webhook });
    await eventually(() => expect(heard).not.toEqual([]));
    await first.close();
    const { notices } = cluster.agent.store;
    expect(await notices.list(cluster.agent.name, 9)).toMatchObject([{ runId: run.runId }]);
    isUp = true;
    await cluster.worker({ webhook });
    await eventually(async () => expect(await notices.list(cluster.agent.name, 9)).toEqual([]));
    expect([heard.length > 1, new Set(heard).size]).toEqual([true, 1]);
  });

  test("a waiting run holds no worker, and a decision made while its job finishes is not overlooked", async () => {
    const write = gatedWrite("always");
    write.open();
    const cluster = clusterOn(url(), write.options);
    const server = await cluster.server();
    const own = cluster.newAgent();
    const run = await cluster.agent.enqueue("pay");
    // The worker has let go of the thread, and its job is still active, when the decision comes.
    const { claim } = own.store;
    let decided: Promise<void> | undefined;
    own.store.claim = async (...given) => {
      const held = await claim(...given);
      const decide = async () => {
        await held.release();
        const [{ id }] = (await cluster.agent.result(run.runId)).pending;
        await cluster.agent.settle(run.runId, { decisions: { [id]: { type: "approve" } } });
        await server.drive(run);
      };
      return decided ? held : { ...held, release: () => (decided ??= decide()) };
    };
    await server.drive(run);
    await cluster.worker({ concurrency: 1, lockSeconds: 3600 }, own);
    await cluster.reaches(run, "completed");
    const waiting = await cluster.agent.enqueue("pay");
    await server.drive(waiting);
    await cluster.reaches(waiting, "waiting");
    await idle(server);
    expect([write.state.started, cluster.logs]).toEqual([1, []]);
  });

  test("a duplicate job leaves a live run's write alone, and resumes no run that is at rest", async () => {
    const write = gatedWrite();
    const cluster = clusterOn(url(), write.options);
    const [server] = await Promise.all([cluster.server(), cluster.worker(), cluster.worker()]);
    const live = await cluster.agent.enqueue("pay");
    await server.drive(live);
    await eventually(() => expect(write.state.started).toBe(1));
    await Promise.all([server.drive(live), server.drive(live)]);
    expect(await server.stats()).toEqual({ running: 1, queued: 0 });
    write.open();
    await cluster.reaches(live, "completed");
    const resting = [];
    for (const status of ["waiting", "stopped", "failed"]) {
      const run = await cluster.agent.with({ name: "unswept" }).enqueue("pay");
      await record(cluster.agent.store, run.threadId, run.runId, { type: "run.finished", status });
      await server.drive(run);
      resting.push(run);
    }
    await idle(server);
    for (const run of resting) expect(await cluster.types(run)).not.toContain("run.resumed");
    expect(write.state.started).toBe(1);
  });

  test("a run that stops between the worker's look and its claim is not resumed", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel(() => "hello") });
    const run = await cluster.agent.enqueue("hi");
    const server = await cluster.server();
    const own = cluster.newAgent();
    const { claim } = own.store;
    own.store.claim = async (...given) => {
      await record(cluster.agent.store, run.threadId, run.runId, { type: "run.finished", status: "stopped" });
      return claim(...given);
    };
    await cluster.worker({}, own);
    await idle(server);
    expect((await cluster.types(run)).slice(2)).toEqual(["run.finished"]);
  });

  test("a job that stalls takes nothing from a driver that is awake", async () => {
    const write = gatedWrite();
    const cluster = clusterOn(url(), write.options);
    const server = await cluster.server();
    const run = await cluster.agent.enqueue("pay");
    const driving = cluster.agent.resume(run.runId);
    await eventually(() => expect(write.state.started).toBe(1));
    await server.drive(run);
    await setJob(run, "stalled_count = 1");
    const own = cluster.newAgent();
    const { claim } = own.store;
    let tries = 0;
    own.store.claim = (...given) => claim(...given).finally(() => tries++);
    await cluster.worker({ lockSeconds: 1 }, own);
    await eventually(() => expect(tries).toBeGreaterThan(2));
    write.open();
    expect((await driving).status).toBe("completed");
    await idle(server);
    expect(write.state.started).toBe(1);
  });

  test("a driver that is paused just after its run's end does not keep the thread", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel([]) });
    const run = await cluster.agent.enqueue("hi");
    const server = await cluster.server();
    await record(cluster.agent.store, run.threadId, run.runId, { type: "run.finished", status: "completed" });
    await holdSilently(cluster, run);
    await setJob(run, "stalled_count = 1");
    await cluster.worker({ lockSeconds: 1 });
    await idle(server);
    await expect(cluster.agent.enqueue("next", { threadId: run.threadId })).resolves.toBeDefined();
  });

  test("a worker outlives a tool's unawaited rejection; killed, its run goes on long before its lock lapses, and its write is not made again", async () => {
    const write = gatedWrite();
    const cluster = clusterOn(url(), write.options);
    const run = await cluster.agent.enqueue("pay");
    const doomed =
      inAnotherProcess(`import { Agent, tool } from "../index.ts"; import { scriptedModel } from "../testing/index.ts";
      import { startWorker } from "../entries/cluster.ts";
      const toolOf = (name, effect, run) => tool({ name, description: name, input: { type: "object" }, effect, approval: "never", run });
      const look = toolOf("look", "read", () => { Promise.reject(new Error("private")); return "seen"; });
      const pay = toolOf("pay", "write", () => { console.log("paying"); return new Promise(() => {}); });
      const model = scriptedModel([{ tool: "look" }, { tool: "pay" }]);
      const log = { info() {}, warn() {}, error: (fields) => console.log(JSON.stringify(fields)) };
      const agent = new Agent({ name: "${cluster.agent.name}", model, tools: [look, pay], store: postgresStore("${url()}") });
      await startWorker(agent, { log, lockSeconds: 3600 });`);
    const logged = await doomed.nextLine();
    expect(JSON.parse(logged)).toMatchObject({ runId: run.runId, callId: "1.1", tool: "look" });
    expect(logged).not.toContain("private");
    expect(await doomed.nextLine()).toBe("paying");
    const { name } = await RunQueue.open(cluster.agent).then((queue) => queue.close().then(() => queue));
    const looker = new DeadWorkers(requireConnections(cluster.agent.store).pool, name);
    doomed.process.kill("SIGSTOP");
    for (let look = 0; look < 10; look++) expect(await looker.freeJobs()).toEqual([]);
    await cluster.worker({ lockSeconds: 3600 });
    doomed.process.kill("SIGKILL");
    await cluster.reaches(run, "waiting");
    expect((await cluster.agent.result(run.runId)).pending).toMatchObject([{ type: "unknown_outcome" }]);
    expect(write.state.started).toBe(0);
  });

  test("a process that is paused while it holds a due run's thread does not keep it asleep", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel(() => "hello") });
    const run = await cluster.agent.enqueue("hi");
    const asleep = { type: "run.finished", status: "waiting", wakeAt: Date.now() - 5000 };
    await record(cluster.agent.store, run.threadId, run.runId, asleep);
    await holdSilently(cluster, run);
    await cluster.worker({ lockSeconds: 1 });
    await cluster.reaches(run, "completed");
  });

  test("many stalls fail a run only when its journal shows no progress, and it can be resumed", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel(() => "hello") });
    const [unlucky, deadly] = [await cluster.agent.enqueue("hi"), await cluster.agent.enqueue("hi")];
    await record(cluster.agent.store, deadly.threadId, deadly.runId, ...Array(5).fill({ type: "run.resumed" }));
    const server = await cluster.server();
    for (const run of [unlucky, deadly]) await setJob(run, "stalled_count = 50");
    await cluster.worker({ lockSeconds: 1 });
    await Promise.all([cluster.reaches(unlucky, "completed"), cluster.reaches(deadly, "failed")]);
    expect((await cluster.agent.result(deadly.runId)).reason.code).toBe("crash_loop");
    await idle(server);
    await cluster.agent.settle(deadly.runId);
    await server.drive(deadly);
    await cluster.reaches(deadly, "completed");
  });

  test("the cap holds across workers, and outlives the worker that set it", async () => {
    const write = gatedWrite();
    const cluster = clusterOn(url(), write.options);
    await (await cluster.worker({ clusterConcurrency: 3 })).close();
    const runs = await Promise.all(Array.from({ length: 8 }, () => cluster.agent.enqueue("pay")));
    const server = await cluster.server();
    await Promise.all([1, 2, 3].map(() => cluster.worker({ concurrency: 2 })));
    await eventually(() => expect(write.state.started).toBe(3));
    expect(await server.stats()).toEqual({ running: 3, queued: 5 });
    await cluster.worker({ clusterConcurrency: Number.POSITIVE_INFINITY });
    await eventually(() => expect(write.state.started).toBe(8));
    write.open();
    for (const run of runs) await cluster.reaches(run, "completed");
  });

  test("jobs that finish together share a commit, and one whose lock has lapsed fails alone", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel([]) });
    const queue = await RunQueue.open(cluster.agent);
    onTestFinished(() => queue.close());
    await Promise.all([..."abcdef"].map((id) => queue.add({ runId: id, threadId: id })));
    const { bullmq, connection } = queue.backend;
    const worker = new bullmq.Worker(queue.name, null, { connection }, bullmq.createPostgresBackend);
    onTestFinished(() => worker.close());
    const jobs = [await worker.getNextJob("0a"), await worker.getNextJob("0b")];
    const next = await Promise.all(jobs.map((job) => job.moveToCompleted(null, job.token)));
    const active = `SELECT xmin::text, id, lock_token FROM bullmq.job WHERE queue = '${queue.name}' AND state = 'active' ORDER BY seq`;
    const [c, d] = await runSql(url(), active);
    expect([c.xmin, c.id, c.lock_token, d.id, d.lock_token]).toEqual([d.xmin, next[0][1], "0a", next[1][1], "0b"]);
    const taken = await Promise.all([c, d].map(({ id }) => bullmq.Job.fromId(worker, id)));
    const outcomes = await Promise.allSettled([
      taken[0].moveToCompleted(null, "lapsed"),
      taken[1].moveToCompleted(null, "0b"),
    ]);
    expect(outcomes).toMatchObject([{ reason: { code: -6 } }, { status: "fulfilled" }]);
  });

  test("a closing worker finishes its write, and another carries the run on", async () => {
    const write = gatedWrite();
    const cluster = clusterOn(url(), write.options);
    const run = await cluster.agent.enqueue("pay");
    const first = await cluster.worker({ lockSeconds: 3600 });
    await eventually(() => expect(write.state.started).toBe(1));
    const closed = first.close();
    write.open();
    await closed;
    expect(await (await cluster.server()).stats()).toEqual({ running: 0, queued: 1 });
    await cluster.worker();
    await cluster.reaches(run, "completed");
    expect(write.state.started).toBe(1);
  });

  test("a sub-agent's run is never queued, and a fork is driven with its own instructions", async () => {
    const write = gatedWrite();
    const model = scriptedModel(({ messages }) =>
      messages.at(-1).role === "tool" ? "relayed" : { tool: "clerk", input: { task: "pay" } },
    );
    const options = { model, name: "clerk", tools: [new Agent({ ...write.options, name: "clerk" }).asTool()] };
    const cluster = clusterOn(url(), options);
    const run = await cluster.agent.enqueue("delegate");
    const first = await cluster.worker();
    await eventually(() => expect(write.state.started).toBe(1));
    const closed = first.close();
    write.open();
    await closed;
    expect(await cluster.agent.store.getRun(`${run.runId}-1.1`)).toMatchObject({ status: "running", agent: "clerk" });
    const server = await cluster.server();
    expect(await server.stats()).toEqual({ running: 0, queued: 1 });
    await cluster.worker();
    await cluster.reaches(run, "completed");
    const forked = await fork(cluster.agent, run.runId, { step: 2, instructions: "Be brief." });
    await server.drive(forked);
    await cluster.reaches(forked, "completed");
    expect(JSON.stringify(model.requests.at(-1))).toContain("Be brief.");
    expect(write.state.started).toBe(1);
  });

  test("a server admits no more than the queue may hold, and a cancelled run gives up its place", async () => {
    const cluster = clusterOn(url(), { model: scriptedModel([]) });
    const server = await cluster.server({ maxRuns: 1, maxQueued: 1 });
    const [first, second, third] = await Promise.all([server.admit(), server.admit(), server.admit()]);
    expect(third).toBeUndefined();
    const run = await cluster.agent.enqueue("hi");
    await server.drive(run);
    first.release();
    expect(await server.admit()).toBeUndefined();
    second.release();
    expect(await server.admit()).toBeDefined();
    await server.withdraw(run.runId);
    expect((await server.stats()).queued).toBe(1);
    await cluster.agent.cancel(run.runId);
    await server.withdraw(run.runId);
    expect((await server.stats()).queued).toBe(0);
  });
});
