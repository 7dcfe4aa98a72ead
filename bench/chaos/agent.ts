// The agent file of every server and worker. Its one tool writes to the benchmark's ledger, and cannot be repeated.
import { Agent, tool } from "glassloop";
import { z } from "zod";

const pay = tool({
  name: "pay",
  description: "Pay an invoice",
  input: z.object({ invoice: z.string() }),
  effect: "write",
  approval: "never",
  timeoutMs: 300_000,
  run: async ({ invoice }) => {
    const body = JSON.stringify({ invoice, pid: process.pid, begunAt: Date.now() });
    // A kept connection that timed out during a pause would fail the call for a reason that is not under test.
    const response = await fetch(process.env.CHAOS_LEDGER ?? "", {
      method: "POST",
      body,
      headers: { connection: "close" },
    });
    return response.text();
  },
});

export default new Agent({ name: "chaos", tools: [pay] });
