import { isJsonObject, type JsonSchema, type RawCall } from "../../core/index.ts";
import { objectIn, parseJson } from "./json-fields.ts";

const OTHERS = "other_arguments";
const AS_TEXT = new RegExp(String.raw`(?<=[{,]\s{0,40})"${OTHERS}"\s*:\s*("(?:[^"\\]|\\.)*")`);

/** Gemini's schemas cannot say that an object takes more than its listed members, so the others get one of their own. */
export function withOtherArguments(sent: JsonSchema, original: JsonSchema): JsonSchema {
  const properties = objectIn(sent.properties);
  if (!original.additionalProperties || OTHERS in properties) return sent;
  const others = { type: "string", description: "Any unlisted arguments, as a JSON object" };
  return { ...sent, properties: { ...properties, [OTHERS]: others } };
}

/** Puts them beside the listed ones. In the text, so that numbers keep every digit. */
export function unpackOtherArguments(call: RawCall): RawCall {
  const text = typeof call.arguments === "string" ? call.arguments : "";
  const found = AS_TEXT.exec(text);
  const packed = found && parseJson(found[1] ?? "");
  if (!found || typeof packed !== "string") return call;
  if (packed.trim() && !isJsonObject(parseJson(packed)))
    return { ...call, problem: `${OTHERS} must be a JSON object.` };
  const members = packed.trim().slice(1, -1).trim();
  const [before, after] = [text.slice(0, found.index), text.slice(found.index + found[0].length)];
  if (members) return { ...call, arguments: before + members + after };
  const isLast = after.trimStart().startsWith("}");
  return { ...call, arguments: isLast ? before.replace(/,\s*$/, "") + after : before + after.replace(",", "") };
}
