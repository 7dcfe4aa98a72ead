import {
  type Message,
  type ModelRequest,
  plainTextOf,
  runtimeNote,
  type ToolChoice,
  type ToolDefinition,
} from "../../core/index.ts";

const FORMAT = `To use a tool, reply in exactly this form, then stop:

Thought: what you need next
Action: the name of one tool
Action Input: its arguments, as one JSON object

The tool's result comes back in the next message, after "Observation:". Never write an Observation yourself.
When you can answer, or need no tool, reply:

Final Answer: your answer

Keep the labels in English. Write thoughts and answers in the user's language.`;

const EXAMPLES = {
  english: `User: Has order A-17 shipped?
You:
Thought: I need the order's status.
Action: find_order
Action Input: {"id":"A-17"}
User: Observation: {"status":"shipped"}
You:
Final Answer: Yes, order A-17 has shipped.`,
  chinese: `User: 订单 A-17 发货了吗？
You:
Thought: 我需要查一下订单状态。
Action: find_order
Action Input: {"id":"A-17"}
User: Observation: {"status":"已发货"}
You:
Final Answer: 订单 A-17 已经发货了。`,
} as const;

const described = new WeakMap<readonly ToolDefinition[], string>();

/** The request's own instructions, then the tools, the format and one worked example. */
export function reactInstructions(request: ModelRequest): string {
  const tools = `You have these tools:\n\n${describeTools(request.tools)}`;
  const example = `An example of the form, with a made-up tool:\n\n${EXAMPLES[languageOf(request)]}`;
  return [request.instructions, tools, FORMAT, example].filter(Boolean).join("\n\n");
}

/** A choice of tool in words, if there is one. It goes last, so that the cached prefix holds. */
export function reactDemand(choice: ToolChoice | undefined): Message[] {
  if (choice === undefined || choice === "none") return [];
  const action = choice === "required" ? 'an "Action:"' : `"Action: ${choice.tool}"`;
  return [runtimeNote(`(Write ${action} now. Do not give a Final Answer yet.)`, 0)];
}

export function describeTools(tools: readonly ToolDefinition[]): string {
  const text = described.get(tools) ?? tools.map(describeTool).join("\n");
  described.set(tools, text);
  return text;
}

function describeTool({ name, description, inputSchema }: ToolDefinition): string {
  return `- ${name}: ${description}\n  Input schema: ${JSON.stringify({ ...inputSchema, $schema: undefined })}`;
}

/** Only the user's first words count: a change of language later on would rewrite the start of every prompt. */
function languageOf({ messages }: ModelRequest): keyof typeof EXAMPLES {
  const first = messages.find(({ role, seq, parts }) => role === "user" && seq > 0 && plainTextOf(parts));
  const words = plainTextOf(first?.parts ?? []).slice(0, 2000);
  // Japanese has Han characters too, but never without kana.
  return /[\u4e00-\u9fff]/.test(words) && !/[\u3040-\u30ff]/.test(words) ? "chinese" : "english";
}
