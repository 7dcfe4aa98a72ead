import { type KeysOf, refuseUnknown, UsageError } from "../core/index.ts";
import type {
  AgentOptions,
  DriveOptions,
  Hooks,
  ResumeOptions,
  RunOptions,
  SettleOptions,
  StartOptions,
  SteerOptions,
} from "./options.ts";

// biome-ignore format: a list of names
const AGENT: KeysOf<AgentOptions> = {
  name: 1, id: 1, model: 1, modelSettings: 1, repairModel: 1, modelRetries: 1, instructions: 1, tools: 1, output: 1,
  outputRetries: 1, fallback: 1, protocol: 1, store: 1, memory: 1, memoryTokens: 1, saveExchanges: 1, timeZone: 1,
  window: 1, limits: 1, examples: 1, embedder: 1, redact: 1, allowHosts: 1, hooks: 1, onEvent: 1, locals: 1,
  prices: 1, project: 1,
};
const HOOKS: KeysOf<Hooks> = { beforeModel: 1, afterModel: 1, beforeTool: 1, afterTool: 1 };
const CHANGES = {
  beforeModel: { note: 1, tools: 1, toolChoice: 1, model: 1, modelSettings: 1 },
  beforeTool: { input: 1, deny: 1 },
  afterTool: { data: 1 },
} as const;
const DRIVE: KeysOf<DriveOptions> = { signal: 1, pause: 1, mayStep: 1, onEvent: 1, locals: 1 };

// biome-ignore format: a list of names
export const START: KeysOf<StartOptions> = {
  threadId: 1, runId: 1, userId: 1, context: 1, limits: 1, allowTools: 1, readOnly: 1, dryRun: 1, timeZone: 1,
  traceparent: 1, writtenBy: 1, handOver: 1, locals: 1, autoApprove: 1, labels: 1, background: 1, history: 1,
  replaces: 1, client: 1,
};
export const RUN: KeysOf<RunOptions> = { ...START, ...DRIVE };
export const SETTLE: KeysOf<SettleOptions> = { decisions: 1, requests: 1, by: 1, limits: 1 };
export const STEER: KeysOf<SteerOptions> = { id: 1, by: 1, locals: 1, timeZone: 1, queued: 1 };
export const RESUME: KeysOf<ResumeOptions> = { ...SETTLE, ...DRIVE, takeOver: 1, handOver: 1 };

export function checkAgentKeys(options: AgentOptions<unknown>): void {
  refuseUnknown(options, AGENT, "An agent");
  refuseUnknown(options.hooks, HOOKS, "An agent", "hook");
  for (const [name, hook] of Object.entries(options.hooks ?? {})) {
    if (hook !== undefined && typeof hook !== "function") throw new UsageError(`The hook ${name} must be a function.`);
  }
  if (options.locals !== undefined && typeof options.locals !== "function") {
    throw new UsageError("An agent's `locals` is a function that makes them. An object goes in a run's options.");
  }
  if (options.saveExchanges !== undefined && typeof options.saveExchanges !== "boolean") {
    throw new UsageError("saveExchanges must be true or false.");
  }
}

/** What a hook returned, unless it asks for something that the hook cannot change. */
// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to change returns nothing
export function checkedChange<Change>(hook: keyof typeof CHANGES, change: Change | void): Change | undefined {
  if (change) refuseUnknown(change, CHANGES[hook], `The result of ${hook}`, "key");
  return change || undefined;
}
