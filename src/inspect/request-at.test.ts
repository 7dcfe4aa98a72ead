import { describe, expect, onTestFinished, test } from "vitest";
import { fork, requestAt } from "../entries/inspect.ts";
import { sqliteMemory } from "../entries/sqlite.ts";
import { Agent, ModelError, openaiCompatible } from "../index.ts";
import { call, eventsOf, scripted, spy } from "../runtime/agent.test-kit.ts";
import { scriptedEndpoint } from "../testing/index.ts";

async function served(script, options = {}) {
  const endpoint = await scriptedEndpoint(script);
  onTestFinished(endpoint.close);
  const model = openaiCompatible({ baseURL: endpoint.baseURL, model: "scripted" });
  return { agent: new Agent({ model, tools: [spy("look", "read")], ...options }), received: endpoint.requests };
}

async function bodiesOf(agent, { runId, steps }) {
  const sent = await Promise.all(
    steps.map(({ number }) => requestAt(agent.store, runId, number, { models: agent.models })),
  );
  return sent.map(({ body }) => body);
}

describe("the body is the one that the endpoint received", () => {
  test.each(["native", "react"])("in %s, with examples, memory, notes and a later run", async (protocol) => {
    const memory = sqliteMemory(":memory:");
    onTestFinished(() => memory.close());
    await memory.add("li", [{ text: "住在北京", kind: "preference" }]);
    const look = protocol === "native" ? call("look", "北京") : 'Action: look\nAction Input: {"text":"北京"}';
    const answer = protocol === "native" ? "晴" : "Final Answer: 晴";
    const { agent, received } = await served([look, answer, look, answer], {
      ...{ protocol, memory, limits: { steps: 2 } },
      examples: [{ task: "Look at Oslo", calls: [{ ...call("look", "Oslo"), result: "snow" }], answer: "Snow." }],
      hooks: { beforeModel: ({ step }) => ({ note: `This is step ${step}.` }) },
    });
    const first = await agent.run("天气？", { userId: "li" });
    const second = await agent
      .with({ instructions: "Be brief." })
      .run("明天呢？", { threadId: first.threadId, userId: "li" });
    expect(JSON.stringify(received[0])).toMatch(/Oslo.*住在北京.*This is step 1/);
    expect(received).toHaveLength(4);
    expect([...(await bodiesOf(agent, first)), ...(await bodiesOf(agent, second))]).toEqual(received);
  });

  test.each([
    ["mask", { tokens: 12_000 }],
    ["summary", { tokens: 2500 }],
    ["slide", { tokens: 2500, strategy: "slide" }],
  ])("through a compaction by %s", async (strategy, window) => {
    const steps = [];
    const script = (request) => {
      if (!request.tools || request.tool_choice === "none") return "Looked at many pages.";
      return steps.push(request) < 30 ? call("look", `${steps.length}`) : "done";
    };
    const tools = [spy("look", "read", { run: ({ text }) => `page ${text} `.repeat(200) })];
    const { agent } = await served(script, { tools, window, limits: { steps: 40 } });
    const result = await agent.run("read on");
    expect(await eventsOf(agent, result.runId, "context.compacted")).toContainEqual(
      expect.objectContaining({ strategy }),
    );
    expect(await bodiesOf(agent, result)).toEqual(steps);
  });

  test("for a fork: the original's for copied steps, and its own after", async () => {
    const { agent, received } = await served([call("look", "a"), call("look", "b"), "one", "two"]);
    const { runId } = await agent.run("go");
    const forked = await fork(agent, runId, { step: 3, observation: { callId: "1.1", data: "edited" } });
    const result = await agent.resume(forked.runId);
    expect(await bodiesOf(agent, result)).toEqual([received[0], received[1], received[3]]);
  });
});

test("a step or run that is not there is refused by name", async () => {
  const { agent } = scripted(["hi"]);
  const { runId } = await agent.run("go");
  await expect(requestAt(agent.store, runId, 2)).rejects.toThrow("sent no request at step 2. Its last was at step 1.");
  await expect(requestAt(agent.store, "nope", 1)).rejects.toMatchObject({ code: "not_found" });
});

describe("the body is the one that was sent, whatever the settings are today", () => {
  test.each([
    ["deepseek/deepseek-flash", {}],
    ["anthropic/claude-sonnet-4-5", {}],
    ["openai/gpt-5", { api: "responses" }],
  ])("for %s, with no key, even if it was refused", async (model, more) => {
    const bodies = [];
    const fetch = async (_, { body }) => {
      bodies.push(JSON.parse(Buffer.from(body).toString()));
      return Response.json({ error: { message: "No." } }, { status: 400 });
    };
    const settings = {
      ...more,
      fetch,
      apiKey: "sk-first-123456",
      temperature: 0.3,
      maxOutputTokens: 3000,
      thinking: false,
    };
    const extraBody = { seed: 7, gateway_token: "opensesame" };
    const options = { model, instructions: "Be kind.", tools: [spy("look", "read")] };
    const agent = new Agent({ ...options, modelSettings: { ...settings, extraBody } });
    const { runId } = await agent.run("go");
    const { models } = agent.with({ modelSettings: { ...settings, temperature: 1, thinking: true } });
    const sent = { body: { ...bodies.at(-1), gateway_token: "[REDACTED]" }, exact: true };
    for (const given of [{}, { models }]) {
      const { body, exact } = await requestAt(agent.store, runId, 1, given);
      expect({ body, exact }).toEqual(sent);
    }
    const journal = JSON.stringify(await agent.store.readRun(runId));
    expect([/opensesame|sk-first/.test(journal), journal.split("Be kind.").length]).toEqual([false, 2]);
  });

  test("before and after a refusal taught the model something", async () => {
    const refusal = new ModelError("bad_request", "content must be a valid string, not null");
    const { agent, received } = await served([call("look", "a"), call("look", "b"), refusal, "done"]);
    const { runId } = await agent.run("go");
    const sent = await Promise.all([2, 3].map((step) => requestAt(agent.store, runId, step)));
    expect(received[1].messages[2]).not.toEqual(received[3].messages[2]);
    expect(sent.map(({ body, exact }) => [body, exact])).toEqual([
      [received[1], true],
      [received[3], true],
    ]);
    expect((await eventsOf(agent, runId, "model.replied")).map(({ sent }) => !!sent.form)).toEqual([true, false, true]);
  });
});
