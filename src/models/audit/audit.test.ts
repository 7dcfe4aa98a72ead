import { countTokens } from "gpt-tokenizer";
import { describe, expect, test } from "vitest";
import { Agent, tool } from "../../index.ts";
import { ask, callDelta, calls, delta, events, refuses, run, says, serve } from "../provider.test-kit.ts";
import { fewestTokens } from "./fewest-tokens.ts";

const TEXTS = {
  prose: (n) => `Shipment ${n} left the northern depot before noon, and the driver signed for every crate on board. `,
  chinese: (n) => `第${n}批货物已于中午之前离开北方仓库，司机为车上的每一个箱子都签了字。`,
  code: (n) =>
    `export function ship${n}(crate: Crate): boolean {\n  return depot.load(crate.id, { signed: true });\n}\n`,
  table: (n) => `${n},2026-03-${10 + (n % 19)},north,${(n * 7919) % 10_000}.50\n`,
};
const KINDS = Object.keys(TEXTS);

function textOfSize(kind, tokens, from = 0) {
  const lines = Math.ceil(tokens / countTokens(TEXTS[kind](from + 50)));
  return Array.from({ length: lines }, (_, line) => TEXTS[kind](from + line)).join("");
}

const user = (text) => ({ role: "user", parts: [{ type: "text", text }], seq: 1 });
const sizeOf = (message) => 4 + countTokens((message.content ?? "") + JSON.stringify(message.tool_calls ?? ""));
const sum = (sizes) => sizes.reduce((total, size) => total + size, 0);
const tokensIn = ({ messages, tools }) => sum(messages.map(sizeOf)) + (tools ? countTokens(JSON.stringify(tools)) : 0);
const keeping = (window) => (body) => says("好", { prompt_tokens: Math.min(window, tokensIn(body)) });
const asking = (model, ...texts) => ask(model, { messages: texts.map(user), tools: [] });

test.each(KINDS)("the fewest tokens of %s are no more than a real tokenizer's, and not far under", (kind) => {
  const text = textOfSize(kind, 1_000);
  expect(fewestTokens(text) / countTokens(text)).toBeLessThanOrEqual(1);
  expect(fewestTokens(text) / countTokens(text)).toBeGreaterThan(kind === "table" ? 0.4 : 0.6);
});

describe("a server that keeps part of the prompt", () => {
  test.each(KINDS.flatMap((kind) => [4_400, 5_800, 20_000].map((sent) => [kind, sent])))(
    "gives no answer to %s of %i tokens, and its window is learnt",
    async (kind, sent) => {
      const { model } = await serve(keeping(4_096));
      await expect(asking(model, textOfSize(kind, sent))).rejects.toMatchObject({
        code: "context_overflow",
        contextWindow: 4_096,
        usage: { inputTokens: 4_096 },
        message: expect.stringContaining("OLLAMA_CONTEXT_LENGTH"),
      });
      expect(model.contextWindow).toBe(4_096);
    },
  );

  test.each([
    ["m", 3_333, 3_333],
    ["m", 5_000, 5_000],
    ["m", 1_024, 1_024],
    ["m", 5_118, 5_118],
    ["m", 5_300, 5_300],
    ["ollama/m", 2_050, 4_096],
    ["ollama/m", 2_048, 2_048],
  ])("is found out on %s when it keeps %i tokens", async (spec, kept, contextWindow) => {
    const { model } = await serve(keeping(kept), spec);
    await expect(asking(model, textOfSize("prose", 5_800))).rejects.toMatchObject({ contextWindow });
  });

  test("is assumed of an Ollama that counts nothing, until its window is stated", async () => {
    const text = textOfSize("prose", 4_400);
    const [unknown, stated] = [
      await serve([says("好")], "ollama/m"),
      await serve([says("好")], "ollama/m", { contextWindow: 8_192 }),
    ];
    expect((await asking(unknown.model, "So?")).text).toBe("好");
    await expect(asking(unknown.model, text)).rejects.toMatchObject({ code: "context_overflow", contextWindow: 4_096 });
    expect((await asking(stated.model, text)).text).toBe("好");
  });

  /** As Ollama does: the oldest messages go, but never the instructions or the last one. */
  function dropping(body) {
    const messages = [...body.messages];
    while (messages.length > 2 && tokensIn({ ...body, messages }) > 4_096) messages.splice(1, 1);
    return { prompt_tokens: Math.min(4_096, tokensIn({ ...body, messages })), isWhole: tokensIn(body) <= 4_096 };
  }

  test("is found out when so little is left that it looks like a short prompt", async () => {
    const { model } = await serve((body) => says("好", dropping(body)), "ollama/m");
    await expect(asking(model, textOfSize("prose", 5_800), "So?")).rejects.toMatchObject({ contextWindow: 4_096 });
  });

  test.each(KINDS)("is never heeded in a run that reads %s, which compacts and goes on", async (kind) => {
    const heeded = [];
    const { model } = await serve((body) => {
      const { isWhole, ...usage } = dropping(body);
      if (!body.tools) return says("Pages were read.", usage);
      if (heeded.length >= 8) return says(isWhole ? "whole" : "cut", usage);
      const input = JSON.stringify({ page: heeded.length, isWhole });
      return events(callDelta(0, `c${heeded.length}`, "read", input), delta({}, "tool_calls"), { choices: [], usage });
    }, "ollama/m");
    const read = ({ page, isWhole }) => heeded.push(isWhole) && textOfSize(kind, 900, page * 100);
    const options = { description: "A page", input: { type: "object" }, effect: "write", approval: "never", run: read };
    const tools = [tool({ name: "read", ...options })];
    const result = await new Agent({ model, instructions: "Help.", tools }).run("Read every page.");
    expect(result).toMatchObject({ status: "completed", output: "whole" });
    expect(heeded).not.toContain(false);
    expect(model.contextWindow).toBe(4_096);
  });

  test("fails a run whose task is too long, and says what to set", async () => {
    const { model } = await serve(keeping(4_096));
    const { status, reason, output } = await new Agent({ model }).run(textOfSize("prose", 5_800));
    expect({ status, output }).toEqual({ status: "failed", output: undefined });
    expect(reason).toMatchObject({ code: "context_overflow", message: expect.stringContaining("OLLAMA_CONTEXT") });
  });
});

describe("a server that reads the whole prompt is believed", () => {
  async function converse(script, kind = "prose") {
    const provider = await serve(script);
    const messages = [];
    for (let turn = 0; turn < 6; turn++) {
      messages.push(user(textOfSize(kind, 1_500, turn * 100)));
      expect((await ask(provider.model, { messages: [...messages], tools: [] })).text).toBe("好");
    }
    expect(provider.model.contextWindow).toBeUndefined();
    return provider.bodies.length - messages.length;
  }

  test.each(KINDS)("with no further request, on %s", async (kind) => {
    expect(await converse(keeping(Infinity), kind)).toBe(0);
  });

  test("after one recount, when its tokenizer needs half as many tokens", async () => {
    expect(await converse((body) => says("好", { prompt_tokens: Math.ceil(tokensIn(body) / 2) }))).toBe(1);
  });

  test.each([true, false])(
    "when it counts only what was not in its cache (and says how much was: %s)",
    async (tells) => {
      let cache = [];
      await converse(({ messages }) => {
        const shared = messages.findIndex((message, at) => message.content !== cache[at]?.content);
        cache = messages;
        const [cached_tokens, prompt_tokens] = [messages.slice(0, shared), messages.slice(shared)].map((part) =>
          sum(part.map(sizeOf)),
        );
        return says("好", { prompt_tokens, prompt_tokens_details: tells ? { cached_tokens } : undefined });
      });
    },
  );

  test("when a prompt happens to be exactly the size of a usual window", async () => {
    const text = textOfSize("prose", 3_900);
    let offset: number;
    const { model } = await serve((body) => {
      offset ??= 4_096 - tokensIn(body);
      return says("好", { prompt_tokens: tokensIn(body) + offset });
    });
    expect((await asking(model, text)).usage.inputTokens).toBe(4_096);
  });

  test.each([7, 500, 1_000, 1_024, 1_200, 5_000])(
    "when it counts %i tokens whatever it is sent",
    async (prompt_tokens) => {
      const { model, bodies } = await serve([says("好", { prompt_tokens })]);
      const texts = [textOfSize("prose", 300), textOfSize("prose", 9_000), "So?"];
      for (const end of [1, 2, 3]) await asking(model, ...texts.slice(0, end));
      expect(bodies).toHaveLength(3);
    },
  );
});

const ACTION = 'Action: find_train\nAction Input: {"to":"西安"}';

/** A server that counts the messages truly, `preamble` for its template and `toolTokens` for the tools. */
function counting({ toolTokens = 0, preamble = 0, headers } = {}) {
  return (body) => {
    const prompt_tokens = preamble + sum(body.messages.map(sizeOf)) + (body.tools ? toolTokens : 0);
    const text = body.stop ? (body.messages.length > 2 ? "Final Answer: 八点" : ACTION) : "我猜九点";
    return { headers, pieces: [says(text, { prompt_tokens })] };
  };
}

describe.each([
  ["llama-server, behind a long template", counting({ headers: { server: "llama.cpp" }, preamble: 250 })],
  ["a server that only counts", counting()],
  [
    "a server that refuses them",
    (body) => (body.tools ? refuses(400, "phi3 does not support tools") : counting()(body)),
  ],
])("tools that never reach the model, on %s,", (_, script) => {
  test("move auto to ReAct, and the guess is discarded", async () => {
    const result = await run((await serve(script)).model);
    expect(result).toMatchObject({ output: "八点", shown: "八点", ran: [{ to: "西安" }] });
    expect(result.steps.map(({ protocol }) => protocol)).toEqual(["react", "react"]);
  });

  test("fail a native run, with the cause", async () => {
    const { reason } = await run((await serve(script)).model, { protocol: "native" });
    expect(reason).toMatchObject({ code: "tools_unsupported", message: expect.stringContaining("tools") });
  });
});

test.each([
  ["counts few tokens for them", counting({ toolTokens: 20 }), 3],
  ["counts them in full", counting({ toolTokens: 150 }), 2],
  ["counts the same whatever it is sent", () => says("我猜九点", { prompt_tokens: 50 }), 3],
])("a server that shows the tools and %s is believed, and not asked twice", async (_, script, requests) => {
  const { model, bodies } = await serve(script);
  for (const _ of [1, 2]) expect((await run(model)).output).toBe("我猜九点");
  expect(bodies).toHaveLength(requests);
});

test("every request that a server gets is in the journal, and every token that it counts is in the usage", async () => {
  let counted = 0;
  const { model, bodies } = await serve(
    (body) => {
      if (body.temperature !== undefined) return refuses(400, "Unsupported parameter: temperature");
      counted += sum(body.messages.map(sizeOf));
      return counting()(body);
    },
    "m",
    { temperature: 1 },
  );
  const { output, seen, usage } = await run(model);
  const requested = seen.filter(({ type }) => type.endsWith(".requested"));
  expect(requested.flatMap(({ purpose }) => purpose ?? [])).toEqual(["request_amended", "prompt_recounted"]);
  expect([output, requested.length, usage.inputTokens]).toEqual(["八点", bodies.length, counted]);
});

test("a model that has made a call is never doubted", async () => {
  const { model, bodies } = await serve([calls("西安"), says("八点", { prompt_tokens: 57 })]);
  await run(model);
  expect(bodies).toHaveLength(2);
});

test("the recount of a count that is only round leaves the prompt's start as it was", async () => {
  const text = textOfSize("prose", 4_900);
  const sent = [];
  const { model } = await serve((body) => {
    sent.push(body.messages);
    return says("好", { prompt_tokens: 4_995 + 5 * sent.length });
  });
  await asking(model, text, "and then?");
  expect(sent).toHaveLength(2);
  expect(JSON.stringify(sent[1])).toContain("one two three four five");
  expect(JSON.stringify(sent[1]).split("and then?")[0]).toBe(JSON.stringify(sent[0]).split("and then?")[0]);
});
