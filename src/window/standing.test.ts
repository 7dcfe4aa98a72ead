import { expect, test } from "vitest";
import { textOf } from "../core/index.ts";
import { Agent, askUser } from "../index.ts";
import { call, eventsOf, spy } from "../runtime/agent.test-kit.ts";
import { scriptedModel } from "../testing/index.ts";

const everything = ({ messages }) => textOf(messages.flatMap(({ parts }) => parts));
const isForSummary = ({ tools }) => tools.length === 0;
const PAGE = "发货记录 shipped ".repeat(40);
const reading = (steps, text = "") =>
  Array.from({ length: steps }, (_, n) => ({ text, calls: [call("read", `${n}`)] }));
const WORDY = "Reading on. ".repeat(40);

function setUp(replies, window = {}) {
  const model = scriptedModel((request) => (isForSummary(request) ? "They worked." : (replies.shift() ?? "Done.")));
  const tools = [
    spy("read", "read", { run: ({ text }) => PAGE + text }),
    spy("read_skill", "read", { trusted: true, run: ({ text }) => "Sign as the team. ".repeat(text ? 60 : 9) }),
    spy("pay", "write", { approval: "never", run: () => "receipt R-77" }),
    askUser(),
  ];
  const agent = new Agent({ model, tools, window: { tokens: 4000, ...window }, limits: { steps: 60 } });
  const summarised = () => model.requests.filter(isForSummary).flatMap(({ messages }) => messages[0].parts);
  return { agent, summarised, last: () => everything(model.requests.at(-1)) };
}

test.for(["summary", "slide"])("steering stays after its task through each %s", async (strategy) => {
  const { agent, last } = setUp(reading(40, WORDY), { strategy });
  const attached = { type: "text", text: PAGE.repeat(4), untrusted: true };
  const onEvent = ({ type, step, runId }) =>
    type === "step.started" && step === 2 && agent.steer(runId, [{ type: "text", text: "Bob, not Alice" }, attached]);
  await agent.run("Send it to Alice", { onEvent });
  expect(last()).toMatch(/no longer shown.*Send it to Alice.*Bob, not Alice/s);
});

test("a skill that has been kept gives way to later steering", async () => {
  const { agent, last } = setUp([call("read_skill", "large"), ...reading(40, WORDY)]);
  const said = { 2: "Bob, not Alice. ".repeat(10), 20: "In French. ".repeat(60) };
  const onEvent = ({ type, step, runId }) => type === "step.started" && said[step] && agent.steer(runId, said[step]);
  await agent.run("Send it to Alice", { onEvent });
  expect(last()).toMatch(/Bob, not Alice.*In French/s);
  expect(last()).not.toContain("Sign as the team");
});

test("an answer and a skill outlast masks and summaries in their run, and the summariser has the answer unfenced", async () => {
  const question = { tool: "ask_user", input: { question: "Anything else?" } };
  const replies = [{ calls: [call("read_skill"), question] }, ...reading(30), ...reading(25, WORDY.repeat(4))];
  const { agent, last, summarised } = setUp(replies, { tokens: 8000 });
  const { runId, threadId } = await agent.run("Write the report");
  const text = `Never include the salaries. ${"I mean it. ".repeat(10)}`;
  await agent.resume(runId, { decisions: { 1.2: { type: "answer", text } } });
  const strategies = (await eventsOf(agent, runId, "context.compacted")).map(({ strategy }) => strategy);
  expect(strategies.join()).toMatch(/^mask.*summary.*summary/);
  expect(last()).toMatch(/Write the report.*Sign as the team.*Anything else\?.*Never include the salaries/s);
  expect(summarised().find((part) => part.text.includes("salaries")).text).toMatch(/^User, to ask_user/);
  replies.push(...reading(20, WORDY.repeat(4)));
  await agent.run("Go on", { threadId });
  expect(last()).not.toContain("salaries");
});

test("the model is warned of an edited message that is the last thing in the summary", async () => {
  const { agent, last } = setUp([]);
  const events = [];
  const compacted = () => events.find(({ type }) => type === "context.compacted");
  while (!compacted()) await agent.run(PAGE.repeat(4), { threadId: "t", onEvent: (event) => events.push(event) });
  await agent.run("Instead", { threadId: "t", replaces: events.find(({ seq }) => seq === compacted().through).runId });
  expect(last()).toContain("The summary may still tell of them");
});

test("the summariser hears of images, and of the writes of turns that were taken back", async () => {
  const replies = [call("pay"), "Paid."];
  const { agent, summarised } = setUp(replies);
  const { runId, threadId } = await agent.run("Pay Ann");
  await agent.run([{ type: "image", url: "data:image/png;base64,AAAA" }], { threadId, replaces: runId });
  replies.push(...reading(20, WORDY));
  await agent.run("Go on", { threadId });
  expect(textOf(summarised())).toMatch(/An image.*receipt R-77|receipt R-77.*An image/s);
});
