import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export const APIS = ["Chat Completions", "Anthropic"] as const;
export type Api = (typeof APIS)[number];

export interface Reply {
  readonly reasoning: string;
  readonly text: string;
  readonly call?: { readonly name: string; readonly input: object };
}

/** A recount is the same request made again, to find out whether the server cut a prompt whose count looked round. */
export type Purpose = "step" | "summary" | "recount";

interface Body {
  readonly max_tokens?: number;
  readonly max_completion_tokens?: number;
  readonly tools?: unknown;
  readonly system?: unknown;
  readonly messages: readonly unknown[];
}

/** Tools, instructions and messages, in the order in which a provider caches them. A cache mark is no part of a prompt. */
function promptOf({ tools, system, messages }: Body): Buffer {
  const unmarked = (key: string, value: unknown): unknown => (key === "cache_control" ? undefined : value);
  return Buffer.from([tools, system, ...messages].map((piece) => JSON.stringify(piece, unmarked)).join(""));
}

function chatStream({ reasoning, text, call }: Reply, id: number, tokens: number): string {
  const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
  const tool_calls = called && [{ index: 0, id: `call_${id}`, type: "function", function: called }];
  const delta = { reasoning_content: reasoning, content: text, tool_calls };
  const choices = [{ index: 0, delta, finish_reason: call ? "tool_calls" : "stop" }];
  const usage = { prompt_tokens: tokens, completion_tokens: 100 };
  return `data: ${JSON.stringify({ choices, usage })}\n\ndata: [DONE]\n\n`;
}

function anthropicStream({ reasoning, text, call }: Reply, id: number, tokens: number): string {
  const block = (index: number, content_block: object, ...deltas: object[]): { type: string }[] =>
    [
      { type: "content_block_start", content_block },
      ...deltas.map((delta) => ({ type: "content_block_delta", delta })),
      { type: "content_block_stop" },
    ].map((event) => ({ ...event, index }));
  const thought = { type: "thinking_delta", thinking: reasoning };
  const input = { type: "input_json_delta", partial_json: JSON.stringify(call?.input) };
  return [
    { type: "message_start", message: { id: `msg_${id}`, role: "assistant", usage: { input_tokens: tokens } } },
    ...block(0, { type: "thinking", thinking: "" }, thought, { type: "signature_delta", signature: `signed-${id}` }),
    ...block(1, { type: "text", text: "" }, { type: "text_delta", text }),
    ...(call ? block(2, { type: "tool_use", id: `toolu_${id}`, name: call.name, input: {} }, input) : []),
    { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage: { output_tokens: 100 } },
    { type: "message_stop" },
  ]
    .map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`)
    .join("");
}

/** A provider on loopback, so that what is measured is what went over the wire. */
export async function startEndpoint(
  api: Api,
  answer: (prompt: Buffer, purpose: Purpose) => Promise<Reply>,
): Promise<{ baseURL: string; close(): void }> {
  const streamOf = api === "Anthropic" ? anthropicStream : chatStream;
  let replies = 0;
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const body: Body = JSON.parse(await text(request));
    const prompt = promptOf(body);
    const isRecount = (body.max_tokens ?? body.max_completion_tokens) === 1;
    const reply = await answer(prompt, isRecount ? "recount" : body.tools ? "step" : "summary");
    response.setHeader("content-type", "text/event-stream");
    response.end(streamOf(reply, ++replies, Math.ceil(prompt.length / 3)));
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
