import { describe, expect, test } from "vitest";
import { ask, calls, fails, refuses, run, says, serve } from "./provider.test-kit.ts";

const ACTION = 'Action: find_train\nAction Input: {"to":"西安"}';
const NOT_FOUND = fails(404, { detail: "Not Found" });
const props = (supports_tools) => JSON.stringify({ chat_template_caps: { supports_tools } });
const paths = ({ requests }) => requests.map(({ path }) => path.split("/").at(-1));

/** A server that counts the messages truly, and `toolTokens` for the tools. */
function counting(atProps, { toolTokens = 0, headers, count } = {}) {
  return (body, path) => {
    if (path === "/props") return atProps;
    const measured = Math.ceil(Buffer.byteLength(body.messages.map(({ content }) => content).join("")) / 4) + 10;
    // Odd, so that the length of today's date cannot make it round.
    const prompt_tokens = count ?? (measured + (body.tools ? toolTokens : 0)) | 1;
    const text = body.stop ? (body.messages.length > 2 ? "Final Answer: 八点" : ACTION) : "我猜九点";
    return { headers, pieces: [says(text, { prompt_tokens })] };
  };
}

describe.each([
  ["llama-server, whatever it counts", counting(props(false), { headers: { server: "llama.cpp" }, count: 40 })],
  ["llama-server behind a gateway", counting(props(false))],
  ["a server that only counts", counting(NOT_FOUND)],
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
  ["says so", counting(props(true)), ["completions", "props", "completions"]],
  [
    "counts few tokens for them",
    counting(NOT_FOUND, { toolTokens: 20 }),
    ["completions", "props", "completions", "completions"],
  ],
  ["counts them in full", counting(NOT_FOUND, { toolTokens: 150 }), ["completions", "completions"]],
])("a server that shows the tools and %s is believed, and not asked twice", async (_, script, expected) => {
  const provider = await serve(script);
  for (const _ of [1, 2]) expect((await run(provider.model)).output).toBe("我猜九点");
  expect(paths(provider)).toEqual(expected);
});

test.each([undefined, 0, 1, 10, 12, 20, 50, 100])(
  "a mock that answers any path and reports %s prompt tokens gets no request but the run's own",
  async (prompt_tokens) => {
    for (const instructions of ["", undefined, "Be brief. ".repeat(30)]) {
      const provider = await serve(["一", "二", "三"].map((text) => says(text, { prompt_tokens })));
      expect((await run(provider.model, { instructions })).output).toBe("一");
      expect((await ask(provider.model, { instructions: instructions ?? "Hi." })).text).toBe("二");
      expect(paths(provider)).toEqual(["completions", "completions"]);
    }
  },
);

test("a mock whose constant happens to fit the prompt is found out by one look, and never switched", async () => {
  const provider = await serve([says("一", { prompt_tokens: 37 })]);
  for (const _ of [1, 2]) expect((await run(provider.model)).steps).toMatchObject([{ protocol: "native" }]);
  expect(paths(provider)).toEqual(["completions", "props", "completions"]);
});

test("a model that has made a call is never doubted", async () => {
  const provider = await serve([calls("西安"), says("八点", { prompt_tokens: 57 })]);
  await run(provider.model);
  expect(paths(provider)).toEqual(["completions", "completions"]);
});
