import { hostOf } from "./approval.ts";
import type { Decision, Pending } from "./events.ts";
import { isJsonObject } from "./json.ts";

const FITTING: Readonly<Record<Pending["type"], readonly Decision["type"][]>> = {
  approval: ["approve", "deny"],
  question: ["answer", "deny"],
  unknown_outcome: ["happened", "retry", "deny"],
};

const KEYS: Readonly<Record<Decision["type"], readonly string[]>> = {
  approve: ["input", "remember"],
  deny: ["reason"],
  answer: ["text"],
  happened: ["result"],
  retry: [],
};

/** What is wrong with answering this request with this decision, if anything. Decisions often arrive as raw JSON. */
export function decisionProblem(pending: Pending, decision: Decision): string | undefined {
  const fitting = FITTING[pending.type];
  if (!fitting.includes(decision?.type)) {
    return `${pending.id} takes one of ${fitting.join(", ")}, not ${JSON.stringify(decision?.type)}.`;
  }
  // Ignored, an edit under another name would let the call run with the arguments that the person turned down.
  const known = KEYS[decision.type];
  const stray = Object.keys(decision).find((key) => key !== "type" && !known.includes(key));
  if (stray !== undefined) {
    const advice = decision.type === "approve" ? ' Edited arguments go in "input".' : "";
    return `The decision ${decision.type} has no key ${JSON.stringify(stray)}. It has: ${["type", ...known].join(", ")}.${advice}`;
  }
  if (decision.type === "answer" && typeof decision.text !== "string") return "An answer needs its text.";
  if (decision.type !== "approve") return undefined;
  if (decision.input !== undefined && !isJsonObject(decision.input)) return "Edited arguments must be an object.";
  if (![undefined, "tool", "host"].includes(decision.remember)) return '"remember" takes "tool" or "host".';
  if (decision.remember === "host" && !(pending.type === "approval" && hostOf(pending.address))) {
    return `${pending.id} names no host to remember.`;
  }
  return undefined;
}
