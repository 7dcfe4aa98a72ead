import { isJsonObject, type Json, type JsonObject, type RawCall } from "../../core/index.ts";
import { Unreadable } from "../json/scanner.ts";
import { MAX_TEXT_CALLS } from "../limits.ts";
import type { Cursor } from "./cursor.ts";
import { keyValuePairs, namedParameters, parameterTags } from "./tagged.ts";

export interface Format {
  readonly name: string;
  /** Sticky. Its first group, if it has one, is the tool's name. */
  readonly opener: RegExp;
  read(cursor: Cursor, tool: string): RawCall[];
}

const NAME = /[^\s<>{}()[\]"'`,;=]{1,200}/y;
const JSON_START = /[{[]/y;

/** Tags around calls, and what ends a call whose arguments show their own end. They carry nothing. */
export const WRAPPER = new RegExp(
  [
    String.raw`</(?:seed:|minimax:)?tool_call>|<(?:seed:|minimax:)tool_call>|<tool_call>(?=\s*<function=)|</function>`,
    "</?[｜|]{1,2}DSML[｜|]{1,2} ?(?:tool_|function_)?calls>|<｜tool▁calls▁(?:begin|end)｜>|<｜tool▁call▁end｜>",
    String.raw`<\|(?:tool_calls_section_(?:begin|end)|tool_call_end|call|eom_id|eot_id)\|>`,
    String.raw`<tool_call\|>|<end_function_call>|</tool_calls>|</TOOLCALL>|<\|END_ACTION\|>|;`,
  ].join("|"),
  "y",
);

export const FORMATS: readonly Format[] = [
  { name: "Hermes", opener: /<tool_call>(?=\s*[{[])/y, read: jsonCalls },
  { name: "tagged JSON", opener: /<tool_calls>|<TOOLCALL>|<\|(?:function_call|START_ACTION)\|>/y, read: jsonCalls },
  { name: "LFM", opener: /<\|tool_call_start\|>\[/y, read: pythonCalls },
  {
    name: "GLM",
    opener: /<tool_call>/y,
    read(cursor: Cursor): RawCall[] {
      const name = toolName(cursor);
      if (cursor.peek(/[{(]/y)) return withArguments(cursor, name);
      return closed(cursor, { name, arguments: keyValuePairs(cursor) }, /<\/tool_call>/y, "</tool_call>");
    },
  },
  { name: "Llama", opener: /<function=([^\s<>{}()=]{1,200})[>=]?(?=\s*[{(])/y, read: withArguments },
  {
    name: "Qwen3-Coder",
    opener: /<function=([^\s<>]{1,200})>/y,
    read: (cursor: Cursor, name: string): RawCall[] =>
      closed(cursor, { name, arguments: parameterTags(cursor) }, /<\/function>|<\/tool_call>/y, "</function>"),
  },
  {
    name: "Mistral",
    opener: /\[TOOL_CALLS\]/y,
    read(cursor: Cursor): RawCall[] {
      if (cursor.peek(JSON_START)) return jsonCalls(cursor);
      const name = toolName(cursor);
      cursor.take(/\[CALL_ID\]\w{1,64}/y);
      cursor.take(/\[ARGS\]/y);
      return withArguments(cursor, name);
    },
  },
  {
    name: "Llama",
    opener: /<\|python_tag\|>/y,
    read: (cursor: Cursor): RawCall[] =>
      cursor.peek(JSON_START) ? jsonCalls(cursor) : withArguments(cursor, toolName(cursor).replace(/\.call$/, "")),
  },
  {
    name: "DSML",
    opener: /<(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?invoke name="([^"\n]{1,200})">/y,
    read(cursor: Cursor, name: string): RawCall[] {
      const call = { name, arguments: cursor.peek(/\{/y) ? objectAt(cursor) : namedParameters(cursor) };
      return closed(cursor, call, /<\/(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?invoke>/y, "the end of the invoke tag");
    },
  },
  {
    name: "DeepSeek R1",
    opener: /<｜tool▁call▁begin｜>function<｜tool▁sep｜>([^\s<{]{1,200})\s{1,8}```(?:json)?/y,
    read: (cursor: Cursor, name: string): RawCall[] =>
      closed(cursor, { name, arguments: objectAt(cursor) }, /```/y, "```"),
  },
  { name: "DeepSeek V3", opener: /<｜tool▁call▁begin｜>([^\s<]{1,200})<｜tool▁sep｜>/y, read: withArguments },
  {
    name: "Harmony",
    opener:
      /(?:<\|start\|>assistant)?(?:<\|channel\|>\w{1,20})? ?to=([^\s<]{1,200})(?:[ \w]|<\|(?:channel|constrain)\|>){0,60}<\|message\|>/y,
    read: withArguments,
  },
  {
    name: "Gemma",
    opener: /(?:<\|tool_call>|<start_function_call>)\s{0,8}call:([^\s<{(]{1,200})/y,
    read: withArguments,
  },
  {
    name: "Kimi",
    opener: /<\|tool_call_begin\|>\s{0,8}([^\s<]{1,200})\s{0,8}<\|tool_call_argument_begin\|>/y,
    read: withArguments,
  },
];

/** `name{…}` or `name(…)` with no marker, as a provider reports a call that it refused. */
export const UNMARKED: Format = {
  name: "unmarked",
  opener: /([\p{L}\p{N}_.-]{1,200})>?(?= ?[{(])/uy,
  read: withArguments,
};

/** The call that a JSON value spells out, if it is a name and arguments and nothing else. */
export function callIn(value: Json | undefined, argumentsOptional = false): RawCall | undefined {
  if (!isJsonObject(value)) return undefined;
  const { type: _type, id: _id, tool_call_id: _callId, thought: _thought, ...members } = value;
  const count = Object.keys(members).length;
  const wrapped = members.tool_call ?? members.function;
  if (wrapped !== undefined) return count === 1 ? callIn(wrapped, argumentsOptional) : undefined;
  const name = members.name ?? members.tool_name ?? members.action;
  const given = members.arguments ?? members.parameters ?? members.action_input;
  if (typeof name !== "string") return undefined;
  if (argumentsOptional && count === (members.arguments === null ? 2 : 1)) return { name, arguments: {} };
  return count === 2 && (typeof given === "string" || isJsonObject(given)) ? { name, arguments: given } : undefined;
}

/** Objects with a name and arguments: in an array, or one after another. */
export function jsonCalls(cursor: Cursor): RawCall[] {
  const calls: RawCall[] = [];
  do {
    const value = cursor.json();
    cursor.endOfValue();
    for (const item of Array.isArray(value) && value.length > 0 ? value : [value]) {
      const call = callIn(item, true);
      if (!call) throw new Unreadable("malformed", 'it is not an object of "name" and "arguments"');
      calls.push(call);
    }
  } while (calls.length <= MAX_TEXT_CALLS && cursor.take(/(?:;\s*)?(?=\{)/y));
  return calls;
}

/** The inside of `[get_weather(city="北京"), get_time()]`. */
function pythonCalls(cursor: Cursor): RawCall[] {
  const calls: RawCall[] = [];
  do calls.push({ name: toolName(cursor), arguments: cursor.keywords() });
  while (calls.length <= MAX_TEXT_CALLS && cursor.take(/,/y));
  if (calls.length <= MAX_TEXT_CALLS) cursor.expect(/]/y, '"]"');
  return calls;
}

function toolName(cursor: Cursor): string {
  return cursor.expect(NAME, "a tool's name")[0];
}

function objectAt(cursor: Cursor): JsonObject {
  const value = cursor.json();
  if (!isJsonObject(value)) throw new Unreadable("malformed", "the arguments are not an object");
  return value;
}

function withArguments(cursor: Cursor, name: string): RawCall[] {
  if (cursor.peek(/"/y)) return [{ name, arguments: JSON.stringify(cursor.json()) }];
  const given = cursor.peek(/\(/y) ? cursor.keywords() : objectAt(cursor);
  cursor.endOfValue();
  return [{ name, arguments: given }];
}

/** Without its closing tag, a list of tagged arguments may have been cut between two of them. */
function closed(cursor: Cursor, call: RawCall, closer: RegExp, what: string): RawCall[] {
  cursor.expect(closer, what);
  return [call];
}
