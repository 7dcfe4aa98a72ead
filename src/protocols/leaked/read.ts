import { isJsonObject, type Json, type ModelRequest, type RawCall, type Repair } from "../../core/index.ts";
import { faults } from "../corrections.ts";
import type { Found } from "../found.ts";
import { parseJson } from "../json/parse.ts";
import { attempt, Unreadable } from "../json/scanner.ts";
import { MAX_TEXT_CALLS } from "../limits.ts";
import { toolNamed } from "../read-call.ts";
import { withoutEndToken } from "../thinking.ts";
import { Cursor } from "./cursor.ts";
import { callIn, FORMATS, type Format, jsonCalls, UNMARKED, WRAPPER } from "./formats.ts";
import { nextMarker, RESULT_MARKER } from "./markers.ts";

const BARE_JSON: Format = { name: "bare JSON", opener: /(?=[{[])/y, read: jsonCalls };
/** The start of a call in JSON, for telling a broken one from a broken answer. */
const CALL_HEAD =
  /^[[\s]{0,20}\{.{0,40}?["'](?:name|action)["']: ?["']([^"']{1,200})["'],\s{0,20}["'](?:arguments|parameters|action_input)["']/s;

/** The calls that a model left in its text, a fault if it tried and failed, or undefined for ordinary text. */
export function readLeaked(text: string, request: ModelRequest, rejected = false): Found | undefined {
  const body = text.trim();
  if (/^[{[]\s*["'{]/.test(body)) {
    if (startsWithCall(body, request)) return readFrom(body, 0, request, BARE_JSON);
    // Markers inside the strings of a JSON answer are data.
    if (!(parseJson(body) instanceof Unreadable)) return undefined;
  }
  if (rejected && new Cursor(body).peek(UNMARKED.opener)) return readFrom(body, 0, request, UNMARKED);
  // Harmony's prompt ends in the middle of a header, so a call may start with its recipient.
  const start = body.startsWith("to=functions.") ? 0 : nextMarker(body);
  return start < 0 ? undefined : readFrom(body, start, request);
}

function startsWithCall(body: string, { tools, outputSchema }: ModelRequest): boolean {
  const cursor = new Cursor(body);
  const value = attempt(() => cursor.json());
  if (value instanceof Unreadable)
    return !outputSchema && toolNamed(CALL_HEAD.exec(body)?.[1] ?? "", tools) !== undefined;
  if (cursor.peek(/<\/tool_call>/y)) return true;
  const first: Json | undefined = Array.isArray(value) ? value[0] : value;
  const call = callIn(first);
  if (!call || !toolNamed(call.name, tools) || !cursor.peek(/$|[;{<]/y)) return false;
  if (!outputSchema) return true;
  // It is a call only if it cannot be the answer.
  const { required } = outputSchema;
  return isJsonObject(value) && Array.isArray(required) && required.some((key) => !Object.hasOwn(value, key));
}

function readFrom(body: string, start: number, { tools }: ModelRequest, first?: Format): Found {
  const text = withoutEndToken(body.slice(0, start));
  const cursor = new Cursor(body, start);
  if (cursor.peek(RESULT_MARKER)) return { text: "", fault: faults.inventedResult() };
  const calls = attempt(() => readCalls(cursor, first));
  if (calls instanceof Unreadable) {
    if (calls.kind === "cut_off") return { text, fault: faults.cutOffCall() };
    return { text: calls.kind === "limit" ? text : beforeResult(body), fault: faults.unparsed(calls.detail) };
  }
  const unknown = calls.find(({ name }) => !toolNamed(name, tools));
  if (unknown) return { text: beforeResult(body), fault: faults.unknownTool(unknown.name, tools) };
  return { text, calls, repairs: cursor.repairs };
}

/** All of the calls or none: running some would leave the model believing that the others ran too. */
function readCalls(cursor: Cursor, first: Format | undefined): RawCall[] {
  let calls: RawCall[] = [];
  let gaps = 0;
  let formats = first ? [first] : FORMATS;
  for (; ; formats = FORMATS) {
    while (cursor.take(WRAPPER));
    const format = formats.find(({ opener }) => cursor.peek(opener));
    if (format) {
      calls = calls.concat(readFormat(cursor, format));
      if (calls.length > MAX_TEXT_CALLS) throw new Unreadable("limit", `over the limit of ${MAX_TEXT_CALLS} calls`);
      continue;
    }
    if (calls.length === 0) {
      const isStrayCloser = cursor.atEnd() && cursor.text.endsWith("</tool_call>");
      throw isStrayCloser ? new Unreadable("malformed", "its opening tag is missing") : cursor.unexpected("a call");
    }
    if (cursor.atEnd()) return calls;
    // Calls after a result that the model made up depend on it, so they are dropped.
    const next = cursor.peek(RESULT_MARKER) ? -1 : nextMarker(cursor.text, cursor.at);
    if (next === cursor.at || ++gaps > MAX_TEXT_CALLS) throw cursor.unexpected("a call");
    if (cursor.repairs.at(-1) !== TEXT_DROPPED) cursor.repairs.push(TEXT_DROPPED);
    if (next < 0 || /^\W{0,4}(?:Observation|观察)/m.test(cursor.text.slice(cursor.at, next))) return calls;
    cursor.at = next;
  }
}

const TEXT_DROPPED: Repair = { code: "text_dropped", message: "Dropped what the model wrote after its call." };

function readFormat(cursor: Cursor, { name, opener, read }: Format): RawCall[] {
  const before = cursor.repairs.length;
  const calls = read(cursor, cursor.take(opener)?.[1] ?? "");
  // Bare keys and Python's literals are these formats' own syntax, not slips.
  if (name === "Gemma" || name === "LFM") cursor.repairs.length = before;
  cursor.repairs.push({ code: "call_recovered", message: `Read a call from the reply's text (${name} format).` });
  return calls;
}

/** A reply that is kept so that it can be corrected must not bring a made-up result into the history. */
function beforeResult(body: string): string {
  const at = body.search(new RegExp(RESULT_MARKER.source));
  return at < 0 ? body : body.slice(0, at).trimEnd();
}
