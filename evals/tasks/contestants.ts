import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { dynamicTool, jsonSchema, type ModelMessage, stepCountIs, ToolLoopAgent } from "ai";
import {
  Agent,
  type Embedder,
  type Example,
  type Json,
  type JsonObject,
  openaiCompatible,
  type Tool,
  type ToolContext,
  type ToolError,
} from "glassloop";
import { attemptCase } from "../../src/inspect/evals/attempt.ts";
import type { EvalCase } from "../../src/inspect/evals/case.ts";
import type { Attempt, MadeCall } from "../../src/inspect/evals/check-run.ts";
import { nearestExamples } from "../../src/runtime/examples.ts";
import { BUILT_IN_EXAMPLES } from "../../src/runtime/guidance/examples/index.ts";
import { unwrapResult } from "../../src/tools/tool.ts";
import { SHOP_EXAMPLES } from "./examples.ts";

/** What all contestants share. */
export interface Arena {
  readonly baseURL: string;
  readonly tools: readonly Tool[];
  readonly embedder: Embedder;
}

export type Contestant = (arena: Arena) => (evalCase: EvalCase) => Promise<Attempt>;

export const SETTINGS = { model: "smollm2", temperature: 0, maxOutputTokens: 64, steps: 4, examplesShown: 4 } as const;
const { model, temperature, maxOutputTokens, steps, examplesShown } = SETTINGS;
const POOL = [...SHOP_EXAMPLES, ...BUILT_IN_EXAMPLES];
const PROMPT = "You answer questions. Use a tool when one helps, then answer briefly from its result.";
const OUT_OF_STEPS = { status: "stopped", reason: { code: "steps", message: "It ran out of steps." } } as const;

const glassloop: Contestant = ({ baseURL, tools, embedder }) => {
  const agent = new Agent<unknown>({
    model: openaiCompatible({ baseURL, model, temperature, maxOutputTokens, small: true, protocol: "react" }),
    examples: SHOP_EXAMPLES,
    // glassloop's last step only asks for a best guess and ends as `stopped`, which fails, so it is not one of the four.
    limits: { steps: steps + 1 },
    ...{ tools, embedder },
  });
  return (evalCase) => attemptCase(() => agent, evalCase);
};

/** The loop that one writes by hand: labelled lines, a stop word, and every error sent back as an observation. */
const react: Contestant = (arena) => async (evalCase) => {
  const { tools, examples, call, calls } = await equip(arena, evalCase);
  const system = [
    `${PROMPT} The tools:`,
    ...tools.map(
      ({ spec }) => `${spec.name}(${(spec.inputSchema.required as string[]).join(", ")}): ${spec.description}`,
    ),
    "To use one, reply:\nAction: <name>\nAction Input: <JSON object>\nTo answer, reply:\nFinal Answer: <answer>",
  ].join("\n");
  const messages = [
    { role: "system", content: system },
    ...examples.flatMap(({ task, calls, answer }) => [
      { role: "user", content: task },
      ...calls.flatMap(({ tool, input, result }) => [
        { role: "assistant", content: `Action: ${tool}\nAction Input: ${JSON.stringify(input)}` },
        { role: "user", content: `Observation: ${textOf(result)}` },
      ]),
      { role: "assistant", content: `Final Answer: ${answer}` },
    ]),
    { role: "user", content: evalCase.task },
  ];
  for (let step = 0; step < steps; step++) {
    const body = JSON.stringify({ model, messages, temperature, max_tokens: maxOutputTokens, stop: ["Observation:"] });
    const response = await fetch(`${arena.baseURL}/chat/completions`, { method: "POST", body });
    if (!response.ok) throw new Error(`llama-server answered ${response.status}: ${await response.text()}`);
    const { choices } = (await response.json()) as { choices: [{ message: { content: string } }] };
    const { content } = choices[0].message;
    const [, name, input = ""] = /Action: *(\S+)(?:\s*Action Input: *(.*))?/.exec(content) ?? [];
    if (!name) return { status: "completed", answer: content.split("Final Answer:").at(-1)?.trim(), calls };
    const observation = await (async () => call(name, JSON.parse(input)))().catch((error) => `Error: ${error.message}`);
    messages.push({ role: "assistant", content }, { role: "user", content: `Observation: ${observation}` });
  }
  return { ...OUT_OF_STEPS, calls };
};

const aiSdk: Contestant = (arena) => async (evalCase) => {
  const { tools, examples, call, calls } = await equip(arena, evalCase);
  const agent = new ToolLoopAgent({
    model: createOpenAICompatible({ name: "llama", baseURL: arena.baseURL })(model),
    instructions: PROMPT,
    tools: Object.fromEntries(
      tools.map(({ spec: { name, description, inputSchema } }) => [
        name,
        dynamicTool({
          description,
          inputSchema: jsonSchema(inputSchema),
          execute: (input) => call(name, input as JsonObject),
        }),
      ]),
    ),
    stopWhen: stepCountIs(steps),
    ...{ temperature, maxOutputTokens, maxRetries: 0 },
  });
  const shown = examples.flatMap(({ task, calls, answer }, at): ModelMessage[] => [
    { role: "user", content: task },
    ...calls.flatMap(({ tool: toolName, input, result }, index): ModelMessage[] => {
      const ids = { toolCallId: `example-${at}-${index}`, toolName };
      return [
        { role: "assistant", content: [{ type: "tool-call", ...ids, input }] },
        { role: "tool", content: [{ type: "tool-result", ...ids, output: { type: "text", value: textOf(result) } }] },
      ];
    }),
    { role: "assistant", content: answer },
  ]);
  try {
    const { text, toolCalls } = await agent.generate({
      messages: [...shown, { role: "user", content: evalCase.task }],
    });
    return toolCalls.length > 0 ? { ...OUT_OF_STEPS, calls } : { status: "completed", answer: text, calls };
  } catch (error) {
    // llama-server answers 500 to a call that it cannot parse.
    if ((error as { statusCode?: number }).statusCode !== 500) throw error;
    return { status: "failed", reason: { code: "unreadable_reply", message: (error as Error).message }, calls };
  }
};

export const CONTESTANTS: Readonly<Record<string, Contestant>> = { glassloop, react, "ai-sdk": aiSdk };

interface Equipment {
  readonly tools: readonly Tool[];
  readonly examples: readonly Example[];
  readonly calls: readonly MadeCall[];
  /** Rejects with what the model should be told. */
  call(name: string, input: JsonObject): Promise<string>;
}

/** A rival gets the case's tools with their hints, and the pool's nearest examples by glassloop's own embedder. */
async function equip({ tools: all, embedder }: Arena, { task, tools: names }: EvalCase): Promise<Equipment> {
  const tools = all.filter(({ spec }) => names?.includes(spec.name));
  const usable = POOL.filter(({ calls }) => calls.every(({ tool }) => names?.includes(tool)));
  const calls: MadeCall[] = [];
  const run = async (name: string, input: JsonObject): Promise<string> => {
    const tool = tools.find(({ spec }) => spec.name === name);
    if (!tool) throw new Error(`There is no tool ${name}. The tools are ${names?.join(", ")}.`);
    const checked = await tool.validate(input);
    if (!checked.ok) throw new Error(checked.problem);
    const context = { signal: AbortSignal.timeout(tool.timeoutMs) } as ToolContext;
    const { data, hint } = unwrapResult(await tool.run(checked.value, context));
    return [textOf(data as Json), hint].filter(Boolean).join("\n");
  };
  const call: Equipment["call"] = async (tool, input) => {
    try {
      const text = await run(tool, input);
      calls.push({ tool, input, ok: true });
      return text;
    } catch (error) {
      calls.push({ tool, input: Object(input), ok: false });
      throw new Error([(error as ToolError).message, (error as ToolError).hint].filter(Boolean).join(" "));
    }
  };
  return { tools, examples: await nearestExamples(task, usable, embedder, examplesShown), calls, call };
}

function textOf(value: Json): string {
  return typeof value === "string" ? value : JSON.stringify(value);
}
