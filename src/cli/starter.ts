export const FIRST_TASK = "How many days are there from 2026-03-01 to 2026-12-25?";

const TOOL = `import { tool } from "glassloop";
import { z } from "zod";

const DAY_MS = 86_400_000;

export const daysBetween = tool({
  name: "days_between",
  description: "The number of days from one date to another.",
  // The model's arguments are checked against this before \`run\` sees them.
  input: z.object({ from: z.iso.date(), to: z.iso.date() }),
  // A tool that changes something says "write", and then waits for approval.
  effect: "read",
  // No stranger could have written its output.
  trusted: true,
  run: ({ from, to }) => (Date.parse(to) - Date.parse(from)) / DAY_MS,
});
`;

const AGENT = `import { Agent } from "glassloop";
import { daysBetween } from "./tools.ts";

// With no \`model\` here, GLASSLOOP_MODEL in .env chooses it, and without that a local model runs.
export default new Agent({
  name: "calendar",
  tools: [daysBetween],
  // Worked examples help a small model most.
  examples: [
    {
      task: "Count the days between 2024-01-10 and 2024-02-20.",
      calls: [{ tool: "days_between", input: { from: "2024-01-10", to: "2024-02-20" }, result: 41 }],
      answer: "There are 41 days.",
    },
    {
      task: "How long is it from 2019-06-05 to 2021-06-04?",
      calls: [{ tool: "days_between", input: { from: "2019-06-05", to: "2021-06-04" }, result: 730 }],
      answer: "There are 730 days.",
    },
  ],
});
`;

const TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { scriptedModel } from "glassloop/testing";
import agent from "./agent.ts";

test("the tool counts a leap day", async () => {
  // The model is scripted, so this needs no key. The loop and the tool are the real ones.
  const model = scriptedModel([
    { tool: "days_between", input: { from: "2028-02-01", to: "2028-03-01" } },
    "There are 29 days.",
  ]);

  const result = await agent.with({ model }).run("How long is February 2028?");

  assert.equal(result.status, "completed");
  const [observation] = result.steps[0].observations;
  assert.equal(observation.ok && observation.data, 29);
});
`;

const ENVIRONMENT = `# Copy this file to .env, and choose a model with its provider's key.
# With none chosen, a local model is fetched and run.

# GLASSLOOP_MODEL=deepseek/deepseek-flash
# DEEPSEEK_API_KEY=

# A mirror of Hugging Face, for the local model:
# HF_ENDPOINT=
`;

/** The project that `init` writes, by file name. */
export function starterFiles(name: string, dependencies: Readonly<Record<string, string>>): Record<string, string> {
  const scripts = {
    start: "glassloop run --agent agent.ts",
    chat: "glassloop chat --agent agent.ts",
    test: "node --import jiti/register agent.test.ts",
  };
  return {
    "package.json": `${JSON.stringify({ name, private: true, type: "module", scripts, dependencies }, undefined, 2)}\n`,
    "agent.ts": AGENT,
    "tools.ts": TOOL,
    "agent.test.ts": TEST,
    ".env.example": ENVIRONMENT,
    ".gitignore": "node_modules/\n.env\n.glassloop/\n",
  };
}
