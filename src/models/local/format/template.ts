import {
  type JsonObject,
  type Message,
  ModelError,
  type ModelRequest,
  messageOf,
  type Part,
  type ToolDefinition,
  textOf,
} from "../../../core/index.ts";
import { mapSchema } from "../../../core/json-schema.ts";
import { type CallFormat, learnCallFormat, PROBE } from "./call-format.ts";
import { compileTemplate, type Render } from "./jinja.ts";

export interface TemplateTokens {
  readonly bos: string;
  readonly eos: string;
  /** The text of every token that ends a reply. */
  readonly ends: readonly string[];
}

export type Conversation = Pick<ModelRequest, "instructions" | "messages" | "tools">;

/** A message as templates expect it. */
interface Turn {
  role: "system" | "user" | "assistant" | "tool";
  content: string;
  reasoning_content?: string;
  tool_calls?: { id: string; type: "function"; function: { name: string; arguments: JsonObject } }[];
  tool_call_id?: string;
  name?: string;
}

/** What a template can show. It is found by trial, so no family of models is known by name. */
interface Abilities {
  system: boolean;
  /** The instructions are a turn of their own, and the prompt's first to end. */
  closesSystem: boolean;
  tools: boolean;
  calls: boolean;
  severalCalls: boolean;
  results: boolean;
  userAfterResult: boolean;
}

const TASK: Turn = { role: "user", content: "probe_task" };
const RESULT = "probe_result";

/** A model's own chat template, and the way of calling tools that it shows. */
export class ChatTemplate {
  /** Absent when the template has no tools, or writes calls in a syntax of its own. */
  readonly callFormat?: CallFormat;
  readonly mayThink: boolean;
  readonly #render: Render;
  readonly #tokens: TemplateTokens;
  readonly #can: Abilities;
  /** Its prompt asks for calls between these tags. */
  readonly #tagsCalls: boolean;

  /** Throws when the template cannot render even one message. */
  constructor(source: string, tokens: TemplateTokens) {
    this.#render = compileTemplate(source);
    this.#tokens = tokens;
    this.mayThink = /think|reasoning/i.test(source);
    this.#fill([TASK], [], true);
    const opening = this.#try([TASK]);
    const exchange = (...names: string[]): Turn[] => [
      TASK,
      { role: "assistant", content: "", tool_calls: names.map((name, at) => toolCall(name, {}, at)) },
      ...names.map((name, at) => resultTurn(name, RESULT, at)),
    ];
    const afterTask = (turns: Turn[]): string => this.#try(turns).split(TASK.content).at(-1) ?? "";
    const beforeResults = (turns: Turn[]): string => afterTask(turns).split(RESULT)[0] ?? "";
    this.#tagsCalls = opening.includes("<tool_call>");
    const instructed = this.#try([{ role: "system", content: "probe_system" }, TASK], []);
    const firstTurn = instructed.slice(0, this.#firstEnd(instructed));
    this.#can = {
      system: instructed.includes("probe_system"),
      closesSystem: firstTurn.includes("probe_system") && !firstTurn.includes(TASK.content),
      tools: opening.includes(PROBE.tool.description),
      calls: beforeResults(exchange(PROBE.tool.name)).includes(PROBE.tool.name),
      severalCalls: beforeResults(exchange(PROBE.tool.name, "probe_second")).includes("probe_second"),
      results: afterTask(exchange(PROBE.tool.name)).includes(RESULT),
      userAfterResult: this.#try([...exchange(PROBE.tool.name), { role: "user", content: "again" }]) !== "",
    };
    if (this.#can.tools) this.callFormat = learnCallFormat((inputs) => this.#replyWith(inputs));
  }

  /** `shield` is given every text that comes from the conversation and not from the template. */
  render(conversation: Conversation, thinking: boolean, shield: (text: string) => string = (text) => text): string {
    if (conversation.tools.length > 0 && !this.#can.tools) {
      throw new ModelError("tools_unsupported", "The model's chat template has no place for tools.");
    }
    const tools = conversation.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema }));
    // Beside a task, a small model takes the date's figures for part of it. After the tools, they stay in the cache.
    const hasSystemTurn = this.#can.closesSystem && conversation.instructions !== "";
    const { date, messages } = hasSystemTurn ? takeDate(conversation.messages) : { ...conversation, date: undefined };
    const turns = this.#turnsOf({ ...conversation, messages }, shield);
    try {
      const prompt = this.#fill(turns, shielded(tools, shield), thinking);
      const end = this.#firstEnd(prompt);
      return date && end < prompt.length ? `${prompt.slice(0, end)}\n\n${shield(date)}${prompt.slice(end)}` : prompt;
    } catch (cause) {
      const message = `The model's chat template cannot show this request: ${messageOf(cause)}`;
      throw new ModelError(tools.length > 0 ? "tools_unsupported" : "bad_request", message, { cause });
    }
  }

  #turnsOf({ instructions, messages }: Conversation, shield: (text: string) => string): Turn[] {
    const turns: Turn[] = [];
    const say = (content: string): void => {
      const last = turns.at(-1);
      // Many templates insist that the speakers take turns.
      const joins = last?.role === "user" || (last?.role === "tool" && !this.#can.userAfterResult);
      if (joins) last.content += `\n\n${content}`;
      else turns.push({ role: "user", content });
    };
    if (instructions) turns.push({ role: this.#can.system ? "system" : "user", content: shield(instructions) });
    const places = new Map<string, number>();
    let waiting: NonNullable<Turn["tool_calls"]> = [];
    for (const message of messages) {
      const content = shield(textOnly(message));
      if (message.role === "assistant") {
        waiting = message.calls.map(({ key, tool, input }) => {
          places.set(key, turns.length * 100 + (places.size % 100));
          return toolCall(shield(tool), shielded(input, shield), places.get(key) ?? 0);
        });
        const now = waiting.splice(0, this.#can.calls && !this.#can.severalCalls ? 1 : waiting.length);
        const reasoning = message.reasoning && { reasoning_content: shield(message.reasoning) };
        turns.push({ ...this.#replyTurn(content, now), ...reasoning });
      } else if (message.role === "tool" && this.#can.results) {
        turns.push(resultTurn(shield(message.call.tool), content, places.get(message.call.key) ?? 0));
        if (waiting.length > 0) turns.push(this.#replyTurn("", waiting.splice(0, 1)));
      } else say(content);
    }
    return turns;
  }

  /** Where the template would leave calls out, they are written into the text, as the model itself writes them. */
  #replyTurn(content: string, calls: NonNullable<Turn["tool_calls"]>): Turn {
    if (calls.length === 0) return { role: "assistant", content };
    if (this.#can.calls) return { role: "assistant", content, tool_calls: calls };
    const written = calls.map(({ function: call }) => {
      const json = JSON.stringify(call, null, 1).replace(/,\n */g, ", ").replace(/\n */g, "");
      return this.#tagsCalls ? `<tool_call>\n${json}\n</tool_call>` : json;
    });
    return { role: "assistant", content: [content, ...written].filter(Boolean).join("\n") };
  }

  /** What the model would write to make these calls, up to the token that ends its reply. Empty if that cannot be told. */
  #replyWith(inputs: readonly JsonObject[]): string {
    if (inputs.length > 1 && this.#can.calls && !this.#can.severalCalls) return "";
    const calls = inputs.map((input, at) => toolCall(PROBE.tool.name, input, at));
    const results = calls.map((_, at) => resultTurn(PROBE.tool.name, RESULT, at));
    const whole = this.#try([TASK, this.#replyTurn("", calls), ...results]);
    const prompt = this.#try([TASK]).replace(/\s*<think>\s*$/, "");
    const afterTask = (text: string): string => text.slice(text.lastIndexOf(TASK.content));
    if (!afterTask(whole).startsWith(afterTask(prompt))) return "";
    const [reply = ""] = afterTask(whole).slice(afterTask(prompt).length).split(RESULT);
    const lastCall = reply.lastIndexOf(PROBE.key);
    const ends = this.#tokens.ends.map((end) => reply.indexOf(end, lastCall)).filter((at) => at >= 0);
    return ends.length > 0 ? reply.slice(0, Math.min(...ends)).replace(/^[\s\S]*<\/think>/, "") : "";
  }

  #firstEnd(prompt: string): number {
    return Math.min(prompt.length, ...this.#tokens.ends.map((end) => prompt.indexOf(end)).filter((at) => at >= 0));
  }

  #try(turns: readonly Turn[], tools: readonly ToolDefinition[] = [PROBE.tool]): string {
    try {
      return this.#fill(turns, tools, true);
    } catch {
      return "";
    }
  }

  #fill(messages: readonly Turn[], tools: readonly ToolDefinition[], thinking: boolean): string {
    const functions = tools.map(({ name, description, inputSchema }) => ({
      type: "function",
      function: { name, description, parameters: mapSchema(inputSchema, withoutGrammarHints) },
    }));
    const variables = {
      messages,
      add_generation_prompt: true,
      enable_thinking: thinking,
      bos_token: this.#tokens.bos,
      eos_token: this.#tokens.eos,
    };
    if (functions.length > 0) return this.#render({ ...variables, tools: functions });
    try {
      return this.#render(variables);
    } catch {
      // Python can loop over a list that is undefined, and some templates count on it.
      return this.#render({ ...variables, tools: [] });
    }
  }
}

/** The date that came with the thread's first task, and the messages without it. */
function takeDate(messages: readonly Message[]): { date?: string; messages: readonly Message[] } {
  const isDate = (part: Part): boolean => part.type === "text" && part.note === "date";
  const at = messages.findIndex(({ seq, parts }) => seq > 0 && parts.length > 1 && parts.some(isDate));
  if (at < 0) return { messages };
  return {
    date: textOf(messages[at]?.parts.filter(isDate) ?? []),
    messages: messages.map((each, index) =>
      index === at || each.seq === 0 ? { ...each, parts: each.parts.filter((part) => !isDate(part)) } : each,
    ),
  };
}

/** Nine letters and digits, which the strictest templates ask for. */
function callId(place: number): string {
  return `${PROBE.idPrefix}${String(place % 1e5).padStart(5, "0")}`;
}

function toolCall(name: string, input: JsonObject, place: number): NonNullable<Turn["tool_calls"]>[number] {
  return { id: callId(place), type: "function", function: { name, arguments: input } };
}

function resultTurn(name: string, content: string, place: number): Turn {
  return { role: "tool", name, content, tool_call_id: callId(place) };
}

function shielded<Value>(value: Value, shield: (text: string) => string): Value {
  if (typeof value === "string") return shield(value) as Value;
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map((item) => shielded(item, shield)) as Value;
  const members = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(members.map(([key, item]) => [shield(key), shielded(item, shield)])) as Value;
}

function textOnly({ parts }: Message): string {
  if (parts.every((part) => part.type === "text")) return textOf(parts);
  throw new ModelError("bad_request", "A local model cannot read images. Send text, or choose a model that can.");
}

/** That other members are allowed, or that a text is not empty, is said for the grammar. Each costs a prompt six tokens. */
function withoutGrammarHints(node: Record<string, unknown>): Record<string, unknown> {
  if (node.additionalProperties === true) delete node.additionalProperties;
  if (node.minLength === 1) delete node.minLength;
  return node;
}
