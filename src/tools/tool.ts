import {
  type ApprovalPolicy,
  type AsJson,
  type CallContext,
  type Infer,
  type InferInput,
  type Json,
  type JsonObject,
  type KeysOf,
  mayWrite,
  type RegisteredContext,
  type RetryPolicy,
  type RunContext,
  refuseUnknown,
  type Schema,
  type Taint,
  type Tool,
  type ToolContext,
  type ToolEffect,
  type ToolSpec,
  UsageError,
} from "../core/index.ts";
import type { GivenAttachment } from "./attachments.ts";
import { type BreakerOptions, circuitBreaker } from "./breaker.ts";
import { jsonSchemaIfAny, resultValidatorOf, toJsonSchema, validatorOf } from "./schema.ts";

type Flags =
  | "approver"
  | "approvalTimeoutMs"
  | "trusted"
  | "idempotent"
  | "requires"
  | "returnDirect"
  | "cancelSiblings"
  | "deferred";

export interface ToolOptions<
  InputSchema extends Schema,
  Context = RegisteredContext,
  Returned = unknown,
  Name extends string = string,
  OutputSchema extends Schema | undefined = Schema | undefined,
  Uses extends readonly Tool[] = readonly Tool[],
  Fallback extends Tool = Tool,
  Input = Infer<InputSchema, JsonObject>,
> extends Pick<ToolSpec, Flags> {
  readonly name: Name;
  readonly description: string;
  /** Any Standard Schema that gives JSON Schema, or plain JSON Schema. It must describe an object. */
  readonly input: InputSchema;
  /** What its own code does. The tools that it calls have their own. */
  readonly effect: ToolEffect;
  /** The tools that `run` may `call`. The model is offered only those that the agent lists too. */
  readonly uses?: Uses;
  /** Returns anything that JSON can hold, or a `toolResult`. Without it, the run waits for the result as `input`. */
  readonly run?: (input: Input, context: ToolContext<Context>) => Returned;
  /** A result that does not fit becomes an error observation. */
  readonly output?: OutputSchema;
  /** The default is 30 s, not counting time spent on children. With no `run` it is the wait, which has no default. */
  readonly timeoutMs?: number;
  /** The default is "always" for a write, "unless-tainted" for a fetch and "never" for a read. True means "ask". */
  readonly approval?: ApprovalPolicy | ((input: Input, run: Taint & RunContext<Context>) => boolean | Promise<boolean>);
  /** The address that a `fetch` call will use. Without it, every call in a tainted thread asks. */
  readonly address?: (input: Input) => string;
  /** The files that a call would touch, as real paths from the tool's root. A glob in `autoApprove` needs it. */
  readonly paths?: (input: Input) => readonly string[] | Promise<readonly string[]>;
  /** What a write would do. It is shown with the approval request, and is the result in a dry run. */
  readonly preview?: (input: Input, context: CallContext<Context>) => string | Promise<string>;
  /** What a server's callers with the `user` role may see of a result. It is given the result as JSON. */
  // biome-ignore lint/suspicious/noExplicitAny: the JSON form of whatever `run` returns
  readonly show?: (result: any) => unknown;
  /** Only where repeating is safe: not on a write, unless it is idempotent. */
  readonly retry?: RetryPolicy;
  readonly breaker?: BreakerOptions;
  /** Takes over, with the same arguments, when this tool fails or its breaker is open. */
  readonly fallback?: Fallback;
  readonly restoreRedacted?: Tool["restoreRedacted"];
  readonly healthCheck?: (signal: AbortSignal) => Promise<void>;
}

// biome-ignore format: a list of names
const OPTIONS: KeysOf<ToolOptions<Schema>> = {
  name: 1, description: 1, input: 1, effect: 1, run: 1, output: 1, timeoutMs: 1, approval: 1, approver: 1, address: 1,
  preview: 1, show: 1, trusted: 1, restoreRedacted: 1, idempotent: 1, retry: 1, breaker: 1, fallback: 1, requires: 1,
  returnDirect: 1, cancelSiblings: 1, healthCheck: 1, uses: 1, paths: 1, approvalTimeoutMs: 1, deferred: 1,
};
const RESULT_OPTIONS: KeysOf<ResultOptions> = { hint: 1, returnDirect: 1, trusted: 1, attachments: 1 };
const DEFAULT_TIMEOUT_MS = 30_000;
const POLICIES: readonly unknown[] = ["always", "unless-tainted", "never"];
const DEFAULT_APPROVAL: Readonly<Record<ToolEffect, ApprovalPolicy>> = {
  read: "never",
  fetch: "unless-tainted",
  write: "always",
};

type Unwrapped<Value> = Value extends WrappedResult<infer Data> ? Data : Value;

/** A generator's result is what it returns, or else what it last yielded. */
type ResultOf<Returned> =
  Returned extends AsyncGenerator<infer Yielded, infer Last>
    ? // biome-ignore lint/suspicious/noConfusingVoidType: what a generator with no return statement returns
      Unwrapped<Last extends undefined | void ? Yielded : Last>
    : Unwrapped<Awaited<Returned>>;

/** The data that a call gives: what `output` checks for, or else what `run` returns. */
type DataOf<Returned, OutputSchema> = AsJson<Infer<OutputSchema, ResultOf<Returned>>>;

export function tool<
  InputSchema extends Schema,
  Context = RegisteredContext,
  Returned = Json,
  Name extends string = string,
  OutputSchema extends Schema | undefined = undefined,
  const Uses extends readonly Tool[] = [],
  Fallback extends Tool = never,
>(
  options: ToolOptions<InputSchema, Context, Returned, Name, OutputSchema, Uses, Fallback>,
): Tool<InferInput<InputSchema, JsonObject>, DataOf<Returned, OutputSchema>, Name, NoInfer<Uses[number] | Fallback>> {
  const owner = `The tool ${JSON.stringify(options?.name)}`;
  refuseUnknown(options ?? null, OPTIONS, owner);
  refuseUnknown(options.retry, { times: 1, delayMs: 1 }, owner, "retry option");
  refuseUnknown(options.breaker, { failures: 1, restMs: 1 }, owner, "breaker option");
  const problem = problemWith(options as ToolOptions<Schema>);
  if (problem) throw new UsageError(`${owner} ${problem}.`);
  const { name, description, effect, approval = DEFAULT_APPROVAL[effect], output, breaker, uses, run } = options;
  const { approver, approvalTimeoutMs, trusted, idempotent, requires, returnDirect, cancelSiblings } = options;
  const inputSchema = toJsonSchema(options.input, `The input of ${name}`);
  if (inputSchema.type !== undefined && inputSchema.type !== "object") {
    throw new UsageError(`The input of ${name} must be an object, such as z.object({ text: z.string() }).`);
  }
  const made = {
    spec: {
      ...{ name, description, inputSchema, effect },
      approval: typeof approval === "function" ? "function" : approval,
      ...{ approver, approvalTimeoutMs, trusted, idempotent, requires, returnDirect, cancelSiblings },
      deferred: options.deferred,
      uses: uses?.map(({ spec }) => spec.name),
      childWrites: uses?.some(leadsToWrite) || undefined,
      kind: run ? undefined : "external",
    } satisfies ToolSpec,
    timeoutMs: options.timeoutMs ?? (run ? DEFAULT_TIMEOUT_MS : Infinity),
    uses,
    retry: options.retry,
    breaker: breaker && circuitBreaker(breaker),
    fallback: options.fallback,
    restoreRedacted: options.restoreRedacted,
    validate: validatorOf(options.input),
    validateOutput: output && resultValidatorOf(output),
    outputSchema: output && jsonSchemaIfAny(output),
    run,
    needsApproval: typeof approval === "function" ? approval : undefined,
    address: options.address,
    paths: options.paths,
    preview: options.preview,
    show: options.show,
    healthCheck: options.healthCheck,
  };
  // The input's type is forgotten here: these functions are only ever given what `validate` returned.
  return made as never;
}

function leadsToWrite({ spec, fallback }: Tool): boolean {
  return mayWrite(spec) || (fallback !== undefined && leadsToWrite(fallback));
}

function problemWith(options: ToolOptions<Schema>): string | undefined {
  const { name, description, effect, run, uses, approvalTimeoutMs, approval, timeoutMs, retry, idempotent, breaker } =
    options;
  if (typeof name !== "string" || name.trim() === "") return "needs a name";
  if (typeof description !== "string") return "needs a description";
  if (!Object.hasOwn(DEFAULT_APPROVAL, effect)) return 'needs an effect: "read", "fetch" or "write"';
  // A `run` that is there and undefined is a wrong import, and not a wish to wait for input.
  if ("run" in options && typeof run !== "function") return "needs a function for run";
  if (uses !== undefined && !(Array.isArray(uses) && uses.every((each) => each?.spec))) {
    return "needs a list of tools for uses, each made by tool()";
  }
  if (uses?.some(({ spec }) => spec.handsTo)) return "uses a handoff, which only the model can make";
  if (uses && !run) return "has uses, and no run to call them";
  if (uses && effect === "write" && !idempotent) {
    return 'has uses, so its code may run more than once. Move its own write into a tool that it calls and set effect: "read", or set idempotent: true';
  }
  if (approvalTimeoutMs !== undefined && !(approvalTimeoutMs > 0 && Number.isFinite(approvalTimeoutMs))) {
    return "needs an approvalTimeoutMs above 0";
  }
  if (approval !== undefined && typeof approval !== "function" && !POLICIES.includes(approval)) {
    return 'has an unknown approval. Use "always", "unless-tainted", "never" or a function';
  }
  if (![undefined, "user", "operator"].includes(options.approver))
    return 'has an unknown approver. Use "user" or "operator"';
  if (![undefined, true, false].includes(options.deferred)) return "needs true or false for deferred";
  if (options.show !== undefined && typeof options.show !== "function") return "needs a function for show";
  if (timeoutMs !== undefined && !(timeoutMs > 0)) return "needs a timeoutMs above 0";
  if (retry && !(retry.times >= 0)) return "needs a retry such as { times: 2 }";
  if (retry && effect === "write" && !idempotent) return "is a write, so it may retry only if it is idempotent";
  if (breaker && !(breaker.failures >= 1)) return "needs a breaker such as { failures: 5 }";
  return undefined;
}

// A registered symbol, because an agent file and the CLI may each load their own copy of this module.
const RESULT: unique symbol = Symbol.for("glassloop.toolResult");

export interface ResultOptions {
  /** A next step to suggest to the model. */
  readonly hint?: string;
  /** Ends the run with this result as its output. */
  readonly returnDirect?: boolean;
  /** Overrides the tool's own `trusted` for this result. */
  readonly trusted?: boolean;
  /** Images go to a model that can see. Of the rest it is told the name, type and size. */
  readonly attachments?: readonly GivenAttachment[];
}

export interface WrappedResult<Data = unknown> extends ResultOptions {
  readonly [RESULT]: true;
  readonly data: Data;
}

/** A result with something said about it. */
export function toolResult<Data>(data: Data, options: ResultOptions = {}): WrappedResult<Data> {
  return { ...options, data, [RESULT]: true };
}

/** Checked after the tool has returned, because a throw inside a write would read as "it did not happen". */
export function checkResultOptions({ data: _data, ...options }: WrappedResult): void {
  refuseUnknown(options, RESULT_OPTIONS, "toolResult()");
}

export function unwrapResult(returned: unknown): WrappedResult {
  const wrapped = typeof returned === "object" && returned !== null && RESULT in returned;
  return wrapped ? (returned as WrappedResult) : toolResult(returned);
}
