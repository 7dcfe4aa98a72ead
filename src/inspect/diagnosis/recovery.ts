import { type CallState, type Failure, hashJson, type JsonObject, leavesOf } from "../../core/index.ts";
import { stepOfCall } from "../history.ts";
import { groupsOf } from "./case.ts";

/** What came after a call that failed. */
export interface Sequel {
  readonly recovered: boolean;
  readonly laterCallId?: string;
  readonly laterDiffers?: readonly string[];
}

/** That a tool works for other arguments does not show that the failed call's job was done. */
export function sequelsIn(calls: readonly CallState[]): (call: CallState, failure: Failure, meant?: string) => Sequel {
  const endOf = ({ result }: CallState): number => result?.seq ?? 0;
  const worked = calls.filter(({ result }) => result?.observation.ok).sort((left, right) => endOf(left) - endOf(right));
  const byTool = new Map(groupsOf(worked, ({ tool }) => tool).map(({ all, first }) => [first.tool, all]));
  const lastWorked = new Map(worked.map((call) => [hashJson([call.tool, call.input]), endOf(call)]));
  return (call, failure, meant = "") => {
    if ((lastWorked.get(hashJson([meant, call.input])) ?? 0) > endOf(call)) return { recovered: true };
    const next = byTool.get(meant)?.find(({ seq }) => seq > endOf(call));
    if (!next) return { recovered: false };
    const names = Object.keys({ ...call.input, ...next.input });
    const differing = names.filter((name) => hashJson(call.input[name]) !== hashJson(next.input[name]));
    const wasMisshapen = failure.code === "invalid_input" || failure.code === "unknown_tool";
    const isPrompt = stepOfCall(next.call.id) <= stepOfCall(call.call.id) + 2;
    if (wasMisshapen && isPrompt && keepsValues(call.input, next.input)) return { recovered: true };
    return { recovered: false, laterCallId: next.call.id, laterDiffers: differing };
  };
}

/** Whether the same values are there, under whatever names, types or nesting: `{ town: ["Oslo"] }` and `{ city: "oslo" }`. */
function keepsValues(earlier: JsonObject, later: JsonObject): boolean {
  const valuesOf = (input: JsonObject): string[] =>
    Array.from(leavesOf(input), ({ text }) => text.trim().toLowerCase());
  const kept = new Set(valuesOf(later));
  return valuesOf(earlier).every((value) => value === "" || kept.has(value));
}
