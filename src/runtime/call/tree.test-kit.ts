import { vi } from "vitest";
import type { AgentOptions, Decision, RunResult, Tool, ToolContext } from "../../index.ts";
import { call, scripted, spy } from "../agent.test-kit.ts";

/** An agent whose model calls `flow` once and then answers, and whose `flow` runs this code. */
export function flowOf(
  uses: readonly Tool[],
  run: (context: ToolContext) => unknown,
  { flow: own = {}, ...options }: AgentOptions & { flow?: Parameters<typeof spy>[2] } = {},
): ReturnType<typeof scripted> & { flow: ReturnType<typeof spy> } {
  const flow = spy("flow", "read", { uses, run: (_input, context) => run(context), ...own });
  const made = scripted(({ messages }) => (messages.some(({ role }) => role === "tool") ? "done" : call("flow")), {
    ...options,
    tools: [flow, ...(options.tools ?? [])],
  });
  return { ...made, flow };
}

/** The observation of the model's first call. */
export function observed({ steps }: RunResult<unknown>): unknown {
  return steps[0]?.observations[0];
}

export function deciding({ pending }: RunResult<unknown>, decision: Decision): { decisions: Record<string, Decision> } {
  return { decisions: Object.fromEntries(pending.map(({ id }) => [id, decision])) };
}

export const APPROVE: Decision = { type: "approve" };

/** Moves the wall clock, and leaves timers real. */
export function later(ms: number): void {
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + ms, shouldAdvanceTime: true, advanceTimeDelta: 1 });
}
