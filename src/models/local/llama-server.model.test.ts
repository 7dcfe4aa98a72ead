import { describe, expect, onTestFinished, test } from "vitest";
import { project } from "../../cli/cli.test-kit.ts";
import { chatTemplatePath } from "../../protocols/chat-templates.test-kit.ts";
import { skipLlamaServer, startLlamaServer } from "./real-model.test-kit.ts";

const AGENT_FILE = `
import { Agent, tool } from "glassloop";
import { z } from "zod";

const weather = tool({
  name: "get_weather",
  description: "Today's weather in one city",
  input: z.object({ city: z.string() }),
  effect: "read",
  trusted: true,
  returnDirect: true, // only the first step is checked, and each further one costs seconds
  run: ({ city }) => \`fog in \${city}\`,
});

export default new Agent({ tools: [weather], modelSettings: { temperature: 0 } });`;

async function runThrough(...serverFlags) {
  const server = await startLlamaServer("--temp", "0", "--predict", "60", ...serverFlags);
  onTestFinished(server.stop);
  const { cli } = await project({ "agent.mjs": AGENT_FILE });
  const flags = [
    "--agent",
    "agent.mjs",
    "--base-url",
    server.baseURL,
    "--model",
    "granite",
    "--max-steps",
    "3",
    "--json",
  ];
  const { stdout, stderr } = await cli(["run", "What is the weather in Paris?", ...flags]);
  expect(stdout, stderr).not.toBe("");
  const result = JSON.parse(stdout);
  expect(result.steps, stdout).not.toEqual([]);
  return result.steps[0];
}

const CALL_THAT_RAN = {
  calls: [{ tool: "get_weather", input: { city: "Paris" } }],
  observations: [{ ok: true, data: "fog in Paris" }],
};

describe.skipIf(skipLlamaServer)("a real llama-server, through --base-url", () => {
  test("with the model's own template, it returns a native call that runs", async () => {
    expect(await runThrough()).toMatchObject({ ...CALL_THAT_RAN, protocol: "native", repairs: [] });
  });

  test("with a template that has no tools, the run moves to ReAct", async () => {
    const template = await chatTemplatePath("microsoft-Phi-3.5-mini-instruct.jinja");
    expect(await runThrough("--chat-template-file", template)).toMatchObject({ ...CALL_THAT_RAN, protocol: "react" });
  });
});
