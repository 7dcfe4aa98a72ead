import { request } from "node:http";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { describe, expect, onTestFinished, test } from "vitest";
import { foldAll } from "../core/index.ts";
import { sqliteMemory } from "../entries/sqlite.ts";
import { askUser, memoryStore } from "../index.ts";
import { call, scripted, spy } from "../runtime/agent.test-kit.ts";
import { sourceGuard } from "./hosts.ts";
import { createHandler } from "./index.ts";
import { checkAddress } from "./serve.ts";
import { auth, Client, listening, Stream, served } from "./server.test-kit.ts";
import { visibleEvent } from "./visible.ts";

const approve = { decisions: { "1.1": { type: "approve" } } };

function memory() {
  const made = sqliteMemory(":memory:");
  onTestFinished(() => made.close());
  return made;
}

function statusWithHost(url: string, host: string): Promise<number> {
  return new Promise((resolve) =>
    request(`${url}/live`, { headers: { host } }, (reply) => resolve(reply.resume().statusCode)).end(),
  );
}

describe("without auth", () => {
  test("only a loopback address may be listened on", () => {
    for (const host of ["0.0.0.0", "::", "", "0", "192.0.2.1", "localhost.example", "127.0.0.1.example"]) {
      expect(() => checkAddress({ host }), host).toThrow(/needs auth/);
      expect(() => checkAddress({ host, auth })).not.toThrow();
    }
    for (const host of [undefined, "localhost", "127.0.0.2", "::1"]) expect(() => checkAddress({ host })).not.toThrow();
  });

  test("a mounted handler refuses other machines, whatever Host they send", () => {
    const local = new Request("http://localhost/me");
    expect(() => sourceGuard({})(local, "192.0.2.1")).toThrow(/own machine/);
    expect(() => sourceGuard({})(local, "::ffff:127.0.0.1")).not.toThrow();
  });

  test("a request through a proxy or through handler.fetch is refused, unless auth is false", async () => {
    for (const [auth, status] of [
      [undefined, 403],
      [false, 200],
    ]) {
      const { api, agent } = await served([], {}, { auth });
      const handler = await createHandler(agent, { auth, log: false });
      onTestFinished(handler.close);
      const proxied = ["x-forwarded-for", "x-forwarded-proto", "forwarded", "x-real-ip", "via"].map((name) =>
        api.request("GET", "/runs", undefined, { [name]: "127.0.0.1" }),
      );
      for (const reply of await Promise.all([...proxied, handler.fetch(new Request("http://localhost/runs"))])) {
        expect([reply.status, (await reply.text()).includes("`auth`")]).toEqual([status, status === 403]);
      }
    }
  });

  test("an app's own scheme can be an origin, and lets in no other", async () => {
    const { api } = await served([], {}, { origins: ["app://Notes.example/"] });
    const from = (origin) => api.request("GET", "/me", undefined, { origin });
    expect((await from("app://notes.example")).headers.get("access-control-allow-origin")).toBe("app://notes.example");
    for (const origin of ["null", "app://other.example"]) expect((await from(origin)).status).toBe(403);
    for (const origin of ["null", "file://", "*", "https://*.test", "localhost:3000"])
      await expect(served([], {}, { origins: [origin] })).rejects.toThrow(/An origin looks like/);
  });

  test("other names and other sites' pages are refused unless listed", async () => {
    const { api, url, model } = await served(["Hi"], {}, { hosts: ["agent.test"], origins: ["https://app.test/"] });
    expect(
      await Promise.all(
        ["other.test", "agent.test:80", "localhost", "[::1]:1"].map((host) => statusWithHost(url, host)),
      ),
    ).toEqual([403, 200, 200, 200]);
    for (const origin of ["https://other.test", "null", "http://127.0.0.1:1"]) {
      expect((await api.post("/chat", { input: "a" }, { origin })).status).toBe(403);
    }
    expect((await api.post("/chat", { input: "a" }, { "content-type": "text/plain" })).status).toBe(415);
    expect(model.requests).toEqual([]);
    expect((await api.json("GET", "/me", undefined, { origin: url })).body).toEqual({
      auth: false,
      userId: "default",
      role: "operator",
    });
    const asked = await api.request("OPTIONS", "/chat", undefined, { origin: "https://app.test" });
    expect([asked.status, asked.headers.get("access-control-allow-origin")]).toEqual([204, "https://app.test"]);
  });
});

describe("with keys", () => {
  test("auth that could let the wrong people in is refused at the start", async () => {
    const jwt = { jwksUrl: "http://127.0.0.1:1/", issuer: "i", audience: "a" };
    const wrong = [
      {},
      { keys: [{ key: "short", userId: "a", role: "user" }] },
      { keys: [{ ...auth.keys[0], role: "admin" }] },
      { keys: [auth.keys[0], auth.keys[0]] },
      { jwt: { ...jwt, audience: "" } },
    ];
    for (const each of wrong)
      await expect(served([], {}, { auth: each })).rejects.toMatchObject({
        name: "UsageError",
      });
  });

  test("every route but the public ones turns a stranger away", async () => {
    const { api, url } = await served([], {}, { auth });
    const open = [];
    for (const [path, operations] of Object.entries((await api.get("/openapi.json")).body.paths)) {
      for (const method of Object.keys(operations)) {
        const { status } = await new Client(url, "wrong-key-0123456789").json(method, path.replace(/\{\w+\}/g, "1"));
        if (status !== 401) open.push(path);
      }
    }
    expect(open.sort()).toEqual(["/health", "/live", "/openapi.json"]);
  });

  test("another user's runs, threads and memories look as if they did not exist", async () => {
    const { ann, bob, ops } = await served(
      () => call("send"),
      { tools: [spy("send", "write", { approver: "user" })], memory: memory() },
      { auth },
    );
    const key = { "idempotency-key": "same" };
    const { runId, threadId } = (await ann.post("/chat", { input: "mine" }, key)).body;
    const note = (await ann.post("/memories", { text: "Ann likes tea" })).body;
    const tries = [
      ...["", "/events"].map((rest) => bob.get(`/runs/${runId}${rest}`)),
      ...[`/threads/${threadId}`, `/threads/${threadId}/events`, "/memories?userId=ann"].map((path) => bob.get(path)),
      ...["cancel", "resume"].map((deed) => bob.post(`/runs/${runId}/${deed}`)),
      ...[`/threads/${threadId}`, "/users/ann", `/memories/${note.id}`].map((path) => bob.json("DELETE", path)),
      bob.post(`/runs/${runId}/decisions`, approve),
      bob.post("/chat", { input: "a", threadId }),
      bob.post("/ag-ui", { threadId, runId: "r", messages: [{ role: "user", content: "a" }] }),
    ];
    expect((await Promise.all(tries)).map(({ status }) => status)).toEqual(tries.map(() => 404));
    for (const query of ["", "userId=ann", `threadId=${threadId}`, "search=mine"])
      expect((await bob.get(`/runs?${query}`)).body.runs).toEqual([]);
    expect((await bob.get("/memories?search=tea")).body.memories).toEqual([]);
    expect((await bob.post("/chat", { input: "mine" }, key)).body.runId).not.toBe(runId);
    expect((await ops.get(`/runs/${runId}`)).body).toMatchObject({ userId: "ann", status: "waiting" });
    expect((await ops.get("/memories?userId=ann&search=tea")).body.memories).toMatchObject([{ id: note.id }]);
  });

  test("no caller can have the id of another's customer", async () => {
    const auth = (request) => ({ userId: request.headers.get("x-user"), role: "user" });
    const { api } = await served([], {}, { auth });
    const replies = ["ann~user~a", "ann~user", "ann~users"].map((id) =>
      api.json("GET", "/me", undefined, { "x-user": id }),
    );
    expect((await Promise.all(replies)).map(({ status }) => status)).toEqual([403, 403, 200]);
  });

  test("a thread that has no user is no user's", async () => {
    const { agent, ann } = await served(["Private"], {}, { auth });
    const { threadId } = await agent.run("a");
    expect((await ann.post("/chat", { input: "b", threadId })).status).toBe(404);
  });

  test("a user answers questions and approves only what is marked for users, in any run of a thread", async () => {
    const [book, refund] = [spy("book", "write", { approver: "user" }), spy("refund", "write")];
    const script = ["Hello", call("book"), { tool: "ask_user", input: { question: "Sure?" } }, call("refund"), "Done"];
    const { ann, ops } = await served(script, { tools: [book, refund, askUser()] }, { auth });
    await ann.post("/chat", { input: "hi", threadId: "t" });
    const { runId, pending } = (await ann.post("/chat", { input: "a", threadId: "t" })).body;
    expect(pending[0].approver).toBe("user");
    const path = `/runs/${runId}/decisions`;
    await ann.post(path, approve);
    await ann.post(path, { decisions: { "2.1": { type: "answer", text: "Yes" } } });
    const last = { decisions: { "3.1": { type: "approve" } } };
    expect((await ann.post(path, last)).status).toBe(403);
    expect([book.inputs.length, refund.inputs.length]).toEqual([1, 0]);
    expect((await ops.post(path, last)).body.output).toBe("Done");
    expect((await ann.get(`/runs/${runId}/events`)).body.events.flatMap(({ by }) => by ?? [])).toEqual([
      "ann",
      "ann",
      "ops",
    ]);
  });

  test("a user cannot fork, read requests or diagnoses, trust memories, raise limits, set context or act as another", async () => {
    const { ann } = await served(["Done"], { limits: { tokens: 1000 }, memory: memory() }, { auth });
    const { runId } = (await ann.post("/chat", { input: "a", limits: { tokens: 900 } })).body;
    const tries = [
      ann.post(`/runs/${runId}/fork`, { step: 1 }),
      ann.get(`/runs/${runId}/steps/1/request`),
      ann.get(`/runs/${runId}/diagnosis`),
      ...["/findings", "/evals", `/runs/${runId}/case`].map((path) => ann.get(path)),
      ann.post(`/runs/${runId}/opinion`, { model: "scripted/model" }),
      ann.post("/evals/report", { results: { name: "a.jsonl" } }),
      ann.post("/memories/m/trust"),
      ann.get("/memories/users"),
      ann.post(`/runs/${runId}/resume`, { limits: { steps: 21 } }),
      ...[{ limits: { tokens: 1001 } }, { context: {} }, { userId: "bob" }].map((more) =>
        ann.post("/chat", { input: "a", ...more }),
      ),
    ];
    expect((await Promise.all(tries)).map(({ status }) => status)).toEqual(tries.map(() => 403));
  });

  test("nothing that a user can read holds raw-request material, and their events still fold", async () => {
    const helper = scripted([{ text: "Helped", delayMs: 5 }], {
      name: "helper",
      instructions: "HIDDEN child",
    }).agent.asTool({ description: "HIDDEN tool" });
    const script = ({ messages }) =>
      messages.some(({ role }) => role === "tool")
        ? "Done"
        : { calls: [{ tool: "helper", input: { task: "HIDDEN errand" } }], delayMs: 5 };
    const options = {
      instructions: "HIDDEN rules",
      tools: [helper],
      examples: [{ task: "HIDDEN task", calls: [], answer: "HIDDEN answer" }],
      hooks: { beforeModel: () => ({ note: "HIDDEN note" }) },
    };
    const { ann, ops } = await served(script, options, { auth, context: () => "HIDDEN context" });
    const events = await new Stream(await ann.request("POST", "/chat", { input: "a" })).until();
    expect(events.map(({ type }) => type)).toContain("subagent.relayed");
    await ops.post(`/runs/${events[0].runId}/fork`, { step: 2, instructions: "HIDDEN fork" });
    expect((await ann.get("/runs")).body.runs).toHaveLength(2);
    const { runs } = (await ops.get("/runs")).body;
    expect(runs).toHaveLength(3);
    const paths = [
      "/agent",
      ...runs.flatMap(({ runId, threadId }) => [
        `/runs/${runId}`,
        `/runs/${runId}/events`,
        `/runs/${runId}/diagnosis`,
        `/threads/${threadId}/events`,
      ]),
    ];
    const read = async (client) =>
      JSON.stringify(await Promise.all(paths.map(async (path) => (await client.get(path)).body)));
    expect(JSON.stringify(events) + (await read(ann))).not.toContain("HIDDEN");
    expect(new Set((await read(ops)).match(/HIDDEN \w+/g)).size).toBe(9);
    expect((await ann.get("/runs?search=HIDDEN")).body.runs).toEqual([]);
    expect(foldAll(events.filter(({ seq }) => seq)).run.ending.output).toBe("Done");
  });

  test("an event or a member that the allow-list does not know is hidden, and keeps its place", () => {
    const stamp = { threadId: "t", runId: "r", seq: 7, at: 1 };
    const seen = [
      { ...stamp, type: "tool.invented", text: "HIDDEN" },
      { ...stamp, type: "tool.finished", callId: "1.1", later: "HIDDEN", observation: { ok: true, later: "HIDDEN" } },
      { threadId: "t", runId: "r", type: "tool.progressed", text: "HIDDEN" },
    ].map((event) => visibleEvent("ann", event));
    expect(seen).toEqual([
      { ...stamp, type: "event.hidden" },
      { ...stamp, type: "tool.finished", callId: "1.1", observation: { ok: true } },
      undefined,
    ]);
  });

  test("a user is shown their approval, and not an operator's, when the event does not say whose it is", async () => {
    const store = memoryStore();
    const bare = (events) =>
      events.map(({ approver, masked, ...event }) => (approver ? { ...event, input: undefined } : event));
    const claim = async (...given) => {
      const held = await store.claim(...given);
      return { ...held, append: (events) => held.append(bare(events)) };
    };
    const tools = [spy("book", "write", { approver: "user" }), spy("refund", "write")];
    const script = [{ calls: [call("book", "G7"), call("refund", "HIDDEN")] }];
    const { ann } = await served(script, { tools, store: { ...store, claim } }, { auth });
    const { pending } = (await ann.post("/chat", { input: "a" })).body;
    expect(pending.map(({ input }) => input)).toEqual([{ text: "G7" }, {}]);
  });

  test("one call deletes all of a user's data, a running run included, and nobody else's", async () => {
    const { ann, bob, ops, agent } = await served(
      ["Hi", { text: "slow", delayMs: 60_000 }],
      { memory: memory() },
      { auth },
    );
    await bob.post("/chat", { input: "Bob's" });
    await ann.post("/memories", { text: "Ann likes tea" });
    const runId = await ann.begin("Ann's");
    const stream = await ann.watch(runId);
    await stream.until("model.requested");
    expect((await ann.json("DELETE", "/users/ann")).status).toBe(204);
    await stream.until();
    expect((await ops.get("/runs")).body.runs.map(({ userId }) => userId)).toEqual(["bob"]);
    expect(await agent.store.readThread(runId)).toEqual([]);
    expect((await ops.get("/memories/users")).body.users).not.toContain("ann");
  });

  test("memories can be added, paged, trusted and forgotten", async () => {
    const { ann, ops, agent } = await served([], { memory: memory() }, { auth });
    await agent.options.memory.add("ann", [{ id: "web", text: "From a page", tainted: true, at: 1 }]);
    for (const _ of [1, 2]) await ann.post("/memories", { text: "Tea" }, { "idempotency-key": "k" });
    const { memories, next } = (await ann.get("/memories?limit=1")).body;
    expect([...memories, ...(await ann.get(`/memories?before=${next}`)).body.memories].map(({ text }) => text)).toEqual(
      ["Tea", "From a page"],
    );
    expect((await ann.get("/memories?tainted=true")).body.memories).toHaveLength(1);
    await ops.post("/memories/web/trust?userId=ann");
    expect((await ann.get("/memories?tainted=true")).body.memories).toEqual([]);
    expect([
      (await ann.json("DELETE", "/memories/web")).status,
      (await ann.json("DELETE", "/memories/web")).status,
    ]).toEqual([204, 404]);
  });
});

describe("with JWTs", () => {
  const rules = { issuer: "https://id.test", audience: "glassloop", rolesClaim: "realm.roles" };
  const claims = { iss: rules.issuer, aud: rules.audience, sub: "ann", exp: Math.floor(Date.now() / 1000) + 600 };
  const sign = (key, more = {}) => new SignJWT({ ...claims, ...more }).setProtectedHeader({ alg: "ES256" }).sign(key);

  test("only a token with the right signature, issuer, audience, subject and time gets in", async () => {
    const [ours, theirs] = await Promise.all([generateKeyPair("ES256"), generateKeyPair("ES256")]);
    const jwks = JSON.stringify({ keys: [await exportJWK(ours.publicKey)] });
    const jwksUrl = await listening((_, response) => response.end(jwks));
    const { url } = await served([], {}, { auth: { jwt: { jwksUrl, ...rules } } });
    const me = async (token) => new Client(url, await token).get("/me");
    expect((await me(sign(ours.privateKey))).body).toEqual({ auth: true, userId: "ann", role: "user" });
    expect((await me(sign(ours.privateKey, { realm: { roles: ["operator"] } }))).body.role).toBe("operator");
    const changes = [{ iss: "x" }, { aud: "x" }, { exp: 1 }, { exp: undefined }, { sub: undefined }, { sub: "" }];
    const wrong = [
      ...changes.map((more) => sign(ours.privateKey, more)),
      sign(theirs.privateKey),
      new UnsecuredJWT(claims).encode(),
      new SignJWT(claims).setProtectedHeader({ alg: "HS256" }).sign(Buffer.from(jwks)),
      "not.a.token",
    ];
    expect((await Promise.all(wrong.map(me))).map(({ status }) => status)).toEqual(wrong.map(() => 401));
  });

  test("an identity provider that is down gives 503, not a sign-out", async () => {
    const jwksUrl = await listening((_, response) => response.writeHead(500).end());
    const { url } = await served([], {}, { auth: { jwt: { jwksUrl, ...rules } } });
    expect((await new Client(url, await sign((await generateKeyPair("ES256")).privateKey)).get("/me")).status).toBe(
      503,
    );
  });
});

test("a preview that fails shows the user who must approve nothing of its error", async () => {
  const cause = Object.assign(new Error("connect ECONNREFUSED"), { code: "ECONNREFUSED" });
  const preview = () => Promise.reject(new TypeError("fetch failed: fares.internal", { cause }));
  const { ann } = await served(
    [call("book")],
    { tools: [spy("book", "write", { approver: "user", preview })] },
    { auth },
  );
  expect((await ann.post("/chat", { input: "Book" })).body.pending).toMatchObject([
    { preview: "No preview: it failed." },
  ]);
});
