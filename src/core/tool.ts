import type { Json, JsonObject } from "./json.ts";
import type { ToolDefinition } from "./model.ts";
import type { Observation } from "./observation.ts";
import type { ThreadState } from "./state.ts";
import type { TaintSource } from "./taint.ts";

/**
 * `read` changes nothing and may be repeated. `fetch` reads from an address that the model picks,
 * so its arguments can carry data out. `write` changes something.
 */
export type ToolEffect = "read" | "fetch" | "write";

export type ApprovalPolicy = "always" | "unless-tainted" | "never";

/** The part of a tool that is data. The journal holds it and `decide` reads it. */
export interface ToolSpec extends ToolDefinition {
  readonly effect: ToolEffect;
  /** "function": the tool's own function gives the verdict when the call is checked. */
  readonly approval: ApprovalPolicy | "function";
  /** Who may approve a call on a server. The default is an operator. */
  readonly approver?: "user" | "operator";
  /** Its output holds no text that a stranger could have written. */
  readonly trusted?: boolean;
  /** A write that is safe to repeat with the same idempotency key. */
  readonly idempotent?: boolean;
  /** Tools that must have succeeded in the thread first. */
  readonly requires?: readonly string[];
  readonly returnDirect?: boolean;
  /** When a call fails, the other calls of its step are cancelled. */
  readonly cancelSiblings?: boolean;
  /** `question` is answered by a person and `agent` by a run of its own. `fallback` is not offered to the model. */
  readonly kind?: "question" | "agent" | "fallback";
}

export interface ToolContext<Context = unknown> {
  readonly signal: AbortSignal;
  /** The same on every attempt at this call, across restarts too. */
  readonly idempotencyKey: string;
  readonly callId: string;
  readonly runId: string;
  readonly threadId: string;
  readonly userId?: string;
  /** The run's `context`, which the model never sees. */
  readonly context: Context;
  /** The thread as it stood when the call started. */
  readonly thread: ThreadState;
  /** Where redaction would hide a value in a text, for a tool that shows or matches a piece of it out of its context. */
  readonly findHidden?: (
    text: string,
  ) => readonly { readonly start: number; readonly end: number; readonly kind: string }[];
}

export interface Taint {
  readonly tainted: boolean;
  readonly sources: readonly TaintSource[];
}

export type Validation<Value> =
  { readonly ok: true; readonly value: Value } | { readonly ok: false; readonly problem: string };

export interface RetryPolicy {
  /** Attempts after the first. */
  readonly times: number;
  /** The first wait, doubled each time. */
  readonly delayMs?: number;
}

export interface CircuitBreaker {
  /** Why this call is refused just now, if it is. It is asked again after an approval, with the same `key`. */
  refusal(key: string): string | undefined;
  record(succeeded: boolean): void;
}

/** Made by `tool()`. The functions take the value that `validate` gave. */
export interface Tool<Input = unknown, Context = unknown> {
  readonly spec: ToolSpec;
  readonly timeoutMs: number;
  readonly retry?: RetryPolicy;
  readonly breaker?: CircuitBreaker;
  /** Takes the call over when this tool fails, and is checked and approved in its own right. */
  readonly fallback?: Tool;
  /** Redaction placeholders in its arguments are turned back into the real values. A function is asked for each. */
  readonly restoreRedacted?: boolean | ((value: string, input: JsonObject) => boolean | Promise<boolean>);
  validate(input: JsonObject): Promise<Validation<Input>>;
  validateOutput?(output: unknown): Promise<Validation<unknown>>;
  run(input: Input, context: ToolContext<Context>): unknown;
  needsApproval?(input: Input, taint: Taint): boolean | Promise<boolean>;
  /** The address that a `fetch` call will use. */
  address?(input: Input): string;
  /** What a write would do, without doing it. */
  preview?(input: Input, context: ToolContext<Context>): string | Promise<string>;
  /** What a caller with the `user` role may see of a successful result. */
  show?(result: Json): unknown;
  /** What the model should be told, beside a task, about things of this tool's that the task names. */
  hintFor?(task: string, signal: AbortSignal): Promise<string | undefined>;
  /** Rejects when the tool's service is down. */
  healthCheck?(signal: AbortSignal): Promise<void>;
}

export function isRepeatable(spec: ToolSpec): boolean {
  return spec.effect !== "write" || spec.idempotent === true;
}

/** A worked run, shown to the model as earlier turns. */
export interface Example {
  readonly task: string;
  readonly calls: readonly ExampleCall[];
  readonly answer: string;
}

export interface ExampleCall {
  readonly tool: string;
  readonly input: JsonObject;
  readonly result: Json;
  readonly thought?: string;
}

/** How one execution of a tool ended. */
export interface ToolOutcome {
  readonly observation: Observation;
  readonly untrusted?: boolean;
  readonly returnDirect?: boolean;
}
