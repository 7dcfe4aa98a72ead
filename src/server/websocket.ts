import { type IncomingMessage, STATUS_CODES } from "node:http";
import querystring from "node:querystring";
import type { Duplex } from "node:stream";
import { createParser } from "eventsource-parser";
import { type WebSocket, WebSocketServer } from "ws";
import { z } from "zod";
import { parseJson } from "./body.ts";
import { HttpError, httpErrorOf } from "./errors.ts";
import { SSE } from "./event-stream.ts";
import { JSON_TYPE } from "./replies.ts";
import { parse } from "./route.ts";
import * as schemas from "./schemas.ts";

const PROTOCOL = "glassloop";
const PING_MS = 30_000;
/** Requests under way on one socket, streams included. */
const MOST_AT_ONCE = 100;

const message = z.looseObject({
  type: z.enum(["chat", "messages", "decisions", "resume", "fork", "retry", "cancel", "watch"]).default("chat"),
  runId: schemas.id.optional(),
  after: z.int().nonnegative().optional(),
  idempotencyKey: z
    .string()
    .regex(/^[ -~]+$/)
    .optional(),
});

/** Asks the HTTP routes on behalf of whoever opened the socket. */
type Ask = (
  path: string,
  init?: { method: string; body?: string; headers: Record<string, string> },
) => Promise<Response>;

export interface Sockets {
  upgrade(incoming: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** Each socket closes once its streams have ended. */
  close(): Promise<void>;
}

/** Each message becomes a request to the HTTP routes, so a socket has their auth, limits, schemas and logs. */
export function createSockets(
  fetch: (request: Request, env: { incoming: IncomingMessage }) => Response | Promise<Response>,
  basePath: string,
  maxPayload: number,
): Sockets {
  const server = new WebSocketServer({
    noServer: true,
    maxPayload,
    handleProtocols: (offered: Set<string>): string | false => offered.has(PROTOCOL) && PROTOCOL,
  });
  const underWay = new Set<Promise<void>>();

  const accept = async (incoming: IncomingMessage, socket: Duplex, head: Buffer): Promise<void> => {
    const ask: Ask = async (path, init) => {
      const headers = { ...headersOf(incoming), ...init?.headers };
      return fetch(new Request(new URL(basePath + path, `http://${incoming.headers.host}`), { ...init, headers }), {
        incoming,
      });
    };
    const status = incoming.url?.split("?")[0] === `${basePath}/chat` ? (await ask("/me")).status : 404;
    if (status === 200) server.handleUpgrade(incoming, socket, head, (opened) => converse(opened, ask, underWay));
    else socket.end(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`, () => socket.destroy());
  };

  return {
    upgrade(incoming, socket, head): void {
      socket.on("error", () => socket.destroy());
      accept(incoming, socket, head).catch(() => socket.destroy());
    },
    async close(): Promise<void> {
      server.close();
      await Promise.all(underWay);
      for (const socket of server.clients) socket.close(1001, "The server is shutting down.");
    },
  };
}

/** A browser cannot set headers on a socket, so it may offer its token as the subprotocol "bearer.TOKEN". */
function headersOf({ headers }: IncomingMessage): Record<string, string> {
  const token = /(?:^|,)\s*bearer\.([^\s,]+)/.exec(headers["sec-websocket-protocol"] ?? "")?.[1];
  const passed = Object.entries(headers).filter(
    ([name]) =>
      !/^(sec-websocket-.*|upgrade|connection|prefer|content-length|idempotency-key|last-event-id)$/.test(name),
  );
  return {
    ...(token && { authorization: `Bearer ${querystring.unescape(token)}` }),
    ...Object.fromEntries(passed.map(([name, value]) => [name, String(value)])),
  };
}

function converse(socket: WebSocket, ask: Ask, underWay: Set<Promise<void>>): void {
  const bodies = new Set<ReadableStreamDefaultReader<Uint8Array>>();
  let open = 0;
  const pinging = setInterval(() => socket.ping(), PING_MS).unref();
  // The library closes the socket with the fitting code.
  socket.on("error", () => {});
  socket.on("close", () => {
    clearInterval(pinging);
    for (const body of bodies) body.cancel().catch(() => {});
  });
  // Waiting for each write is what keeps a slow reader from filling memory.
  const send = (text: string): Promise<unknown> => new Promise((resolve) => socket.send(text, resolve));

  const relay = async (body: ReadableStreamDefaultReader<Uint8Array>): Promise<void> => {
    const decoder = new TextDecoder();
    let written: Promise<unknown> | undefined;
    const parser = createParser({
      onEvent({ data }): void {
        written = send(data);
      },
    });
    bodies.add(body);
    try {
      for (let read = await body.read(); !read.done && socket.readyState === socket.OPEN; read = await body.read()) {
        parser.feed(decoder.decode(read.value, { stream: true }));
        await written;
      }
    } finally {
      bodies.delete(body);
      await body.cancel();
    }
  };

  const handle = async (bytes: Buffer): Promise<void> => {
    let id: unknown;
    const tell = (type: string, fields?: object): Promise<unknown> => send(JSON.stringify({ type, id, ...fields }));
    try {
      const { id: given, ...rest } = parse(z.looseObject({}), parseJson(bytes), "message");
      id = given;
      const response = await forward(ask, rest);
      if (!response.ok)
        return void (await tell("error", { status: response.status, ...Object(await response.json()) }));
      const [runId, threadId] = ["run", "thread"].map((name) => response.headers.get(`glassloop-${name}-id`));
      if (runId && threadId)
        await tell("accepted", { runId: decodeURIComponent(runId), threadId: decodeURIComponent(threadId) });
      if (response.body && response.headers.get("content-type")?.startsWith(SSE))
        await relay(response.body.getReader());
      await tell("done");
    } catch (error) {
      const { status, body } = httpErrorOf(error);
      await tell("error", { status, ...body });
    }
  };

  socket.on("message", (data: Buffer) => {
    if (open >= MOST_AT_ONCE) return socket.close(1008, `At most ${MOST_AT_ONCE} requests at once.`);
    open += 1;
    const task = handle(data).finally(() => {
      open -= 1;
      underWay.delete(task);
    });
    underWay.add(task);
  });
}

function forward(ask: Ask, given: object): Promise<Response> {
  const { type, runId, after = 0, idempotencyKey, ...body } = parse(message, given, "message");
  const headers = {
    accept: SSE,
    "content-type": JSON_TYPE,
    ...(idempotencyKey && { "idempotency-key": idempotencyKey }),
  };
  const post = { method: "POST", body: JSON.stringify(body), headers };
  // The routes refuse what is unknown in a body. These members would reach none.
  const unused = type === "watch" ? Object.keys(body) : type === "chat" ? ["runId", "after"] : ["after"];
  const stray = unused.find((name) => name in given);
  if (stray) throw new HttpError("invalid", `A ${type} message has no member ${stray}.`);
  if (type === "chat") return ask("/chat", post);
  if (runId === undefined) throw new HttpError("invalid", `A ${type} message needs a runId.`);
  const run = `/runs/${encodeURIComponent(runId)}`;
  return type === "watch"
    ? ask(`${run}/events?after=${after}`, { method: "GET", headers })
    : ask(`${run}/${type}`, post);
}
