import { z } from "zod";
import { type Model, tool } from "../../src/index.ts";

export const weather = tool({
  name: "get_weather",
  description: "Today's weather in one city",
  input: z.object({ city: z.string() }),
  effect: "read",
  run: ({ city }) => ({ city, sky: "clear" }),
});

export const WEATHER_CALL = { text: "I will look it up.", calls: [{ tool: "get_weather", input: { city: "北京" } }] };
export const REFUND_CALL = { tool: "refund", input: { yuan: 250 } };

/** A write, and the amounts that it has paid. */
export function refunds(more: { approver?: "user"; hangs?: boolean } = {}) {
  const paid: number[] = [];
  const refund = tool({
    name: "refund",
    description: "Refund an order",
    input: z.object({ yuan: z.number() }),
    effect: "write",
    approver: more.approver,
    ...(more.hangs && { approval: "never", timeoutMs: 20 }),
    preview: ({ yuan }) => `Pay back ¥${yuan}`,
    run: ({ yuan }) => {
      paid.push(yuan);
      return more.hangs ? new Promise(() => {}) : "refunded";
    },
  });
  return { refund, paid };
}

/** Streams the first half of its answer, and the second once it is let go on. */
export function haltingModel(first: string, second: string, goOn: Promise<void>): Model {
  return {
    id: "halting/model",
    async stream(_request, { onDelta, signal }) {
      onDelta({ type: "text", text: first });
      await Promise.race([goOn, new Promise((resolve) => signal.addEventListener("abort", resolve))]);
      signal.throwIfAborted();
      onDelta({ type: "text", text: second });
      return { text: first + second, calls: [], finish: "stop" };
    },
  };
}

/** One pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==",
  "base64",
);
