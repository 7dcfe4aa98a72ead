import { dynamicTool, jsonSchema, type LanguageModel, stepCountIs, ToolLoopAgent } from "ai";
import type { Json, JsonObject, Message, Model, ModelReply, Tool, ToolContext, ToolError } from "glassloop";
import type { Attempt, MadeCall } from "../../src/evals/check-run.ts";
import { unwrapResult } from "../../src/tools/tool.ts";

export type Contestant = (task: string, model: Model, tools: readonly Tool[]) => Promise<Attempt>;

/** Requests to the model, the answer's included. */
export const STEPS = 5;
const INSTRUCTIONS = "You are a helpful assistant.";
const OUT_OF_STEPS = { status: "stopped", reason: { code: "steps", message: "It ran out of steps." } } as const;

/** The loop that one writes by hand: ask, run the calls, send results and errors back. */
export const plainLoop: Contestant = async (task, model, tools) => {
  const calls: MadeCall[] = [];
  const messages: Message[] = [{ role: "user", ...saying(task) }];
  for (let step = 0; step < STEPS; step++) {
    const reply = await ask(model, messages, tools);
    if (reply.calls.length === 0) return { status: "completed", answer: reply.text, calls };
    const made = reply.calls.map(({ name, arguments: given }, at) =>
      callOf(`${step}.${at}`, name, JSON.parse(String(given))),
    );
    messages.push({ role: "assistant", ...saying(reply.text), calls: made });
    for (const call of made) {
      const result = await runTool(tools, call.tool, call.input, calls).catch((error) => `Error: ${error.message}`);
      messages.push({ role: "tool", ...saying(result), call, ok: true });
    }
  }
  return { ...OUT_OF_STEPS, calls };
};

export const aiSdk: Contestant = async (task, model, tools) => {
  const calls: MadeCall[] = [];
  const entries = tools.map(({ spec: { name, description, inputSchema } }) => {
    const execute = (input: unknown): Promise<string> => runTool(tools, name, input as JsonObject, calls);
    return [name, dynamicTool({ description, inputSchema: jsonSchema(inputSchema), execute })];
  });
  const agent = new ToolLoopAgent({
    model: asLanguageModel(model, tools),
    tools: Object.fromEntries(entries),
    stopWhen: stepCountIs(STEPS),
  });
  const { text, toolCalls } = await agent.generate({ prompt: task });
  return toolCalls.length > 0 ? { ...OUT_OF_STEPS, calls } : { status: "completed", answer: text, calls };
};

type SdkModel = Extract<LanguageModel, { specificationVersion: "v3" }>;
type SdkMessage = Parameters<SdkModel["doGenerate"]>[0]["prompt"][number];

/** The embedded model as the AI SDK takes one, so that the SDK has the same weights, template and grammar. */
function asLanguageModel(model: Model, tools: readonly Tool[]): SdkModel {
  return {
    specificationVersion: "v3",
    provider: "embedded",
    modelId: model.id,
    supportedUrls: {},
    doStream: () => Promise.reject(new Error("The contest does not stream.")),
    async doGenerate({ prompt }) {
      const { text, calls, usage } = await ask(model, prompt.flatMap(fromSdk), tools);
      const made = calls.map(({ name, arguments: input }, at) => ({
        type: "tool-call" as const,
        toolCallId: `${prompt.length}.${at}`,
        toolName: name,
        input: String(input),
      }));
      return {
        content: [{ type: "text", text }, ...made],
        finishReason: { unified: made.length > 0 ? "tool-calls" : "stop", raw: undefined },
        usage: {
          inputTokens: { total: usage?.inputTokens, noCache: undefined, cacheRead: undefined, cacheWrite: undefined },
          outputTokens: { total: usage?.outputTokens, text: undefined, reasoning: undefined },
        },
        warnings: [],
      };
    },
  };
}

function fromSdk({ role, content }: SdkMessage): Message[] {
  if (role === "system") return [];
  const text = content.map((part) => (part.type === "text" ? part.text : "")).join("");
  if (role === "user") return [{ role, ...saying(text) }];
  if (role === "assistant") {
    const calls = content.filter((part) => part.type === "tool-call");
    return [
      { role, ...saying(text), calls: calls.map((it) => callOf(it.toolCallId, it.toolName, it.input as JsonObject)) },
    ];
  }
  return content
    .filter((part) => part.type === "tool-result")
    .map(({ toolCallId, toolName, output }) => ({
      role,
      ...saying("value" in output ? String(output.value) : ""),
      call: callOf(toolCallId, toolName, {}),
      ok: true,
    }));
}

function ask(model: Model, messages: readonly Message[], tools: readonly Tool[]): Promise<ModelReply> {
  const request = { instructions: INSTRUCTIONS, messages, tools: tools.map(({ spec }) => spec) };
  return model.stream(request, { signal: new AbortController().signal, onDelta() {} });
}

/** A rival gets the same results and hints as glassloop. Rejects with what the model should be told. */
async function runTool(tools: readonly Tool[], name: string, input: JsonObject, log: MadeCall[]): Promise<string> {
  try {
    const tool = tools.find(({ spec }) => spec.name === name);
    if (!tool) throw new Error(`There is no tool ${name}.`);
    const checked = await tool.validate(input);
    if (!checked.ok) throw new Error(checked.problem);
    const context = { signal: AbortSignal.timeout(tool.timeoutMs), findHidden: () => [] } as unknown as ToolContext;
    const { data, hint } = unwrapResult(await tool.run?.(checked.value, context));
    log.push({ tool: name, input, ok: true });
    return [typeof data === "string" ? data : JSON.stringify(data as Json), hint].filter(Boolean).join("\n");
  } catch (error) {
    log.push({ tool: name, input, ok: false });
    throw new Error([(error as ToolError).message, (error as ToolError).hint].filter(Boolean).join(" "));
  }
}

function saying(text: string): Pick<Message, "parts" | "seq"> {
  return { parts: [{ type: "text", text }], seq: 1 };
}

function callOf(id: string, tool: string, input: JsonObject): Extract<Message, { role: "tool" }>["call"] {
  return { id, key: id, tool, input };
}
