import { findCall, type JsonObject, sameJson, type Tool, type ToolContext } from "../../core/index.ts";
import { PLACEHOLDER } from "../../safety/vault.ts";
import { toJson } from "../../tools/to-json.ts";

/** A number that was redacted has become text. */
const HIDDEN = new RegExp(`"?${PLACEHOLDER.source}"?`);

/** A breaker is shared with live runs, and a retry would only meet the same recorded children. */
export function standInFor(tool: Tool): Tool {
  const { fallback, uses, run } = tool;
  const below = { fallback: fallback && standInFor(fallback), uses: uses?.map(standInFor) };
  const code: Tool["run"] = run && ((input, context) => run(input, { ...context, call: callAsRecorded(context) }));
  return { ...tool, ...below, run: code, breaker: undefined, retry: undefined };
}

/** A recording lacks the redacted values, so a call that differs from a recorded one only in those counts as that one. */
function callAsRecorded({ call, callId, runtime }: ToolContext): ToolContext["call"] {
  const { children = [], firstChild } = findCall(runtime.thread.run, callId) ?? {};
  const left = children.slice(firstChild).map((child) => child.call);
  return (tool, given, options) => {
    const input = toJson(given ?? {}) as JsonObject;
    const find = (fits: typeof couldHide): number =>
      left.findIndex((each) => each.tool === tool?.spec?.name && fits(each.input, input));
    const exact = find(sameJson);
    const at = exact < 0 ? find(couldHide) : exact;
    return call(tool, at < 0 ? given : (left.splice(at, 1)[0]?.input as typeof given), options);
  };
}

function couldHide(recorded: JsonObject, given: JsonObject): boolean {
  const [first = "", ...pieces] = JSON.stringify(recorded).split(HIDDEN);
  const [text, last] = [JSON.stringify(given), pieces.at(-1)];
  let at = first.length;
  const follows = (piece: string): boolean => {
    const found = text.indexOf(piece, at);
    at = found + piece.length;
    return found >= 0;
  };
  return last !== undefined && text.startsWith(first) && text.endsWith(last) && pieces.every(follows);
}
