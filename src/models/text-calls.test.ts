import { describe, expect, test } from "vitest";
import { BARE, MARKED } from "../protocols/leaked/samples.test-kit.ts";
import { callDelta, calls, delta, events, refuses, run, STOP, says, serve } from "./provider.test-kit.ts";

const XIAN = '{"to":"西安"}';
const HERMES = `<tool_call>{"name":"find_train","arguments":${XIAN}}</tool_call>`;
const RAN = { output: "八点", ran: [{ to: "西安" }] };
/** Three characters to an event, so that every marker is split. */
const trickles = (text) => events(...text.match(/.{1,3}/gsu).map((content) => delta({ content })), STOP);
const structured = (name, input) => events(callDelta(0, "a", name, input), STOP);

async function runWith(reply, options = {}) {
  const { model, bodies } = await serve([reply, says("八点")]);
  return { ...(await run(model, options)), replayed: JSON.stringify(bodies.at(-1).messages.slice(2)) };
}

describe("a call left in the text", () => {
  test.each(Object.entries({ ...MARKED, ...BARE }))(
    "in the format of %s runs, unseen and on record",
    async (_, sample) => {
      const text = sample
        .replaceAll("get_weather", "find_train")
        .replace("city", "to")
        .replace("北京", "西安")
        .replace("days", "seats");
      const result = await runWith(trickles(text));
      expect(result).toMatchObject({ shown: "八点", ran: [{ to: "西安", seats: 3 }] });
      expect(result.repairs).toContain("call_recovered");
    },
  );

  test.each([
    ["inside reasoning", `<think>${HERMES}</think>`],
    ["to an unknown tool", HERMES.replace("find_train", "find_bus")],
    ["cut off", HERMES.slice(0, -18)],
    ["unreadable", "<|tool_call>call:find_train{to 西安}<tool_call|>"],
    ["whose result the model made up", "<tool_response>G9 at nine</tool_response>"],
  ])("%s neither runs nor counts as the answer", async (_, text) => {
    const result = await runWith(trickles(text));
    expect(result).toMatchObject({ output: "八点", ran: [] });
    expect(result.replayed).not.toContain("G9");
  });

  test.each([
    `Write:\n\`\`\`\n${HERMES}\n\`\`\``,
    `Like {"name":"find_train","arguments":${XIAN}} here.`,
    "Use <think> tags.",
  ])("is not seen in %j", async (text) =>
    expect(await runWith(trickles(text))).toMatchObject({ output: text, shown: text, ran: [] }),
  );

  test("does not run when calls were forbidden", async () => {
    expect(await runWith(says(HERMES), { limits: { steps: 1 } })).toMatchObject({ status: "stopped", ran: [] });
  });

  test("is asked for again only so often", async () => {
    const { model, bodies } = await serve([says("<tool_response>G9</tool_response>")]);
    expect((await run(model)).reason.code).toBe("unreadable_reply");
    expect(bodies).toHaveLength(4);
  });
});

describe("the name that a tool was sent under is mapped back", () => {
  const toolName = "rail.查车";
  const rejected = (failed_generation) => refuses(400, "Failed", { code: "tool_use_failed", failed_generation });
  test.each([
    ["a call", (name) => structured(name, XIAN)],
    ["a polluted name", (name) => structured(`${name}<|channel|>commentary`, XIAN)],
    ["JSON in the text", (name) => trickles(HERMES.replace("find_train", name))],
    ["tags in the text", (name) => trickles(`<function=${name}><parameter=to>西安</parameter></function>`)],
    ["a rejected call", (name) => rejected(`${name}${XIAN}</function>`)],
  ])("in %s", async (_, reply) => {
    const { model } = await serve((body) =>
      body.messages.length > 2 ? says("八点") : reply(body.tools[0].function.name),
    );
    const result = await run(model, { toolName });
    expect(result).toMatchObject(RAN);
    expect(result.steps[0].calls[0].tool).toBe(toolName);
  });

  test("by restating the reply, where markup cannot hold the real name", async () => {
    const { model } = await serve(({ tools, messages }) => {
      if (!tools) return says(`{"tool":"find train","input":${XIAN}}`);
      return says(messages.length > 2 ? "八点" : `<function=${tools[0].function.name}>${XIAN}</function>`);
    });
    expect(await run(model, { toolName: "find train" })).toMatchObject(RAN);
  });
});

test.each([
  "<think>先看表</think>八点",
  "先看表\n</think>\n\n八点",
  "[THINK]先看表[/THINK]八点",
  "<|channel|>analysis<|message|>先看表<|end|><|start|>assistant<|channel|>final<|message|>八点<|return|>",
])("reasoning in %j is kept apart from the answer", async (text) => {
  expect(await runWith(trickles(text))).toMatchObject({
    output: "八点",
    shown: "八点",
    steps: [{ reasoning: "先看表" }],
  });
});

describe("arguments", () => {
  test.each([
    ["find_train", "{to:'西安',}", { to: "西安" }],
    ["find_train", '{{to:"西安"}}', { to: "西安" }],
    ["find_train", JSON.stringify(XIAN), { to: "西安" }],
    ["find_train", '{"to":"007","seats":"2"}', { to: "007", seats: 2 }],
    ["functions.find_train<|channel|>commentary", XIAN, { to: "西安" }],
    ["find_train<arg_key>to</arg_key><arg_value>西安</arg_value>", "", { to: "西安" }],
  ])("of %s, %s, have one meaning, and go back clean", async (name, input, expected) => {
    const { ran, repairs, replayed } = await runWith(structured(name, input));
    expect(ran).toEqual([expected]);
    expect(repairs).not.toEqual([]);
    expect(JSON.parse(replayed)[0].tool_calls[0].function).toEqual({
      name: "find_train",
      arguments: JSON.stringify(expected),
    });
  });

  test.each(['{"to":"去"西安"吧"}', '["西安"]'])(
    "%s are not guessed at, and go back only inside the error",
    async (input) => {
      const { ran, replayed } = await runWith(structured("find_train", input));
      expect(ran).toEqual([]);
      const told = { content: expect.stringContaining("西安") };
      expect(JSON.parse(replayed)).toMatchObject([{ tool_calls: [{ function: { arguments: "{}" } }] }, told]);
    },
  );

  test("that Groq rejects without the text are asked for again, with its reason", async () => {
    const { model, bodies } = await serve(
      [refuses(400, "seats must be an integer", { code: "tool_use_failed" }), calls("西安"), says("八点")],
      "groq/m",
    );
    expect(await run(model)).toMatchObject(RAN);
    expect(bodies[1].messages.at(-1).content).toContain("seats must be an integer");
  });
});

describe("in text ReAct", () => {
  const ACTION = `Action: find_train\nAction Input: ${XIAN}`;
  const react = (text) => runWith(trickles(text), { protocol: "react" });

  test.each([
    `Thought: 查\n${ACTION}\nObservation: G9\nFinal Answer: G9`,
    `${ACTION}\nFinal Answer: G9`,
    `${ACTION}\nObserv`,
    "Action: find_train\nAction Input: {'to': '西安'}",
    `**Action:** \`find_train\`\n**Action Input:**\n\`\`\`json\n${XIAN}\n\`\`\``,
    `Action：find_train\nAction Input：${XIAN}`,
    "调用工具：find_train，参数：{“to”：“西安”}。",
    `我查查。\n${ACTION}`,
    `{"tool_call":{"action":"find_train","action_input":${XIAN}}}`,
  ])("%j is one call, and nothing made up is shown or kept", async (text) => {
    const result = await react(text);
    expect(result).toMatchObject(RAN);
    expect(result.replayed).toContain("G1 08:15");
    expect(result.replayed + result.shown).not.toContain("G9");
  });

  test.each([
    ["Action: Finish[十点]", "十点"],
    ['Action: finish(answer="十点")', "十点"],
    ["Action: 无\nFinal Answer: 十点", "十点"],
    ["Thought: 不用查\nAction: N/A", "八点"],
    ["十点，**别迟到**", "十点，**别迟到**"],
    [`Final Answer: 这样写\n${ACTION}`, `这样写\n${ACTION}`],
  ])("%j runs nothing, and the answer is %j", async (text, output) => {
    expect(await react(text)).toMatchObject({ output, ran: [] });
  });

  test("an unknown tool is answered with the real names", async () => {
    expect((await react("Action: find_bus\nAction Input: {}")).replayed).toContain("find_train");
  });
});
