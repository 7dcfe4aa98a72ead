import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import { countTokens } from "gpt-tokenizer/encoding/o200k_base";

export interface WireMessage {
  readonly role: string;
  readonly content?: string | null;
  readonly tool_call_id?: string;
  readonly tool_calls?: readonly { readonly id: string }[];
}

export interface WireRequest {
  readonly messages: readonly WireMessage[];
  readonly tools?: readonly unknown[];
  readonly max_tokens?: number;
}

export interface Received extends WireRequest {
  /** The tools and messages as one text, in the order in which a chat template lays them out. */
  readonly prompt: string;
  /** By a real tokenizer, over the JSON of each message: more than a provider would count. */
  readonly tokens: number;
  /** Since the last reply was sent, which is the time that the runtime took. */
  readonly gapMs: number;
}

export type Reply = { readonly text: string } | { readonly tool: string; readonly input: object };

/** An OpenAI-compatible endpoint on loopback, so that what is checked is what went over the wire. */
export async function startProvider(answer: (request: Received) => Reply): Promise<{ url: string; close(): void }> {
  const counts = new Map<string, number>();
  let repliedAt = performance.now();
  let calls = 0;
  const server = createServer(async (incoming, response) => {
    const body = await text(incoming);
    const gapMs = performance.now() - repliedAt;
    const request: WireRequest = JSON.parse(body);
    const pieces = [request.tools ?? [], ...request.messages].map((piece) => JSON.stringify(piece));
    let tokens = 0;
    for (const piece of pieces) {
      if (!counts.has(piece)) counts.set(piece, countTokens(piece));
      tokens += counts.get(piece) ?? 0;
    }
    const reply = answer({ ...request, prompt: pieces.join(""), tokens, gapMs });
    const called = "tool" in reply && { name: reply.tool, arguments: JSON.stringify(reply.input) };
    const delta =
      "text" in reply
        ? { content: reply.text }
        : { tool_calls: [{ index: 0, id: `call_${++calls}`, type: "function", function: called }] };
    const chunk = {
      choices: [{ index: 0, delta, finish_reason: called ? "tool_calls" : "stop" }],
      usage: { prompt_tokens: tokens, completion_tokens: countTokens(JSON.stringify(delta)) },
    };
    response.setHeader("content-type", "text/event-stream");
    repliedAt = performance.now();
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}

/** The rule that providers enforce: a user turn comes first, and each call is followed directly by its result. */
export function isValidHistory(messages: readonly WireMessage[]): boolean {
  const owed: string[] = [];
  for (const { role, tool_calls = [], tool_call_id } of messages) {
    if (role === "tool" ? owed.shift() !== tool_call_id : owed.length > 0) return false;
    owed.push(...tool_calls.map(({ id }) => id));
  }
  return owed.length === 0 && messages.find(({ role }) => role !== "system")?.role === "user";
}
