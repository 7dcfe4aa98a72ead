import { type ReplyFault, sliceText, type ToolDefinition } from "../core/index.ts";
import type { Unreadable } from "./json/scanner.ts";

const EXCERPT_CHARS = 200;

export function excerpt(text: string): string {
  return text.length > EXCERPT_CHARS ? `${sliceText(text, 0, EXCERPT_CHARS)}…` : text;
}

export function inexactNumber({ path, digits }: { readonly path: string; readonly digits: string }): string {
  return `${excerpt(digits)} has more digits than the number in ${excerpt(path) || "the answer"} can hold exactly`;
}

/** Why one call does not run, worded for the model. */
export const problems = {
  cutOff:
    "This call was cut off before its arguments were complete, so it did not run. " +
    "Send it again whole; if it is long, do the work in smaller calls.",
  notACall:
    'Nothing ran. Give exactly {"name": the name of a tool that you found, "input": an object of its arguments}.',
  otherTool: (tool: string): string => `You had to call ${tool} in this step, so this call did not run.`,
  unreadable({ kind, detail }: Unreadable, source: string): string {
    if (kind === "cut_off") return problems.cutOff;
    if (kind === "limit") return `The arguments are ${detail}, so the call did not run. Do the work in smaller calls.`;
    return (
      `The arguments are not a valid JSON object (${detail}), so the call did not run. ` +
      `Send it again, with quotes and backslashes inside strings escaped. You sent: ${excerpt(source)}`
    );
  },
} as const;

const fault = (code: ReplyFault["code"], message: string): ReplyFault => ({ code, message });

/** Why a whole reply is of no use, worded for the model. */
export const faults = {
  empty: (): ReplyFault => fault("empty", "Your reply was empty. Call a tool or give your answer."),
  onlyReasoning: (): ReplyFault =>
    fault("empty", "Your reply held only reasoning. Call a tool or give your answer, outside your reasoning."),
  callInReasoning: (): ReplyFault =>
    fault("empty", "You wrote a tool call inside your reasoning, where it does not run. Make the call after it."),
  cutOffCall: (): ReplyFault => fault("cut_off", problems.cutOff),
  cutOffReply: (): ReplyFault =>
    fault("cut_off", "Your reply reached the output limit before it was complete. Reply again, more briefly."),
  repeating: (): ReplyFault =>
    fault("repeating", "Your reply began to repeat itself and was stopped. Reply again, briefly."),
  inventedResult: (): ReplyFault =>
    fault(
      "invented_result",
      "You wrote a tool's result yourself, and it was discarded. Call the tool and wait for it.",
    ),
  inventedObservation: (): ReplyFault =>
    fault(
      "invented_result",
      'You wrote an Observation yourself, and it was discarded. Write an "Action:" and stop, or start with "Final Answer:".',
    ),
  callsForbidden: (): ReplyFault =>
    fault("no_answer", "No tool can run now, and that call did not. Give your answer from what you have."),
  callRequired: (tool = "a tool"): ReplyFault =>
    fault("no_answer", `You had to call ${tool} first, so that answer was not accepted. Make the call now.`),
  noAnswer: (): ReplyFault =>
    fault(
      "no_answer",
      'You gave neither an action nor an answer. Write an "Action:", or "Final Answer:" and your answer.',
    ),
  unparsed: (detail: string): ReplyFault =>
    fault("unparsed", `Your tool call could not be read (${detail}), so nothing ran. Make the call again.`),
  unparsedAction: (detail: string): ReplyFault =>
    fault(
      "unparsed",
      `Your action could not be read (${detail}), so nothing ran. Write "Action:" with only the tool's name, ` +
        'then "Action Input:" with one JSON object on the next line. To answer, write "Final Answer:".',
    ),
  unknownTool: (name: string, tools: readonly ToolDefinition[]): ReplyFault =>
    faults.unparsed(`there is no tool "${excerpt(name)}"; the tools are ${tools.map((tool) => tool.name).join(", ")}`),
} as const;
