import {
  isJsonObject,
  type Json,
  type JsonObject,
  type Message,
  type ModelReply,
  type ModelRequest,
  type Reading,
  type Repair,
  runtimeNote,
  type ToolDefinition,
  type Validation,
} from "../core/index.ts";
import { departure, holds } from "./grounding.ts";
import { readJsonReply } from "./json/parse.ts";
import { nextMarker } from "./leaked/markers.ts";
import { readReact } from "./react/read.ts";
import { readCall } from "./read-call.ts";
import { heldToChoice } from "./read-reply.ts";
import { restateAgain, restateInstructions } from "./restate-prompt.ts";
import { splitThinking } from "./thinking.ts";

const ATTEMPTS = 2;
const MAX_RESTATED_CHARS = 20_000;
const RESTATED: Repair = { code: "restated", message: "A model restated a reply that could not be read." };

/**
 * Has a model turn an unreadable reply into one call or an answer, asking at most twice. The model may only rearrange:
 * whatever it gives that the reply does not hold is refused. Rejects when `ask` does.
 */
export async function restate(
  text: string,
  request: ModelRequest,
  ask: (request: ModelRequest) => Promise<ModelReply>,
): Promise<Reading | undefined> {
  const source = restatable(text, request);
  if (!source) return undefined;
  const instructions = restateInstructions(request.tools);
  let messages: Message[] = [{ role: "user", parts: [{ type: "text", text: source }], seq: 0 }];
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const reply = await ask({ instructions, messages, tools: [], defaultTemperature: 0 });
    const { body } = splitThinking(reply.text, false);
    const json = readJsonReply(body);
    if (reply.finish !== "stop" || (json.ok && isJsonObject(json.value) && json.value.unclear)) return undefined;
    const reading = json.ok ? readRestated(json.value, source, request.tools) : json;
    if (reading.ok) return heldToChoice(reading.value, request);
    const said: Message[] = body.trim()
      ? [{ role: "assistant", parts: [{ type: "text", text: body }], calls: [], seq: 0 }]
      : [];
    messages = [...messages, ...said, runtimeNote(restateAgain(reading.problem), 0)];
  }
  return undefined;
}

/** The attempt without its reasoning or any made-up result, provided that it is whole and holds one call at most. */
function restatable(text: string, request: ModelRequest): string | undefined {
  if (request.toolChoice === "none" || request.tools.length === 0) return undefined;
  const { body } = splitThinking(text, false);
  const { fault, text: attempted } = readReact(body, request, false);
  if (fault && fault.code !== "unparsed" && fault.code !== "no_answer") return undefined;
  const source = fault?.code === "unparsed" ? attempted : body;
  if (source.length > MAX_RESTATED_CHARS) return undefined;
  // Without a tool's name, only a muddled Action line can still turn out to be an answer.
  const namesTool = request.tools.some(({ name }) => holds(source, name));
  if (!namesTool && (fault?.code !== "unparsed" || nextMarker(source) >= 0)) return undefined;
  const count = (pattern: RegExp): number => source.match(pattern)?.length ?? 0;
  const leftOpen =
    count(/[{[(（｛“]/g) > count(/[}\])）｝”]/g) ||
    count(/(?<!\\)"/g) % 2 === 1 ||
    count(/<(?:parameter|arg_value|function=)/g) > count(/<\/(?:parameter|arg_value|function)>/g);
  const several = count(/<tool_call>|\[TOOL_CALLS\]|invoke name=|call[_▁]begin|<\|tool_call>/g) > 1;
  return leftOpen || several ? undefined : source.trim();
}

function readRestated(json: Json, source: string, tools: readonly ToolDefinition[]): Validation<Reading> {
  const refuse = (problem: string): Validation<Reading> => ({ ok: false, problem });
  const { tool: name, input: given = {}, answer } = isJsonObject(json) ? json : ({} as JsonObject);
  const named = tools.filter((tool) => holds(source, tool.name));
  if (name === undefined && typeof answer === "string") {
    if (named.length > 0) return refuse("The reply asks for a tool; it is not an answer.");
    if (!answer.trim() || !source.includes(answer)) return refuse("The answer is not copied from the reply.");
    return { ok: true, value: { text: answer, calls: [], repairs: [RESTATED] } };
  }
  const tool = named.find((candidate) => candidate.name === name);
  if (!tool || !isJsonObject(given))
    return refuse('"tool" must be a tool that the reply names, and "input" an object.');
  const { call, repairs } = readCall({ name: tool.name, arguments: given }, tools);
  const problem = call.problem ?? departure(given, source, tool);
  return problem ? refuse(problem) : { ok: true, value: { text: "", calls: [call], repairs: [RESTATED, ...repairs] } };
}
