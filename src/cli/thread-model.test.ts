import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { openaiCompatible } from "../index.ts";
import { resolveModel } from "../models/resolve.ts";
import { project, scripted } from "./cli.test-kit.ts";
import { modelChoiceOf } from "./model-choice.ts";
import * as output from "./terminal/output.ts";
import { modelsOfThread } from "./thread-model.ts";

vi.spyOn(output, "notice").mockReturnValue();

const PRIVATE = "http://127.0.0.1:9/v1";
const OTHER = "http://127.0.0.1:7/v1";
const infoOf = ({ id, address, ownAddress }) => ({ id, address, ownAddress });
const at = (name, baseURL) => infoOf(resolveModel(name, { baseURL }));

beforeEach(() => {
  vi.stubEnv("GLASSLOOP_MODEL", "deepseek/deepseek-flash");
  for (const key of ["DEEPSEEK_API_KEY", "OPENAI_API_KEY"]) vi.stubEnv(key, "sk-test");
  for (const address of ["OPENAI_BASE_URL", "DEEPSEEK_BASE_URL"]) vi.stubEnv(address, "");
});
afterEach(() => void vi.unstubAllEnvs());

/** Where a thread that was using `used` is sent next. */
function next(used, flags = {}, own = {}) {
  const chosen = modelChoiceOf(flags, own);
  return (modelsOfThread(used, chosen, flags) ?? [chosen.model].flat()).map((each) =>
    typeof each === "string" && each.startsWith("local")
      ? each
      : infoOf(typeof each === "string" ? resolveModel(each, chosen.modelSettings) : each),
  );
}

test.each([
  ["GLASSLOOP_MODEL", {}, {}],
  ["the agent file's model", {}, { model: "openai/gpt-6-luna" }],
  ["the agent file's address", {}, { model: "openai/private", modelSettings: { baseURL: OTHER } }],
  ["a fallback that was added", {}, { model: [openaiCompatible({ model: "m", baseURL: OTHER }), "deepseek/a"] }],
  ["its own model's name", { model: ["openai/private"] }, {}],
  ["its own address", { baseUrl: PRIVATE }, {}],
])("%s does not move a thread", (_what, flags, own) => {
  const used = [at("openai/private", PRIVATE)];
  expect(next(used, flags, own)).toEqual(used);
});

test("an address that a variable gives later does not move a thread either", () => {
  const used = [infoOf(resolveModel("deepseek/deepseek-flash"))];
  vi.stubEnv("DEEPSEEK_BASE_URL", OTHER);
  expect(next(used)).toEqual(used);
});

test("a flag moves a thread only as far as it says", () => {
  const used = [at("private", PRIVATE)];
  expect(next(used, { model: ["larger"] })).toEqual([at("larger", PRIVATE)]);
  expect(next(used, { model: ["private"], baseUrl: OTHER })).toEqual([at("private", OTHER)]);
  expect(next(used, { model: ["deepseek/a"] })).toMatchObject([{ id: "deepseek/a", ownAddress: true }]);
  const made = openaiCompatible({ model: "m", baseURL: OTHER });
  expect(next(used, { model: [made.id] }, { model: made })).toEqual([infoOf(made)]);
});

test("another model at the agent file's address keeps the file's key", () => {
  const chosen = { model: "usual", modelSettings: { baseURL: PRIVATE, apiKey: "the file's key" } };
  expect(modelsOfThread([at("larger", PRIVATE)], chosen, {})[0].secrets()).toEqual(["the file's key"]);
});

test("a thread with no address in its journal goes on only with a model of the same name", () => {
  expect(next([{ id: "deepseek/deepseek-flash" }])).toMatchObject([{ ownAddress: true }]);
  expect(next([{ id: "local/qwen3-1.7b" }])).toEqual(["local/qwen3-1.7b"]);
  expect(() => next([{ id: "custom/private" }])).toThrow("Pass the --model");
});

test("resume, run, chat and fork keep a thread and its sub-agents from the environment's provider", async () => {
  const hosted = await scripted([]);
  const asks = { tool: "helper", input: { task: "Sum the payroll." } };
  const { flags, baseURL } = await scripted([asks, "Summed.", "one", "two", "three", "four"]);
  const { cli } = await project({
    "agent.mjs": `import { Agent } from "glassloop";
      export default new Agent({ tools: [new Agent({ name: "helper" }).asTool({ approval: "always" })] });`,
  });
  const env = { GLASSLOOP_MODEL: "openai/hosted", OPENAI_BASE_URL: hosted.baseURL };
  const plain = (args, stdin) => cli([...args, "--agent", "agent.mjs"], { env, stdin });
  const { runId } = JSON.parse((await plain(["run", "go", "--thread", "t", "--json", ...flags])).stdout);
  const ends = [
    await plain(["resume", runId, "--approve", "all"]),
    await plain(["run", "more", "--thread", "t"]),
    await plain(["chat", "--thread", "t"], "more"),
    await plain(["fork", runId, "--at", "2"]),
  ];
  expect(ends.map(({ stdout }) => stdout).join("")).toBe("one\ntwo\nthree\nfour\n");
  for (const { stderr } of ends) expect(stderr).toContain(`sent to     ${baseURL}`);
  expect(hosted.requests).toEqual([]);
});
