// The agent file of every server and worker. `pay` writes to the benchmark's ledger, and cannot be repeated.
import { randomUUID } from "node:crypto";
import { Agent, tool } from "glassloop";
import { z } from "zod";

const pay = tool({
  name: "pay",
  description: "Pay an invoice",
  input: z.object({ invoice: z.string(), order: z.string().optional(), receipt: z.string().optional() }),
  effect: "write",
  approval: "never",
  timeoutMs: 300_000,
  run: async (payment) => {
    const body = JSON.stringify({ ...payment, pid: process.pid, begunAt: Date.now() });
    // A kept connection that timed out during a pause would fail the call for a reason that is not under test.
    const response = await fetch(process.env.CHAOS_LEDGER ?? "", {
      method: "POST",
      body,
      headers: { connection: "close" },
    });
    return response.text();
  },
});

/** Just too long to pass in the worker. */
const SLEEP_MS = 5500;

const payInHalves = tool({
  name: "pay_in_halves",
  description: "Pay half of an invoice, and the rest after a while, against a receipt",
  input: z.object({ invoice: z.string() }),
  effect: "read",
  uses: [pay],
  timeoutMs: 300_000,
  async run({ invoice }, { call, once, sleep, waitFor }) {
    const order = await once("order", () => randomUUID());
    await call(pay, { invoice, order });
    await sleep(SLEEP_MS);
    const { receipt } = await waitFor("receipt", { schema: z.object({ receipt: z.string() }) });
    return call(pay, { invoice, order, receipt });
  },
});

export default new Agent({ name: "chaos", tools: [pay, payInHalves] });
