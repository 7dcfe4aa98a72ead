export type {
  Claim,
  Decision,
  Embedder,
  EventData,
  Example,
  FoundMemory,
  InboxMessage,
  JournalEvent,
  Json,
  JsonObject,
  JsonSchema,
  Limits,
  LiveEvent,
  Memory,
  Message,
  Model,
  ModelDelta,
  ModelReply,
  ModelRequest,
  NewMemory,
  Observation,
  Part,
  Reason,
  Register,
  RunContext,
  RunQuery,
  RunSummary,
  Schema,
  Store,
  StoredMemory,
  Tool,
  ToolContext,
  Usage,
  UsageQuery,
  UsageReport,
} from "./core/index.ts";
export { cachedShare, costOf, formatCost, ModelError, StoreError, ToolError, UsageError } from "./core/index.ts";
export type { PartialOutput } from "./core/partial-output.ts";
export { anthropic } from "./models/anthropic/index.ts";
export { openaiEmbedder } from "./models/embedder.ts";
export { openaiCompatible } from "./models/openai/index.ts";
export type { ModelSettings } from "./models/resolve.ts";
export { openaiResponses } from "./models/responses/index.ts";
export { Agent } from "./runtime/agent.ts";
export { DEFAULT_INSTRUCTIONS, type Instructions, template } from "./runtime/instructions.ts";
export type {
  AgentOptions,
  Hooks,
  Input,
  ResumeOptions,
  RunOptions,
} from "./runtime/options.ts";
export type { RunStream } from "./runtime/stream.ts";
export type {
  EventOf as RunEvent,
  PendingOf as Pending,
  ResultOf as RunResult,
  StepOf as Step,
} from "./runtime/typed.ts";
export type { RedactionOptions } from "./safety/index.ts";
export { memoryStore } from "./stores/memory.ts";
export { prune } from "./stores/prune.ts";
export { askUser } from "./tools/ask-user.ts";
export { type ToolOptions, tool, toolResult } from "./tools/tool.ts";
export type { WindowOptions } from "./window/index.ts";
