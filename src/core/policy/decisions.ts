import type { Decision, Pending } from "../events.ts";
import { isJsonObject } from "../json.ts";
import { hostOf } from "./approval.ts";

const FITTING: Readonly<Record<Pending["type"], readonly Decision["type"][]>> = {
  approval: ["approve", "deny"],
  question: ["answer", "deny"],
  input: ["input", "deny"],
  unknown_outcome: ["happened", "retry", "deny"],
  code_changed: ["happened", "retry", "deny"],
};

const KEYS: Readonly<Record<Decision["type"], readonly string[]>> = {
  approve: ["input", "remember"],
  deny: ["reason"],
  answer: ["text"],
  input: ["data"],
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
  if (decision.type === "deny" && !["string", "undefined"].includes(typeof decision.reason))
    return "A reason must be text.";
  if (decision.type === "input" && decision.data === undefined) return "Input needs its data.";
  if (decision.type !== "approve") return undefined;
  if (decision.input !== undefined && !isJsonObject(decision.input)) return "Edited arguments must be an object.";
  if (![undefined, "tool", "host"].includes(decision.remember)) return '"remember" takes "tool" or "host".';
  if (decision.remember === "host" && !(pending.type === "approval" && hostOf(pending.address))) {
    return `${pending.id} names no host to remember.`;
  }
  return undefined;
}

/** What is needed, in a sentence. */
export function needOf(pending: Pending): string {
  switch (pending.type) {
    case "approval":
      return `${pending.tool} needs approval.`;
    case "question":
      return `An answer is needed: ${pending.question}`;
    case "input":
      return `Input is needed: ${pending.name}.`;
    case "unknown_outcome":
      return `Nobody knows whether ${pending.tool} took effect.`;
    case "code_changed":
      return `The code of ${pending.tool} has changed since this call began.`;
  }
}
