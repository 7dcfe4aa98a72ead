import type { ChatCompletionToolChoiceOption } from "openai/resources/chat/completions";
import type { Responses } from "openai/resources/responses/responses";
import { TRAIN } from "../provider.test-kit.ts";

// The compiler holds everything here to the official SDK's types. The tests serve these events, and require that
// what is sent equals these requests.

type Event = Responses.ResponseStreamEvent;
type Unnumbered<Each = Event> = Each extends unknown ? Omit<Each, "sequence_number"> : never;
/** The SDK's type requires an `id`, which the API looks up among stored items. Its other members are held to. */
type Reasoning = Omit<Responses.ResponseReasoningItem, "id">;
type Request = Omit<Responses.ResponseCreateParamsStreaming, "input"> & {
  input: (Responses.ResponseInputItem | Reasoning)[];
};

/** An item as it opens, the deltas that fill it, and as it is finished. */
interface Streamed {
  readonly added: Responses.ResponseOutputItem;
  deltas(output_index: number): Unnumbered[];
  readonly done: Responses.ResponseOutputItem;
}

const USAGE: Responses.ResponseUsage = {
  input_tokens: 900,
  input_tokens_details: { cached_tokens: 600, cache_write_tokens: 100 },
  output_tokens: 70,
  output_tokens_details: { reasoning_tokens: 30 },
  total_tokens: 970,
};

/** As it is on the wire: `output_text` is the SDK's own addition. */
export function response(items: readonly Streamed[], more: Partial<Responses.Response> = {}): Responses.Response {
  const sent: Omit<Responses.Response, "output_text"> = {
    ...{ id: "resp_1", object: "response", created_at: 0, model: "m", status: "completed", usage: USAGE },
    ...{ error: null, incomplete_details: null, instructions: null, metadata: null, access_programs: null },
    ...{ parallel_tool_calls: true, temperature: null, tool_choice: "auto", tools: [], top_p: null },
    output: items.map(({ done }) => done),
    ...more,
  };
  return sent as Responses.Response;
}

export const ENDINGS = {
  completed: (items) => ({ type: "response.completed", response: response(items) }),
  length: (items) => incomplete(items, "max_output_tokens"),
  filtered: (items) => incomplete(items, "content_filter"),
  failed: () => failed({ code: "server_error", message: "The server had an error." }),
  badImage: () => failed({ code: "invalid_image", message: "It cannot be read." }),
  error: () => ({ type: "error", code: "rate_limit_exceeded", message: "Slow down.", param: null }),
  overflow: () => ({ type: "error", code: "context_length_exceeded", message: "Too long.", param: "input" }),
  brokenOff: () => ({
    type: "response.in_progress",
    response: response([], { status: "in_progress", usage: undefined }),
  }),
} satisfies Record<string, (items: readonly Streamed[]) => Unnumbered>;

function incomplete(items: readonly Streamed[], reason: "max_output_tokens" | "content_filter"): Unnumbered {
  return {
    type: "response.incomplete",
    response: response(items, { status: "incomplete", incomplete_details: { reason } }),
  };
}

function failed(error: Responses.ResponseError): Unnumbered {
  return { type: "response.failed", response: response([], { status: "failed", error }) };
}

export function streamOf(items: readonly Streamed[], ending: keyof typeof ENDINGS = "completed"): string {
  const events: Unnumbered[] = [
    { type: "response.created", response: response([], { status: "in_progress", usage: undefined }) },
    ...items.flatMap(({ added, deltas, done }, output_index): Unnumbered[] => [
      { type: "response.output_item.added", output_index, item: added },
      ...deltas(output_index),
      { type: "response.output_item.done", output_index, item: done },
    ]),
    ENDINGS[ending](items),
  ];
  return events
    .map((event, sequence_number): Event => ({ ...event, sequence_number }))
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

function messageOf(content: Responses.ResponseOutputMessage["content"]): Responses.ResponseOutputMessage {
  return { type: "message", id: "msg_1", role: "assistant", status: "completed", content };
}

export function text(words: string, phase?: Responses.ResponseOutputMessage["phase"]): Streamed {
  const place = { item_id: "msg_1", content_index: 0, logprobs: [] };
  return {
    added: { ...messageOf([]), status: "in_progress", phase },
    deltas: (output_index) =>
      [...words].map((delta) => ({ type: "response.output_text.delta", ...place, output_index, delta })),
    done: { ...messageOf([{ type: "output_text", text: words, annotations: [] }]), phase },
  };
}

export function refusal(words: string): Streamed {
  return {
    added: messageOf([]),
    deltas: (output_index) => [
      { type: "response.refusal.delta", item_id: "msg_1", content_index: 0, output_index, delta: words },
    ],
    done: messageOf([{ type: "refusal", refusal: words }]),
  };
}

export function call(call_id: string, input: string, status: "completed" | "incomplete" = "completed"): Streamed {
  const item = { type: "function_call", id: `fc_${call_id}`, call_id, name: TRAIN.name } as const;
  return {
    added: { ...item, arguments: "", status: "in_progress" },
    deltas: (output_index) =>
      [...input].map((delta) => ({
        type: "response.function_call_arguments.delta",
        item_id: item.id,
        output_index,
        delta,
      })),
    done: { ...item, arguments: input, status },
  };
}

function summaryOf(thoughts: readonly string[]): Responses.ResponseReasoningItem.Summary[] {
  return thoughts.map((thought) => ({ type: "summary_text", text: thought }));
}

export function reasoning(encrypted_content: string, ...thoughts: string[]): Streamed {
  const id = `rs_${encrypted_content}`;
  return {
    added: { type: "reasoning", id, summary: [], encrypted_content: "unfinished" },
    deltas: (output_index) =>
      thoughts.flatMap((delta, summary_index): Unnumbered[] => {
        const place = { item_id: id, output_index, summary_index };
        return [
          { type: "response.reasoning_summary_part.added", ...place, part: { type: "summary_text", text: "" } },
          { type: "response.reasoning_summary_text.delta", ...place, delta },
        ];
      }),
    done: { type: "reasoning", id, summary: summaryOf(thoughts), encrypted_content },
  };
}

export const THINKS_AND_CALLS: readonly Streamed[] = [
  reasoning("b25l", "先看表", "再查车"),
  text("我查查。", "commentary"),
  call("call_1", '{"to":"西安"}'),
  reasoning("dHdv"),
  call("call_2", "{}"),
];

const COMMON = {
  model: "m",
  stream: true,
  store: false,
  include: ["reasoning.encrypted_content"],
  instructions: "Help.",
  tools: [
    {
      type: "function",
      name: TRAIN.name,
      description: TRAIN.description,
      parameters: TRAIN.inputSchema,
      strict: false,
    },
  ],
} satisfies Partial<Request>;

/** What follows `THINKS_AND_CALLS`. The runtime words both parameters. */
export function requestAfterCalls(instructions: string, task: string): Request {
  return {
    ...COMMON,
    instructions,
    reasoning: { effort: "low", summary: "auto" },
    input: [
      { role: "user", content: task },
      { type: "reasoning", summary: summaryOf(["先看表", "再查车"]), encrypted_content: "b25l" },
      { role: "assistant", content: "我查查。", phase: "commentary" },
      { type: "function_call", call_id: "call_1", name: TRAIN.name, arguments: '{"to":"西安"}' },
      { type: "reasoning", summary: [], encrypted_content: "dHdv" },
      { type: "function_call", call_id: "call_2", name: TRAIN.name, arguments: "{}" },
      { type: "function_call_output", call_id: "call_1", output: "G1 08:15" },
      { type: "function_call_output", call_id: "call_2", output: "G2 08:15" },
    ],
  };
}

export const TOOL_CHOICES: Request["tool_choice"][] = ["required", { type: "function", name: TRAIN.name }];
export const CHAT_TOOL_CHOICES: ChatCompletionToolChoiceOption[] = [
  "required",
  { type: "function", function: { name: TRAIN.name } },
];

export const RESULT_WITH_IMAGE: Partial<Responses.ResponseInputItem.FunctionCallOutput> = {
  type: "function_call_output",
  output: [
    { type: "input_text", text: "Attached: a.png" },
    { type: "input_image", image_url: "data:image/png;base64,AAEC", detail: "auto" },
  ],
};

export const CLOSED_SCHEMA = { type: "object", properties: {}, additionalProperties: false };

/** The fields and items that a plain tool loop does not use. */
export const REQUEST_WITH_THE_REST: Request = {
  ...COMMON,
  max_output_tokens: 500,
  temperature: 0.5,
  reasoning: { effort: "none" },
  tool_choice: "none",
  text: { format: { type: "json_schema", name: "answer", schema: CLOSED_SCHEMA, strict: true } },
  input: [
    { role: "user", content: [{ type: "input_image", image_url: "https://example.com/a.png", detail: "auto" }] },
    { type: "function_call", call_id: "c", name: TRAIN.name, arguments: "{}" },
    {
      type: "function_call_output",
      call_id: "c",
      output: [
        { type: "input_text", text: "The map." },
        { type: "input_image", image_url: "data:image/jpeg;base64,/9j/4AAQ", detail: "auto" },
      ],
    },
  ],
};
