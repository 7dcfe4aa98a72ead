import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";

export interface Receiver {
  readonly url: string;
  readonly requests: { path?: string; authorization?: string; body: Buffer }[];
  spans(): { name: string; traceId: string; spanId: string; parentId: string }[];
}

/** An OTLP collector on the loopback interface, for one test. */
export async function otlpReceiver(status = 200): Promise<Receiver> {
  const requests: Receiver["requests"] = [];
  const server = createServer(async (request, response) => {
    requests.push({ path: request.url, authorization: request.headers.authorization, body: await buffer(request) });
    response.writeHead(status).end();
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  onTestFinished(() => void server.close());
  const spans: Receiver["spans"] = () =>
    requests
      .flatMap(({ path, body }) => (path === "/v1/traces" ? fieldsAt(body, 1, 2, 2) : []))
      .map((span) => {
        const hex = (field: number): string => fieldsAt(span, field)[0]?.toString("hex") ?? "";
        return { traceId: hex(1), spanId: hex(2), parentId: hex(4), name: String(fieldsAt(span, 5)[0]) };
      });
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, requests, spans };
}

/** The length-delimited protobuf fields at a path of field numbers. */
function fieldsAt(message: Buffer, ...[wanted, ...deeper]: number[]): Buffer[] {
  if (wanted === undefined) return [message];
  let at = 0;
  const varint = (): number => {
    const byte = message[at++] ?? 0;
    return byte < 128 ? byte : byte - 128 + 128 * varint();
  };
  const found: Buffer[] = [];
  while (at < message.length) {
    const tag = varint();
    const type = tag & 7;
    const value = type === 0 || type === 2 ? varint() : 0;
    if (type === 2 && tag >> 3 === wanted) found.push(...fieldsAt(message.subarray(at, at + value), ...deeper));
    at += [0, 8, value, 0, 0, 4][type] ?? 0;
  }
  return found;
}
