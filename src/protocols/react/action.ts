import { isJsonObject, type Json, type JsonObject, type RawCall, type ToolDefinition } from "../../core/index.ts";
import { excerpt, problems } from "../corrections.ts";
import { parseJson, unfence } from "../json/parse.ts";
import { attempt, Unreadable } from "../json/scanner.ts";
import { Cursor } from "../leaked/cursor.ts";
import { callIn } from "../leaked/formats.ts";
import { toolNamed } from "../read-call.ts";
import { nextLabel } from "./labels.ts";

/** A call, or the model's way of saying that it wants none, perhaps with its answer. */
export type Action = { readonly call: RawCall } | { readonly answer: string };

const NAME = /[^\s`*"'()[\]{}<（，,。；：]{1,200}/y;
const NO_TOOL =
  /(?:none|n\/a|null|no(?: tool| action)s?|(?:无需|不需要)\p{L}{0,12}|无|finish|final[ _]answer|最终答案)(?![\p{L}\w-])/iuy;
const INLINE_INPUT = /[，,；;]?\s{0,8}\*{0,2}(?:参数|action[ _]?input)\*{0,2}[:：]\*{0,2}/iy;
const OPENING_FENCE = /`{1,8}(?:json5?|python|js)?(?=\s*[{｛])/iy;

function isNoTool(name: string): boolean {
  NO_TOOL.lastIndex = 0;
  return NO_TOOL.exec(name)?.[0] === name;
}

/**
 * Reads what follows an Action label, and leaves the cursor after its input. Throws `Unreadable`.
 * `cut` says that the reply ended at the output limit, so input with no closing mark is not known to be whole.
 */
export function readAction(cursor: Cursor, tools: readonly ToolDefinition[], cut: boolean): Action {
  cursor.take(OPENING_FENCE);
  if (cursor.peek(/\{/y)) return readBlob(cursor, tools);
  cursor.take(/[`*"'[ ]{1,8}/y);
  const spaced = tools.find(({ name }) => name.includes(" ") && cursor.text.startsWith(name, cursor.at));
  const word = spaced?.name ?? cursor.peek(NAME)?.[0].replace(/[.:]$/, "") ?? "";
  const tool = toolNamed(word, tools);
  const noTool = tool ? undefined : cursor.take(NO_TOOL)?.[0];
  if (noTool) return { answer: answerAfter(cursor, /^(?:fin|最终)/i.test(noTool)) };
  if (!word) throw new Unreadable("malformed", "it names no tool");
  cursor.at += word.length;
  cursor.takeHere(/[`*"'\]。.:：]{1,8}/y);
  // A remark in brackets, when the real input follows.
  if (cursor.takeHere(/ ?[(（][^\n=:：{}"']{1,200}[)）](?=\s{1,8}\W{0,4}action[ _]input)/iy)) {
    cursor.repairs.push({ code: "action_repaired", message: "Dropped a remark after the tool's name." });
  }

  const inline = cursor.takeHere(/ ?(?=[(（])/y) && cursor.keywords();
  const labelled = takeInputLabel(cursor);
  if (inline && labelled && Object.keys(inline).length > 0) throw new Unreadable("malformed", "it has two inputs");
  if (inline && !labelled) {
    cursor.repairs.push({ code: "action_repaired", message: "Read the arguments from the Action line." });
    return { call: { name: word, arguments: inline } };
  }
  cursor.take(OPENING_FENCE);
  if (cursor.peek(/[{｛]/y)) return { call: { name: word, ...jsonInput(cursor) } };

  const plain = plainText(cursor);
  if (cut && cursor.atEnd()) throw new Unreadable("cut_off", "it ends at the output limit");
  if (plain && !labelled) throw new Unreadable("malformed", 'the name is not followed by "Action Input:"');
  return { call: { name: word, arguments: tool ? plainInput(plain, tool, cursor) : {} } };
}

/** `{"action": …, "action_input": …}`, as other frameworks' prompts have taught many models. */
function readBlob(cursor: Cursor, tools: readonly ToolDefinition[]): Action {
  const call = callIn(cursor.json());
  if (!call) throw new Unreadable("malformed", "it names no tool");
  cursor.endOfValue();
  cursor.repairs.push({ code: "action_repaired", message: "Read an action that was written as one JSON object." });
  return isNoTool(call.name) && !toolNamed(call.name, tools) ? { answer: soleText(call.arguments) } : { call };
}

function takeInputLabel(cursor: Cursor): boolean {
  const label = nextLabel(cursor.text, cursor.at);
  if (label?.kind !== "input" || cursor.text.slice(cursor.at, label.start).trim())
    return cursor.take(INLINE_INPUT) !== null;
  cursor.at = label.end;
  return true;
}

/** Broken JSON gets the same observation as it would in a native call. */
function jsonInput(cursor: Cursor): Omit<RawCall, "name"> {
  const start = cursor.at;
  const value = attempt(() => {
    const read = cursor.json();
    cursor.endOfValue();
    return read as JsonObject;
  });
  if (!(value instanceof Unreadable)) return { arguments: value };
  if (value.kind === "cut_off") throw value;
  cursor.at = start;
  return { arguments: {}, problem: problems.unreadable(value, plainText(cursor)) };
}

/** Up to the next label, without the start of a stop sequence that a server let through. */
function plainText(cursor: Cursor): string {
  const start = cursor.at;
  const { text } = cursor;
  const lineStart = text.lastIndexOf("\n", start) + 1;
  const onOwnLine = !text.slice(lineStart, start).trim();
  cursor.at = Math.max(start, nextLabel(text, onOwnLine ? lineStart : start)?.start ?? text.length);
  const plain = `${onOwnLine ? "\n" : ""}${text.slice(start, cursor.at).trimEnd()}`;
  const lastLine = plain.slice(Math.max(0, plain.lastIndexOf("\n")));
  if (!lastLine.trim() || !["\nObservation", "\n观察"].some((label) => label.startsWith(lastLine))) return plain.trim();
  cursor.repairs.push({ code: "text_dropped", message: "Dropped the start of a stop sequence." });
  return plain.slice(0, -lastLine.length).trim();
}

function plainInput(plain: string, { inputSchema }: ToolDefinition, cursor: Cursor): JsonObject {
  const names = isJsonObject(inputSchema.properties) ? Object.keys(inputSchema.properties) : [];
  const required = Array.isArray(inputSchema.required) ? inputSchema.required : [];
  if (/^(?:\(?(?:none|n\/a|null|无)\)?[。.]?)?$/i.test(plain)) return {};

  if (names.includes(/^([^\s=:：]{1,200}) ?[=:：]/.exec(plain)?.[1] ?? "")) {
    const pairs = new Cursor(`(${plain.replace(/。$/, "")})`);
    const given = attempt(() => pairs.keywords());
    if (given instanceof Unreadable || !pairs.atEnd()) throw notAnObject(plain);
    cursor.repairs.push({ code: "action_repaired", message: "Read key=value pairs as the arguments." });
    return given;
  }
  const [only, other] = names.length === 1 ? names : required;
  const text = unfence(plain).replace(/^`([^`]*)`$/, "$1");
  if (only === undefined || other !== undefined || /\n|^"?\{|"\s*:|^\w+ ?= ?["']/.test(text)) throw notAnObject(plain);
  const quoted = /^["'“[]/.test(text) ? parseJson(text) : { value: text };
  if (quoted instanceof Unreadable) throw quoted;
  cursor.repairs.push({ code: "action_repaired", message: `Read the plain input as the argument "${only}".` });
  return { [only]: quoted.value };
}

function notAnObject(plain: string): Unreadable {
  return new Unreadable("malformed", `its input is not a JSON object: ${excerpt(plain)}`);
}

/** The answer in `finish(answer="…")`, `Finish[…]` or an Action Input. "None" and its like carry no answer. */
function answerAfter(cursor: Cursor, finishes: boolean): string {
  cursor.takeHere(/[`*"':：]{1,8}/y);
  if (!finishes) return "";
  takeInputLabel(cursor);
  const plain = plainText(cursor);
  if (plain.startsWith("[") && plain.endsWith("]")) return plain.slice(1, -1).trim();
  if (!/^[({"]/.test(plain)) return plain;
  const keywords = attempt(() => new Cursor(plain).keywords());
  if (!(keywords instanceof Unreadable)) return soleText(keywords);
  const parsed = parseJson(plain.replace(/^\((.*)\)$/s, "$1"));
  return parsed instanceof Unreadable ? "" : soleText(parsed.value);
}

function soleText(value: Json): string {
  const [only, other] = isJsonObject(value) ? Object.values(value) : [value];
  return typeof only === "string" && other === undefined ? only : JSON.stringify(value).replace(/^\{\}$/, "");
}
