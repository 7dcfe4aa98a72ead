// Answers at once, so that a lap times the client alone. The model "calls-N" makes N calls, one a reply, then says "done".
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";

const TEXT_DELTAS = 20;

/** Parsing a long history would make the endpoint the bottleneck, so it reads two numbers straight from the bytes. */
function numberAfter(body: Buffer, marker: string): number {
  const at = body.lastIndexOf(marker);
  return at < 0 ? 0 : Number.parseInt(body.toString("latin1", at + marker.length, at + marker.length + 8), 10);
}

function replyTo(body: Buffer, serial: number): string {
  const event = (fields: string): string =>
    `data: {"id":"reply-${serial}","object":"chat.completion.chunk","created":1,"model":"race",${fields}}\n\n`;
  const delta = (content: object, finish: string | null = null): string =>
    event(`"choices":[${JSON.stringify({ index: 0, delta: content, finish_reason: finish })}]`);
  const prompt = Math.ceil(body.length / 4);
  const opening = delta({ role: "assistant", content: "" });
  const closing = `${event(`"choices":[],"usage":{"prompt_tokens":${prompt},"completion_tokens":30,"total_tokens":${prompt + 30}}`)}data: [DONE]\n\n`;
  const call = numberAfter(body, "value of key-") + 1;
  if (call > numberAfter(body, '"calls-')) return opening + delta({ content: "done" }) + delta({}, "stop") + closing;
  const pieces = ['{"k', 'ey":', `"key-${call}`, '"}'].map((piece) =>
    delta({ tool_calls: [{ index: 0, function: { arguments: piece } }] }),
  );
  const named = delta({
    tool_calls: [{ index: 0, id: `call_${call}`, type: "function", function: { name: "lookup", arguments: "" } }],
  });
  return (
    opening +
    delta({ content: "word " }).repeat(TEXT_DELTAS) +
    named +
    pieces.join("") +
    delta({}, "tool_calls") +
    closing
  );
}

export async function startEndpoint(): Promise<{ baseURL: string; close: () => void }> {
  let serial = 0;
  const server = createServer({ keepAliveTimeout: 120_000 }, (request, response) => {
    const chunks: Buffer[] = [];
    request.on("data", (chunk: Buffer) => chunks.push(chunk));
    request.on("end", () =>
      response.writeHead(200, { "content-type": "text/event-stream" }).end(replyTo(Buffer.concat(chunks), ++serial)),
    );
  });
  await once(server.listen({ port: 0, host: "127.0.0.1", backlog: 2048 }), "listening");
  return {
    baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    close: () => server.close().closeAllConnections(),
  };
}
