import {
  type Example,
  type Message,
  type ModelRequest,
  observationText,
  type ProtocolName,
  plainTextOf,
  type RunningThread,
  sliceText,
  type ToolMessage,
} from "../../core/index.ts";
import { exampleMessages, protocolFor, reactHistory } from "../../protocols/index.ts";
import { UNTRUSTED_TEXT_RULE } from "../../safety/index.ts";
import { DEFAULT_INSTRUCTIONS } from "../instructions.ts";
import { isOutline, MAX_TASK_CHARS } from "./choose.ts";
import { FORMAT_EXAMPLES } from "./examples/index.ts";
import { focus } from "./focus.ts";
import { uses } from "./relevance.ts";
import { replyGrammar } from "./reply-grammar.ts";

const INSTRUCTIONS = "You answer questions. Use a tool when one helps, then answer from its result.";
const MAX_OUTPUT_TOKENS = 400;
const MAX_ERROR_CHARS = 300;
const MARKING = /^<untrusted [^\n]*\n|\n<\/untrusted>$/g;

/** What a small model is given in place of `request`. Pure, so that any past request can be rebuilt. */
export function guidedRequest(options: {
  readonly request: ModelRequest;
  readonly examples: readonly Example[];
  readonly protocol: ProtocolName;
  readonly thread: RunningThread;
}): ModelRequest {
  const { request, examples, protocol, thread } = options;
  const worked = examples.filter((example) => !isOutline(example));
  const showsCall = worked.some(({ calls }) => calls.length > 0);
  const shown = worked.length < examples.length && !showsCall ? [...worked, ...FORMAT_EXAMPLES] : worked;
  const history = simplified(request.messages, worked);
  const guided: ModelRequest = {
    ...request,
    instructions: request.instructions
      .replace(DEFAULT_INSTRUCTIONS, INSTRUCTIONS)
      .replace(`\n\n${UNTRUSTED_TEXT_RULE}`, ""),
    messages: [...simplified(exampleMessages(shown), []), ...history],
    tools: request.tools.filter(({ name }) => examples.some((example) => uses(example, name))),
    defaultTemperature: 0,
    maxOutputTokens: request.maxOutputTokens ?? MAX_OUTPUT_TOKENS,
  };
  const prepared = protocolFor(protocol).prepare(guided);
  if (protocol === "native") return prepared;

  const task = sliceText(plainTextOf(thread.run.input), 0, MAX_TASK_CHARS);
  const results = history.filter(
    (message): message is ToolMessage => message.role === "tool" && message.seq > thread.run.taskSeq,
  );
  const reads = (thread.config?.tools ?? []).filter(({ effect }) => effect === "read").map(({ name }) => name);
  const unshown = guided.tools.filter(({ name }) => !worked.some((example) => uses(example, name)));
  // The reply is read for labels only when the request had tools or calls.
  if (request.tools.length === 0 && !history.some(({ role }) => role === "tool")) return prepared;
  return {
    ...prepared,
    // The examples and the grammar teach the format better than a description of it.
    instructions: [guided.instructions, ...unshown.map(({ name, description }) => `${name}: ${description}`)].join(
      "\n",
    ),
    messages: reactHistory(guided.messages),
    grammar: replyGrammar(guided, examples, task, results, reads),
  };
}

/** Without what a small model would only copy into its answer: the date, hints, markings, and most of a long result. */
function simplified(messages: readonly Message[], examples: readonly Example[]): Message[] {
  let task = "";
  return messages.map((message) => {
    if (message.role === "assistant") return message;
    if (message.role === "user") {
      task = sliceText(plainTextOf(message.parts), 0, MAX_TASK_CHARS) || task;
      return { ...message, parts: message.parts.filter((part) => part.type !== "text" || part.note !== "date") };
    }
    const { tool } = message.call;
    const samples = examples
      .flatMap(({ calls }) => calls.filter((call) => call.tool === tool))
      .map(({ result }) => observationText({ tool, ok: true, data: result }));
    const whole = plainTextOf(message.parts).replace(MARKING, "");
    const text = message.ok ? focus(whole, task, samples) : sliceText(whole, 0, MAX_ERROR_CHARS);
    return { ...message, parts: [{ type: "text", text }] };
  });
}
