import type Anthropic from "@anthropic-ai/sdk";
import { TRAIN } from "../provider.test-kit.ts";

// The compiler holds everything here to the official SDK's types. The tests serve these events, and require that
// what is sent equals these requests.

type Event = Anthropic.RawMessageStreamEvent;
type Request = Anthropic.MessageCreateParamsStreaming;
/** A block as it opens, then its deltas. */
type Block = readonly [Anthropic.RawContentBlockStartEvent["content_block"], ...Anthropic.RawContentBlockDelta[]];

const USAGE: Anthropic.Usage = {
  input_tokens: 40,
  cache_read_input_tokens: 900,
  cache_creation_input_tokens: 60,
  output_tokens: 1,
  cache_creation: null,
  inference_geo: null,
  output_tokens_details: null,
  server_tool_use: null,
  service_tier: null,
  speed: null,
};
const FINAL_USAGE: Anthropic.MessageDeltaUsage = {
  input_tokens: null,
  cache_read_input_tokens: null,
  cache_creation_input_tokens: null,
  output_tokens: 70,
  output_tokens_details: { thinking_tokens: 30 },
  server_tool_use: null,
};
const NO_STOP = { container: null, stop_details: null, stop_reason: null, stop_sequence: null };

export function message(content: Anthropic.ContentBlock[]): Anthropic.Message {
  return {
    ...NO_STOP,
    id: "msg_1",
    type: "message",
    role: "assistant",
    model: "m",
    diagnostics: null,
    content,
    usage: USAGE,
  };
}

/** Without a reason, the stream breaks off after its blocks. */
export function streamOf(blocks: readonly Block[], reason?: Anthropic.StopReason): string {
  const events: Event[] = [{ type: "message_start", message: message([]) }];
  for (const [index, [content_block, ...deltas]] of blocks.entries()) {
    events.push({ type: "content_block_start", index, content_block });
    for (const delta of deltas) events.push({ type: "content_block_delta", index, delta });
    events.push({ type: "content_block_stop", index });
  }
  if (reason) {
    events.push({ type: "message_delta", delta: { ...NO_STOP, stop_reason: reason }, usage: FINAL_USAGE });
    events.push({ type: "message_stop" });
  }
  const framed = events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
  return framed.join('event: ping\ndata: {"type":"ping"}\n\n');
}

export function text(words: string): Block {
  return [
    { type: "text", text: "", citations: null },
    { type: "text_delta", text: words },
  ];
}

export function toolUse(id: string, ...fragments: string[]): Block {
  const deltas = fragments.map(
    (partial_json): Anthropic.InputJSONDelta => ({ type: "input_json_delta", partial_json }),
  );
  return [{ type: "tool_use", id, name: TRAIN.name, input: {}, caller: { type: "direct" } }, ...deltas];
}

function thinking(signature: string, ...thoughts: string[]): Block {
  const deltas = thoughts.map((thought): Anthropic.ThinkingDelta => ({ type: "thinking_delta", thinking: thought }));
  return [{ type: "thinking", thinking: "", signature: "" }, ...deltas, { type: "signature_delta", signature }];
}

export const THINKS_AND_CALLS = streamOf(
  [
    thinking("b25l", "先看", "表\n"),
    [{ type: "redacted_thinking", data: "AAEC" }],
    text("我查查。"),
    toolUse("toolu_1", "", '{"to":"西', '安"}'),
    thinking("dHdv"),
    toolUse("toolu_2"),
  ],
  "tool_use",
);

export const OVERLOADED: Anthropic.ErrorResponse = {
  type: "error",
  error: { type: "overloaded_error", message: "Overloaded" },
  request_id: null,
};

const cache_control: Anthropic.CacheControlEphemeral = { type: "ephemeral" };
const COMMON = {
  model: "m",
  stream: true,
  system: [{ type: "text", text: "Help.", cache_control }],
  tools: [{ name: TRAIN.name, description: TRAIN.description, input_schema: TRAIN.inputSchema }],
} satisfies Partial<Request>;

/** What follows `THINKS_AND_CALLS`. The runtime words both parameters. */
export function requestAfterCalls(instructions: string, date: string): Request {
  const result = (tool_use_id: string, words: string): Anthropic.ToolResultBlockParam => ({
    type: "tool_result",
    tool_use_id,
    content: [{ type: "text", text: words }],
  });
  return {
    ...COMMON,
    system: [{ type: "text", text: instructions, cache_control }],
    max_tokens: 34_000,
    thinking: { type: "enabled", budget_tokens: 2_000, display: "summarized" },
    messages: [
      {
        role: "user",
        content: [
          { type: "text", text: "下一班车几点？" },
          { type: "text", text: date, cache_control },
        ],
      },
      {
        role: "assistant",
        content: [
          { type: "thinking", thinking: "先看表\n", signature: "b25l" },
          { type: "redacted_thinking", data: "AAEC" },
          { type: "text", text: "我查查。" },
          { type: "tool_use", id: "toolu_1", name: TRAIN.name, input: { to: "西安" } },
          { type: "thinking", thinking: "", signature: "dHdv" },
          { type: "tool_use", id: "toolu_2", name: TRAIN.name, input: {} },
        ],
      },
      { role: "user", content: [result("toolu_1", "G1 08:15"), { ...result("toolu_2", "G2 08:15"), cache_control }] },
    ],
  };
}

export const CLOSED_SCHEMA = { type: "object", properties: {}, additionalProperties: false };

/** The fields and blocks that a plain tool loop does not use. */
export const REQUEST_WITH_THE_REST: Request = {
  ...COMMON,
  max_tokens: 500,
  thinking: { type: "disabled" },
  tool_choice: { type: "none" },
  output_config: { format: { type: "json_schema", schema: CLOSED_SCHEMA } },
  messages: [
    {
      role: "user",
      content: [
        { type: "image", source: { type: "base64", media_type: "image/png", data: "AAEC" } },
        { type: "image", source: { type: "url", url: "https://example.com/a.png" }, cache_control },
      ],
    },
    { role: "assistant", content: [{ type: "tool_use", id: "c", name: TRAIN.name, input: {} }] },
    {
      role: "user",
      content: [
        {
          type: "tool_result",
          tool_use_id: "c",
          is_error: true,
          content: [{ type: "text", text: "(no text)" }],
          cache_control,
        },
      ],
    },
  ],
};

export const TOOL_CHOICES: Anthropic.ToolChoice[] = [{ type: "any" }, { type: "tool", name: TRAIN.name }];

export const RESULT_WITH_IMAGE: Partial<Anthropic.ToolResultBlockParam> = {
  type: "tool_result",
  content: [
    { type: "text", text: "Attached: a.png" },
    { type: "image", source: { type: "base64", media_type: "image/png", data: "AAEC" } },
  ],
};

export const ADAPTIVE_WITH_STOP: Partial<Request> = {
  thinking: { type: "adaptive", display: "summarized" },
  stop_sequences: ["Observation:"],
};

export const LEAST_THINKING: Partial<Request>[] = [
  { thinking: { type: "between_tools" } },
  { thinking: { type: "adaptive", display: "summarized" }, output_config: { effort: "low" } },
];
