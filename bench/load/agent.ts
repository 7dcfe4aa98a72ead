// The server's agent file. It also tells the benchmark what its process has used.
import { Agent, tool } from "glassloop";
import type { Usage } from "./server.ts";

const MB = 2 ** 20;
const DAY_MS = 86_400_000;

process.on("message", ({ collect }: { collect: boolean }) => {
  if (collect) globalThis.gc?.();
  const { userCPUTime, systemCPUTime, maxRSS } = process.resourceUsage();
  const { rss, heapUsed } = process.memoryUsage();
  const cpuMs = (userCPUTime + systemCPUTime) / 1000;
  process.send?.({ cpuMs, residentMb: rss / MB, peakMb: maxRSS / 1024, heapMb: heapUsed / MB } satisfies Usage);
});
process.channel?.unref();

const input = { type: "object", properties: { order: { type: "integer" } }, required: ["order"] } as const;

const tools = [
  tool({
    name: "look_up",
    description: "The parcel of an order",
    input,
    effect: "read",
    run: ({ order }) => `parcel-${order}`,
  }),
  tool({ name: "refund", description: "Refund an order", input, effect: "write", run: () => "refunded" }),
  tool({
    name: "confirm",
    description: "Wait for an order to be confirmed",
    input,
    effect: "read",
    run: (_, { waitFor }) => waitFor("confirmation"),
  }),
  tool({
    name: "remind",
    description: "Look at an order again tomorrow",
    input,
    effect: "read",
    run: (_, { sleep }) => sleep(DAY_MS).then(() => "reminded"),
  }),
];

export default new Agent({ name: "load", tools });
