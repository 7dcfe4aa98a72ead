// Times whole runs on 5 MB of unclosed markup from a loopback server. Exits with 1 if one takes over a second.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { Agent, openaiCompatible, tool } from "glassloop";

const CHARS = 5_000_000;
const UNITS = [
  "{",
  '{"a":',
  "[",
  "<",
  "<think>",
  "<tool_call>",
  "<function=t><parameter=a>",
  "[TOOL_CALLS]",
  "<｜DSML｜",
  "```\n",
  "Action: t\nAction Input: {",
];
const PLACES: Record<string, (text: string) => object> = {
  text: (content) => ({ content }),
  arguments: (text) => ({ tool_calls: [{ index: 0, id: "a", function: { name: "t", arguments: text } }] }),
};
const CASES: readonly (readonly ["native" | "react", string])[] = [
  ["native", "text"],
  ["react", "text"],
  ["native", "arguments"],
];

function stream(deltas: readonly object[]): Buffer {
  const events = deltas.map((delta) => `data: ${JSON.stringify({ choices: [{ delta }] })}\n\n`);
  return Buffer.from(`${events.join("")}data: [DONE]\n\n`);
}

const ANSWER = stream([{ content: "Done." }]);
const queue: Buffer[] = [];
const server = createServer((request, response) =>
  request.resume().on("end", () => response.end(queue.shift() ?? ANSWER)),
);
await once(server.listen(0, "127.0.0.1"), "listening");
const model = openaiCompatible({
  baseURL: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
  model: "m",
});
const tools = [tool({ name: "t", description: "A tool", input: { type: "object" }, effect: "read", run: () => "ran" })];
await new Agent({ model, tools }).run("Warm up.");

const rows: { unit: string; protocol: string; place: string; eventChars: number; ended: string; ms: number }[] = [];
for (const unit of UNITS) {
  const text = unit.repeat(CHARS / unit.length);
  for (const [protocol, place] of CASES) {
    for (const eventChars of [CHARS, 256]) {
      const starts = Array.from({ length: Math.ceil(text.length / eventChars) }, (_, index) => index * eventChars);
      queue.push(stream(starts.map((start) => PLACES[place]?.(text.slice(start, start + eventChars)) ?? {})));
      const startedAt = performance.now();
      const { status, reason } = await new Agent({ model, tools, protocol }).run("Go.");
      rows.push({
        unit,
        protocol,
        place,
        eventChars,
        ended: reason?.code ?? status,
        ms: Math.round(performance.now() - startedAt),
      });
    }
  }
}
server.close().closeAllConnections();
rows.sort((a, b) => b.ms - a.ms);
console.table(rows.slice(0, 10));
console.log(`${rows.length} runs: median ${rows[rows.length >> 1]?.ms} ms, slowest ${rows[0]?.ms} ms`);
process.exitCode = rows.some(({ ms }) => ms > 1_000) ? 1 : 0;
