import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { ChatRequest } from "glassloop/testing";

export const WORDS = 100;
const FIRST_WORDS = 5;
/** Until it is released, an answer only keeps its connection from timing out. */
const HELD_WORD_MS = 20_000;
/** Answers reach full pace over this long, and not all in one instant. */
export const RELEASE_MS = 1000;
const TICK_MS = 5;

export function taskOf(order: number): string {
  return `Where is order-${order}?`;
}

/** Every word names its run and its place, so one that strays, repeats or goes missing shows. */
export function wordOf(order: number, place: number): string {
  return `${place === 0 ? "" : " "}${order}包裹${place}`;
}

export interface Model {
  readonly baseURL: string;
  /** From now on every answer goes at full pace. */
  release(): void;
}

interface Answer {
  readonly response: ServerResponse;
  readonly order: number;
  place: number;
  dueAt: number;
}

function frame(delta: object, finish: string | null = null): string {
  const event = `data: ${JSON.stringify({ choices: [{ index: 0, delta, finish_reason: finish }] })}\n\n`;
  return finish ? `${event}data: [DONE]\n\n` : event;
}

/**
 * An endpoint that calls the tool and then streams an answer from its result, one word to an event. It keeps to the
 * clock as a real one does: words that are overdue go out together.
 */
export async function startModel(wordsPerSecond: number): Promise<Model> {
  const answers = new Set<Answer>();
  let wordMs = HELD_WORD_MS;
  let ticker: NodeJS.Timeout;
  const speak = (answer: Answer, now: number): void => {
    let text = "";
    for (; answer.dueAt <= now && answer.place < WORDS; answer.dueAt += wordMs) {
      text += frame({ content: wordOf(answer.order, answer.place++) });
    }
    if (answer.place < WORDS) return void (text && answer.response.write(text));
    answer.response.end(text + frame({}, "stop"));
    answers.delete(answer);
  };
  const tick = (): void => {
    const now = performance.now();
    for (const answer of answers) speak(answer, now);
  };
  const reply = async (request: IncomingMessage, response: ServerResponse): Promise<void> => {
    if (request.method !== "POST") return void response.writeHead(404).end();
    const said = JSON.stringify(((await json(request)) as ChatRequest).messages);
    response.writeHead(200, { "content-type": "text/event-stream" });
    const parcel = /parcel-(\d+)/.exec(said)?.[1];
    if (parcel === undefined) {
      const call = { name: "look_up", arguments: `{"order":${/order-(\d+)/.exec(said)?.[1]}}` };
      response.end(frame({ tool_calls: [{ index: 0, id: "call_1", type: "function", function: call }] }, "tool_calls"));
      return;
    }
    const answer = { response, order: Number(parcel), place: 0, dueAt: performance.now() - (FIRST_WORDS - 1) * wordMs };
    answers.add(answer);
    speak(answer, performance.now());
  };
  const server = createServer({ keepAliveTimeout: 60_000 }, (request, response) => {
    reply(request, response).catch(() => response.destroy());
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  ticker = setInterval(tick, TICK_MS * 20);
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    release(): void {
      wordMs = 1000 / wordsPerSecond;
      const now = performance.now();
      for (const answer of answers) answer.dueAt = now + Math.random() * RELEASE_MS;
      clearInterval(ticker);
      ticker = setInterval(tick, TICK_MS);
    },
  };
}
