import type { ElicitRequestFormParams, InputResponseView } from "@modelcontextprotocol/server";
import type { Decision, Json, JsonSchema, Pending } from "../../core/index.ts";
import { describePending, withMasks } from "../agent-as-tool.ts";

type Form = Pick<ElicitRequestFormParams, "message" | "requestedSchema">;

const FIELDS = {
  approval: { type: "boolean", title: "Approve", default: false },
  question: { type: "string", title: "Your answer" },
  unknown_outcome: {
    type: "string",
    title: "What now?",
    oneOf: [
      { const: "happened", title: "It took effect" },
      { const: "retry", title: "It did not: run it again" },
      { const: "deny", title: "It did not, and should not" },
    ],
  },
  input: { type: "string", title: "The input, as JSON or plain text" },
  code_changed: {
    type: "string",
    title: "What now?",
    oneOf: [
      { const: "happened", title: "Its work is done" },
      { const: "retry", title: "The code is as it was: run it again" },
      { const: "deny", title: "Give the call up" },
    ],
  },
} satisfies Record<Pending["type"], Form["requestedSchema"]["properties"][string]>;

/** Characters that could hide or reorder part of what a person is about to approve. */
const INVISIBLE = /[^\P{Cc}\n\t]|[\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** The form that the client shows to its user, never to its model. */
export function formFor(pending: Pending, runId: string, problem?: string): Form {
  const lines = [`The agent ${describePending(pending)}`, `Run ${runId}, call ${pending.id}.`];
  if ("why" in pending) lines.push(pending.why);
  if (pending.type === "input") {
    const refusal = problem ?? pending.problem;
    if (pending.schema) lines.push(`Schema: ${JSON.stringify(pending.schema)}`);
    if (refusal) lines.push(`The last input was refused. ${refusal}`);
  }
  if (pending.type === "approval") {
    const { validated, address, taintedValues = [], preview } = pending;
    if (validated !== undefined) lines.push(`It runs with: ${JSON.stringify(validated)}`);
    if (address) lines.push(`Address: ${address}`);
    if (taintedValues.length > 0) lines.push(`From untrusted text: ${taintedValues.map((it) => it.path).join(", ")}`);
    if (preview) lines.push(`Preview:\n${preview}`);
  }
  const spelt = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return {
    message: withMasks(lines.join("\n"), pending).replace(INVISIBLE, spelt),
    requestedSchema: { type: "object", properties: { decision: FIELDS[pending.type] }, required: ["decision"] },
  };
}

/** Nothing when the form was dismissed or its answer is not clear, which leaves the run waiting. */
export function decisionFrom(pending: Pending, response: InputResponseView): Decision | undefined {
  const { type } = pending;
  if (response.kind !== "elicit" || response.action === "cancel") return undefined;
  // Denying any other request gives up a call that is half done, or that a webhook may yet finish.
  if (response.action === "decline") return type === "approval" || type === "question" ? { type: "deny" } : undefined;
  const given = response.content?.decision;
  if (type === "approval") return typeof given === "boolean" ? { type: given ? "approve" : "deny" } : undefined;
  if (type === "question") return typeof given === "string" ? { type: "answer", text: given } : undefined;
  if (type === "input") return typeof given === "string" ? { type, data: dataOf(given, pending.schema) } : undefined;
  return given === "happened" || given === "retry" || given === "deny" ? { type: given } : undefined;
}

function dataOf(text: string, schema: JsonSchema | undefined): Json {
  try {
    return Object(schema).type === "string" ? text : JSON.parse(text);
  } catch {
    return text;
  }
}
