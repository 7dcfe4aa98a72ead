import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { text as readText } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { type JsonObject, type ModelError, messageOf } from "../core/index.ts";
import { argumentsOf, piecesOf, type Script, type ScriptedTurn, turnFor } from "./script.ts";

/** The body of a chat/completions request. */
export interface ChatRequest {
  readonly model: string;
  readonly messages: readonly (JsonObject & { readonly role: string })[];
  readonly tools?: readonly { readonly function: { readonly name: string } }[];
  readonly [field: string]: unknown;
}

type WireCall = { id: string; type: "function"; function: { name: string; arguments: string } };

export interface ScriptedEndpoint {
  readonly baseURL: string;
  /** Every request so far, in order; none when `keepRequests` is false. */
  readonly requests: readonly ChatRequest[];
  close(): Promise<void>;
}

/** A scripted model behind an OpenAI-compatible endpoint on loopback, for tests that cross a process. */
export async function scriptedEndpoint(
  script: Script<ChatRequest>,
  { keepRequests = true }: { readonly keepRequests?: boolean } = {},
): Promise<ScriptedEndpoint> {
  const requests: ChatRequest[] = [];
  let count = 0;
  let last: ScriptedTurn | undefined;
  const answer = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    if (request.url?.endsWith("/models")) return sendJson(response, 200, { data: [{ id: "scripted" }] });
    if (!request.url?.endsWith("/chat/completions"))
      return sendJson(response, 404, { error: { message: "Not found" } });
    const body: ChatRequest = JSON.parse(await readText(request));
    if (keepRequests) requests.push(body);
    // A request for one token only has its prompt counted, and is no turn of the script.
    const isRecount = last !== undefined && (body.max_tokens ?? body.max_completion_tokens) === 1;
    const index = isRecount ? count : count++;
    const turn = isRecount ? { text: "", calls: [], usage: last?.usage } : await turnFor(script, body, index);
    last = turn;
    if (!body.stream) return sendJson(response, 200, completionOf(turn, index));
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const chunk of chunksOf(turn, index)) {
      if (turn.delayMs) await sleep(turn.delayMs);
      if (response.destroyed) return;
      response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    }
    response.end("data: [DONE]\n\n");
  };
  const server = createServer((request, response) => {
    answer(request, response).catch((error: ModelError) =>
      sendJson(response, error.status ?? 400, { error: { message: messageOf(error) } }),
    );
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    requests,
    async close(): Promise<void> {
      server.close().closeAllConnections();
      await once(server, "close");
    },
  };
}

function sendJson(response: ServerResponse, status: number, body: JsonObject): void {
  response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(body));
}

function wireCalls({ calls = [] }: ScriptedTurn, serial: number): WireCall[] {
  return calls.map((call, index) => ({
    id: call.id ?? `call_${serial}_${index}`,
    type: "function",
    function: { name: call.tool, arguments: argumentsOf(call) },
  }));
}

function finishReason({ finish, calls }: ScriptedTurn): string {
  return finish ?? (calls?.length ? "tool_calls" : "stop");
}

function wireUsage({ usage }: ScriptedTurn): JsonObject | undefined {
  if (!usage) return undefined;
  const details = { cached_tokens: usage.cachedTokens };
  return { prompt_tokens: usage.inputTokens, completion_tokens: usage.outputTokens, prompt_tokens_details: details };
}

function completionOf(turn: ScriptedTurn, serial: number): JsonObject {
  const calls = turn.calls?.length ? wireCalls(turn, serial) : undefined;
  const message = {
    role: "assistant",
    content: turn.text ?? null,
    reasoning_content: turn.reasoning,
    tool_calls: calls,
  };
  const choices = [{ index: 0, message, finish_reason: finishReason(turn) }];
  return { id: `chatcmpl-${serial}`, object: "chat.completion", choices, usage: wireUsage(turn) };
}

function* chunksOf(turn: ScriptedTurn, serial: number): Generator<JsonObject> {
  const chunk = (delta: JsonObject, reason: string | null = null): JsonObject => ({
    id: `chatcmpl-${serial}`,
    object: "chat.completion.chunk",
    choices: [{ index: 0, delta, finish_reason: reason }],
  });
  for (const piece of piecesOf(turn.reasoning)) yield chunk({ reasoning_content: piece });
  for (const piece of piecesOf(turn.text)) yield chunk({ content: piece });
  for (const [index, call] of wireCalls(turn, serial).entries()) {
    yield chunk({ tool_calls: [{ index, ...call, function: { name: call.function.name, arguments: "" } }] });
    for (const piece of piecesOf(call.function.arguments)) {
      yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] });
    }
  }
  yield chunk({}, finishReason(turn));
  if (turn.usage) yield { choices: [], usage: wireUsage(turn) };
}
