import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import type { ChatRequest } from "glassloop/testing";

const WORDS = 100;
const WORDS_BEFORE_HOLD = 5;
const WORD_MS = 50;

/** The server's agent. It leaves the process's peak resident memory in a file. */
export const AGENT_FILE = `
import { writeFileSync } from "node:fs";
import { Agent, tool } from "glassloop";

process.on("exit", () => writeFileSync("peak-kb", String(process.resourceUsage().maxRSS)));
const lookUp = tool({
  name: "look_up",
  description: "The parcel of an order",
  input: { type: "object", properties: { order: { type: "integer" } }, required: ["order"] },
  effect: "read",
  run: ({ order }) => "parcel-" + order,
});
export default new Agent({ tools: [lookUp] });`;

export function taskOf(order: number): string {
  return `Where is order-${order}?`;
}

/** Every word names its run and its place, so one that strays, repeats or goes missing shows. */
export function wordsOf(order: number): string[] {
  return Array.from({ length: WORDS }, (_, place) => `${place === 0 ? "" : " "}${order}包裹${place}`);
}

/** An endpoint that calls the tool and then streams an answer from its result, pausing in it until `released`. */
export async function startModel(released: Promise<void>): Promise<{ baseURL: string; close(): void }> {
  const reply = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const said = JSON.stringify(((await json(request)) as ChatRequest).messages);
    const send = (delta: object, finish: string | null = null): boolean =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`);
    response.writeHead(200, { "content-type": "text/event-stream" });
    const parcel = /parcel-(\d+)/.exec(said)?.[1];
    if (parcel === undefined) {
      const call = { name: "look_up", arguments: `{"order":${/order-(\d+)/.exec(said)?.[1]}}` };
      send({ tool_calls: [{ index: 0, id: "call_1", type: "function", function: call }] }, "tool_calls");
    } else {
      for (const [place, content] of wordsOf(Number(parcel)).entries()) {
        await (place === WORDS_BEFORE_HOLD ? released : sleep(WORD_MS));
        send({ content });
      }
      send({}, "stop");
    }
    response.end("data: [DONE]\n\n");
  };
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    reply(request, response).catch(() => response.destroy());
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
