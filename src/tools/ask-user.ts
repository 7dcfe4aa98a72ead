import type { Tool } from "../core/index.ts";
import { tool } from "./tool.ts";

/** Lets the model ask a question. The run waits until a person answers, and the answer is the observation. */
export function askUser(): Tool {
  const asking = tool({
    name: "ask_user",
    description: "Only after other tools have failed: get a missing detail from the user.",
    input: { type: "object", properties: { question: { type: "string", minLength: 1 } }, required: ["question"] },
    effect: "read",
    trusted: true,
  });
  return { ...asking, spec: { ...asking.spec, kind: "question" } };
}
