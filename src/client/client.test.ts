import { build } from "esbuild";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { memoryStore, type RunEvent, tool } from "../index.ts";
import { call, gate, spy } from "../runtime/agent.test-kit.ts";
import { auth, KEYS, served, shownText } from "../server/server.test-kit.ts";
import { Client, type ClientOptions } from "./index.ts";
import { SeamlessText } from "./seamless-text.ts";

const WORDS = Array.from({ length: 40 }, (_, at) => `词${at}`).join(" ");

async function all<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const found: Item[] = [];
  for await (const item of items) found.push(item);
  return found;
}

/** Loses the reply to the first POST, and breaks the first few streams in mid-frame. */
function unreliable(breaks: number, bytes: number) {
  const seen = { posts: 0, broken: 0 };
  const flaky: ClientOptions["fetch"] = async (url, init) => {
    const response = await fetch(url, init);
    if (init.method === "POST" && seen.posts++ === 0) throw new TypeError("fetch failed");
    if (!url.pathname.endsWith("/events") || seen.broken >= breaks || !response.body) return response;
    const reader = response.body.getReader();
    let left = bytes;
    const pull = async (out: ReadableStreamDefaultController): Promise<void> => {
      if (left <= 0) {
        seen.broken++;
        return reader.cancel().then(() => out.error(new TypeError("terminated")));
      }
      const { done, value } = await reader.read();
      if (done) return out.close();
      out.enqueue(value.subarray(0, left));
      left -= value.length;
    };
    return new Response(new ReadableStream({ pull }, { highWaterMark: 0 }), response);
  };
  return { seen, fetch: flaky };
}

describe("the client", () => {
  it("starts one run and gives each event and each word once, over a line that keeps breaking", async () => {
    const script = [call("find"), { text: WORDS, delayMs: 8 }];
    const { url, agent } = await served(script, { tools: [spy("find", "read")] }, { auth });
    const { seen, fetch } = unreliable(5, 900);
    const run = await new Client({ url, token: async () => KEYS.ann, fetch }).chat("Hi");
    const events = await all(run);
    const stored = await agent.store.readRun(run.runId);
    expect(events.flatMap((event) => ("seq" in event ? event.seq : []))).toEqual(stored.map(({ seq }) => seq));
    expect(events.map((event) => (event.type === "text.streamed" ? event.text : "")).join("")).toBe(WORDS);
    expect(events.filter(({ type }) => type === "stream.reset")).toEqual([]);
    expect(seen.broken).toBeGreaterThan(1);
    expect([seen.posts, (await agent.store.listRuns({})).length]).toEqual([2, 1]);
    expect(await run.result()).toMatchObject({ status: "completed", output: WORDS });
  });

  it("follows a run to the server that takes it over", async () => {
    const [store, held] = [memoryStore(), gate()];
    const slow = spy("slow", "read", { run: () => held.opened.then(() => "done") });
    const first = await served([call("slow")], { store, name: "a", tools: [slow] }, { drainSeconds: 5 });
    let port = new URL(first.url).port;
    const client = new Client({ url: first.url, fetch: (url, init) => fetch(Object.assign(url, { port }), init) });
    const events: RunEvent[] = [];
    for await (const event of await client.chat("Hi")) {
      events.push(event);
      if (event.type !== "tool.started") continue;
      const closed = first.close();
      held.open();
      await closed;
      port = new URL((await served(["Done."], { store, name: "a", tools: [slow] })).url).port;
    }
    expect(events.flatMap((event) => ("seq" in event ? event.seq : []))).toEqual(
      (await store.readRun(events[0]?.runId ?? "")).map(({ seq }) => seq),
    );
    expect(shownText(events)).toBe("Done.");
  });

  it("steers, decides and gives input, and each stream starts where its request did", async () => {
    const pay = spy("pay", "write", { approval: "always" });
    const sign = tool({ name: "sign", description: "Sign", input: z.object({}), effect: "read" });
    const { url, model } = await served([call("pay"), { tool: "sign", input: {} }, "Paid."], { tools: [pay, sign] });
    const client = new Client({ url });
    const { runId, pending } = await (await client.chat("Pay")).result();
    await client.steer(runId, "By card");
    const [asked] = pending;
    const events = await all(await client.decide(runId, asked as never, { type: "approve" }));
    expect(events.map(({ type }) => type)).toEqual(expect.arrayContaining(["decision.made", "input.requested"]));
    expect(events.map(({ type }) => type)).not.toContain("approval.requested");
    await client.giveInput(runId, "sign", { by: "Wang" });
    expect((await (await client.watch(runId)).result()).output).toBe("Paid.");
    expect(JSON.stringify(model.requests.at(-1)?.messages)).toMatch(/By card.*Wang/);
  });

  it("streams partial output to a user, across a broken connection", async () => {
    const output = z.object({ note: z.string() });
    const { url } = await served([{ text: JSON.stringify({ note: WORDS }), delayMs: 8 }], { output }, { auth });
    const client = new Client<z.infer<typeof output>>({ url, token: KEYS.ann, fetch: unreliable(1, 2500).fetch });
    const notes = (await all((await client.chat("Hi")).partialOutput)).map(({ note = "" }) => note);
    expect(notes.at(-1)).toBe(WORDS);
    expect(notes.length).toBeGreaterThan(1);
    expect(notes.every((note, at) => note.startsWith(notes[at - 1] ?? ""))).toBe(true);
  });

  it("follows a thread into a run that someone else starts", async () => {
    const { url, api } = await served(["One.", "Two."]);
    const { threadId } = (await api.post("/chat", { input: "1" })).body;
    const [events, leaving] = [[] as RunEvent[], new AbortController()];
    const feed = new Client({ url }).thread(threadId, {
      onEvent: (event) => events.push(event),
      signal: leaving.signal,
    });
    const following = feed.follow();
    await api.post("/chat", { input: "2", threadId });
    await feed.refresh();
    leaving.abort();
    await following;
    expect(shownText(events)).toBe("One.Two.");
  });

  it("throws a refusal at once, and gives up on a server that stays away", async () => {
    const { url, close } = await served([], {}, { auth });
    await expect(new Client({ url }).chat("Hi")).rejects.toMatchObject({ code: "unauthorized", status: 401 });
    await close();
    await expect(new Client({ url, retrySeconds: 0.1 }).runs()).rejects.toMatchObject({ code: "offline" });
    await expect(new Client({ url }).runs({}, { signal: AbortSignal.timeout(20) })).rejects.toThrow(/timeout/);
  });

  it("voids text only when the model has started again", () => {
    const text = new SeamlessText();
    const said = (words: string) => ({ type: "text.streamed", step: 1, text: words });
    const reset = { type: "stream.reset", step: 1 };
    const given = [said("ab"), reset, said("a"), said("bc"), reset, said("ax"), { type: "model.replied", text: "axy" }];
    const passed = given.flatMap((event) => text.pass(event as RunEvent));
    expect(passed.map((event) => (event.type === "text.streamed" ? event.text : event.type))).toEqual(
      "ab c stream.reset ax y model.replied".split(" "),
    );
  });

  it("bundles for a browser, in under 16 KB", async () => {
    const entryPoints = [new URL("index.ts", import.meta.url).pathname];
    const built = await build({
      entryPoints,
      bundle: true,
      minify: true,
      format: "esm",
      platform: "browser",
      write: false,
    });
    expect(built.outputFiles[0]?.contents.length).toBeLessThan(16_000);
  });
});
