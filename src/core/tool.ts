import type { CallState } from "./calls/state.ts";
import type { Json, JsonObject, JsonSchema } from "./json.ts";
import type { Observed } from "./observation.ts";
import type { TaintSource } from "./policy/taint.ts";
import type { Schema } from "./schema.ts";
import type { RunningThread } from "./state.ts";
import type { ToolSpec } from "./tool-spec.ts";
import type { Transcript } from "./transcript.ts";

/** Add `context` and `locals` to this interface, in a `declare module "glassloop"`, to type them everywhere. */
// biome-ignore lint/suspicious/noEmptyInterface: programs add to it
export interface Register {}

export type RegisteredContext = Register extends { readonly context: infer Given } ? Given : unknown;

// biome-ignore lint/suspicious/noExplicitAny: until a program says what they are
export type Locals = Register extends { readonly locals: infer Given } ? Given : any;

/** Whose run it is. Hooks and tools are given this. */
export interface RunContext<Context = RegisteredContext> {
  readonly runId: string;
  readonly threadId: string;
  readonly userId?: string;
  /** The run's `context`, which the model never sees. */
  readonly context: Context;
  /** What must not be stored, such as a connection or a user's token. */
  readonly locals: Locals;
}

export interface CallContext<Context = RegisteredContext> extends RunContext<Context> {
  /** Aborts when the call is cancelled, times out or is suspended. */
  readonly signal: AbortSignal;
  /** The same on every attempt at this call, across restarts too. */
  readonly idempotencyKey: string;
  readonly callId: string;
  /** @internal */
  readonly runtime: RuntimeAccess;
  /** @internal Where redaction would hide a value in a text, for a tool that shows a piece of it out of its context. */
  readonly findHidden?: (
    text: string,
  ) => readonly { readonly start: number; readonly end: number; readonly kind: string }[];
}

/**
 * What a tool's `run` is given. When the call is suspended, the promises of these functions never settle, so no
 * `catch` or `finally` runs. Later the code runs again from its start, and what had finished comes from the journal.
 */
export interface ToolContext<Context = RegisteredContext> extends CallContext<Context> {
  /** Tells whoever is watching the run. It is not stored, and the model never sees it. */
  progress(data: unknown): void;
  /** Calls one of `uses`, and gives its data as JSON. A failure or a denial throws a `ToolError`. */
  call<Input, Output>(tool: Tool<Input, Output>, input: NoInfer<Input>, options?: CallOptions): Promise<Output>;
  /** Gives what `make` gave the first time, as JSON. For clocks, random ids and the like. */
  once<Value>(name: string, make: () => Value): Promise<AsJson<Awaited<Value>>>;
  /** Up to 5 seconds pass in this process. A longer sleep leaves the run `waiting` until its `wakeAt`. */
  sleep(ms: number): Promise<void>;
  /** Leaves the run `waiting` for an `input` decision, and gives its data. Throws a `ToolError` when time is up. */
  waitFor<Value = Json>(name: string, options?: WaitOptions<Value>): Promise<Value>;
}

export interface CallOptions {
  /** Identifies the call when the code runs again, so that the order of calls need not matter. */
  readonly key?: string;
}

export interface WaitOptions<Value = unknown> extends CallOptions {
  /** Input that does not fit is refused, and the run goes on waiting. */
  readonly schema?: Schema<Value>;
  readonly timeoutMs?: number;
}

/** A value as the journal gives it back. */
export type AsJson<Value> = unknown extends Value
  ? Value
  : Value extends Json
    ? Value
    : Value extends { toJSON(): infer Plain }
      ? Plain
      : Value extends bigint
        ? string
        : // biome-ignore lint/suspicious/noConfusingVoidType: what a function with no result returns
          Value extends undefined | void
          ? null
          : Value extends ReadonlySet<infer Item>
            ? AsJson<Item>[]
            : Value extends ReadonlyMap<unknown, infer Item>
              ? Record<string, AsJson<Item>>
              : Value extends object
                ? { [Key in keyof Value]: AsJson<Exclude<Value[Key], undefined>> | Extract<Value[Key], undefined> }
                : Value;

/** @internal For the tools that come with the runtime. */
export interface RuntimeAccess {
  /** The thread as it stood when the call started. */
  readonly thread: RunningThread;
  /** Reads the whole thread, where `observed` reads one event. */
  transcript(): Promise<Transcript>;
  observed(ref: number): Promise<Observed | undefined>;
  /** What the user said in the runs that the window covers, and earlier words of theirs that hold a secret. */
  readonly usersWords?: () => Promise<string[]>;
  /** Another tool's code made this call, and wants data where a model would want a page. */
  readonly isChild?: boolean;
  /** How much of this text the model would be shown, as this call's result; undefined for all of it. */
  readonly charsToShow?: (text: string) => Promise<number | undefined>;
  /** Like `call`, and gives the finished child whether or not it succeeded. */
  readonly child?: (tool: string, input: JsonObject) => Promise<CallState>;
  /** Like `waitFor`, for any write whose code can tell from its children what it has done. The input is not redacted. */
  readonly ask?: (name: string, options: { readonly schema: Schema; readonly key: string }) => Promise<Json>;
  /** For code that runs elsewhere: until this settles it is handed no result, and is not suspended. */
  readonly work?: (busy: Promise<unknown>) => void;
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
export interface Tool<Input = unknown, Output = unknown, Name extends string = string, Below = unknown> {
  readonly spec: ToolSpec & { readonly name: Name };
  /** Never set: it tells the compiler what a call takes and gives, and which tools can run below it. */
  readonly types?: { readonly input: Input; readonly output: Output; readonly below: Below };
  readonly uses?: readonly Tool[];
  /** @internal Further tools that a program has when it has this one. */
  readonly forPrograms?: readonly Tool[];
  /** @internal Its description, once the agent has decided which of its tools are found by search. */
  readonly describe?: (isDeferred: (name: string) => boolean) => string;
  /** @internal The most characters in a result, for a tool that gives a program a whole file. */
  readonly resultChars?: number;
  readonly timeoutMs: number;
  readonly retry?: RetryPolicy;
  readonly breaker?: CircuitBreaker;
  /** Takes the call over when this tool fails, and is checked and approved in its own right. */
  readonly fallback?: Tool;
  /** Redaction placeholders in its arguments are turned back into the real values. A function is asked for each. */
  readonly restoreRedacted?: boolean | ((value: string, input: JsonObject) => boolean | Promise<boolean>);
  validate(input: JsonObject): Promise<Validation<unknown>>;
  readonly outputSchema?: JsonSchema;
  validateOutput?(output: unknown): Promise<Validation<unknown>>;
  /** Unset when a person, another program or a sub-agent gives the result. */
  run?(input: unknown, context: ToolContext): unknown;
  needsApproval?(input: unknown, run: Taint & RunContext): boolean | Promise<boolean>;
  /** @internal A person must see this call, whatever they have allowed before. */
  mustAsk?(input: unknown): Promise<boolean>;
  /** The address that a `fetch` call will use. */
  address?(input: unknown): string;
  /** The files that a call would touch, as real paths from the tool's root, for the globs of `autoApprove`. */
  paths?(input: unknown): readonly string[] | Promise<readonly string[]>;
  /** What a write would do, without doing it. */
  preview?(input: unknown, context: CallContext): string | Promise<string>;
  /** What a caller with the `user` role may see of a successful result. */
  show?(result: Json): unknown;
  /** What the model should be told, beside a task, about things of this tool's that the task names. */
  hintFor?(task: string, signal: AbortSignal): Promise<string | undefined>;
  /** @internal Follows the agent's own instructions, once however many tools share it. */
  readonly instructions?: string;
  /** @internal An agent's tools with those of this one's source brought up to date. Asked when a run starts or resumes. */
  readonly refresh?: (tools: readonly Tool[]) => readonly Tool[];
  /** Rejects when the tool's service is down. */
  healthCheck?(signal: AbortSignal): Promise<void>;
}
