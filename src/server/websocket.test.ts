import { on, once } from "node:events";
import { request } from "node:http";
import { json } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { WebSocket } from "ws";
import { call, gate, spy } from "../runtime/agent.test-kit.ts";
import { auth, KEYS, served } from "./server.test-kit.ts";

async function connect(url: string, protocols: string[] = [], options = {}) {
  const socket = new WebSocket(`${url}/chat`, protocols, options);
  const incoming = on(socket, "message");
  await once(socket, "open");
  onTestFinished(() => socket.terminate());
  /** Sends a message, and gives the frames up to the next one of these types. */
  const ask = async (message, ...last: string[]) => {
    socket.send(typeof message === "string" ? message : JSON.stringify(message));
    const frames = [];
    while (!["done", "error", ...last].includes(frames.at(-1)?.type))
      frames.push(JSON.parse((await incoming.next()).value[0]));
    return frames;
  };
  return { socket, ask };
}

test("a socket carries a chat and its approval as the journal's own events", async () => {
  const tools = [spy("send", "write", { approver: "user" })];
  const { url, agent } = await served([call("send"), "Sent"], { tools }, { auth, basePath: "/agent" });
  const { socket, ask } = await connect(url, ["glassloop", `bearer.${KEYS.ann}`]);
  expect(socket.protocol).toBe("glassloop");
  const first = await ask({ id: 1, input: "a" });
  const { runId } = first[0];
  expect([first[0], first.at(-1)]).toEqual([
    { type: "accepted", id: 1, runId, threadId: expect.any(String) },
    { type: "done", id: 1 },
  ]);
  const frames = [...first, ...(await ask({ type: "decisions", runId, decisions: { "1.1": { type: "approve" } } }))];
  expect(frames.flatMap(({ seq }) => seq ?? [])).toEqual((await agent.store.readRun(runId)).map(({ seq }) => seq));
  expect(frames.at(-2).output).toBe("Sent");
  const bob = await connect(url, [], { headers: { authorization: `Bearer ${KEYS.bob}` } });
  expect(await bob.ask({ type: "watch", runId })).toMatchObject([{ type: "error", status: 404 }]);
});

test("a run outlives its socket, and another socket takes it up after a seq", async () => {
  const { opened, open } = gate<string>();
  const { url } = await served(() => opened);
  const first = await connect(url);
  const { runId, seq } = (await first.ask({ input: "a" }, "model.requested")).at(-1);
  first.socket.terminate();
  open("Done");
  const frames = await (await connect(url)).ask({ type: "watch", runId, after: seq });
  expect(frames.filter((frame) => frame.seq)).toMatchObject([{ seq: seq + 1 }, { output: "Done" }]);
});

test("a request that offers another upgrade is answered as a plain one", async () => {
  const { url } = await served(["Plain"]);
  const headers = {
    connection: "Upgrade",
    upgrade: "h2c",
    accept: "application/json",
    "content-type": "application/json",
  };
  const [response] = await once(request(`${url}/chat`, { method: "POST", headers }).end('{"input":"a"}'), "response");
  expect((await json(response)).output).toBe("Plain");
});

test("strangers and other sites' pages cannot open one", async () => {
  await expect(connect((await served([], {}, { auth })).url)).rejects.toThrow(/401/);
  await expect(connect((await served([])).url, [], { origin: "https://other.test" })).rejects.toThrow(/403/);
});

test("a wrong message gets an error and leaves the socket usable, and one too large closes it", async () => {
  const { url } = await served(["Fine"], {}, { maxBodyBytes: 1000 });
  const { socket, ask } = await connect(url);
  for (const wrong of [
    "{",
    "[]",
    `{"id":${"[".repeat(400)}${"]".repeat(400)}}`,
    { type: "dance" },
    { type: "cancel" },
    { input: 5 },
  ]) {
    expect(await ask(wrong)).toMatchObject([{ type: "error", status: 400 }]);
  }
  expect((await ask({ input: "a" })).at(-2).output).toBe("Fine");
  socket.send("x".repeat(2000));
  expect((await once(socket, "close"))[0]).toBe(1009);
});
