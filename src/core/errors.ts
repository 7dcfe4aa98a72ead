import { mayHaveArrived } from "./lost-requests.ts";
import type { FailureCode } from "./observation.ts";
import type { Usage } from "./usage.ts";

/** What was wrong, from which another language can word its own message. */
export type RefusalFacts = { readonly problem: string } & Readonly<Record<string, string | number>>;

/** The caller asked for something that cannot be done. The message says what to do instead. */
export class UsageError extends Error {
  override readonly name = "UsageError";
  readonly code: "invalid" | "not_found" | "conflict";
  readonly facts?: RefusalFacts;

  constructor(
    message: string,
    code: UsageError["code"] = "invalid",
    options?: ErrorOptions & { readonly facts?: RefusalFacts },
  ) {
    super(message, options);
    this.facts = options?.facts;
    this.code = code;
  }
}

export class StoreError extends Error {
  override readonly name = "StoreError";
  /**
   * `thread_busy`: another driver holds the claim. `claim_lost`: a newer epoch took the thread over.
   * `format`: written by a newer release, or not a journal. `unavailable`: a full disk, a lost connection.
   * `unstorable`: these events can never be stored, being too deep or too long.
   */
  readonly code: "thread_busy" | "claim_lost" | "format" | "unavailable" | "unstorable";

  constructor(code: StoreError["code"], message: string, options?: ErrorOptions) {
    super(message, options);
    this.code = code;
  }
}

export type ModelErrorCode =
  | "auth"
  | "billing"
  | "not_found"
  | "bad_request"
  | "rate_limit"
  | "unavailable"
  | "timeout"
  | "context_overflow"
  | "content_filtered"
  | "reply_too_large"
  /** The request was refused because of an image in it. */
  | "image_refused"
  /** The endpoint refused the tool definitions, or took them and never showed them to the model. */
  | "tools_unsupported";

export interface ModelErrorDetails extends ErrorOptions {
  /** Whether the same request may succeed later. Defaults to true for rate limits, outages and time-outs. */
  readonly retryable?: boolean;
  readonly retryAfterMs?: number;
  readonly status?: number;
  /** The model's real window, when an overflow error names it. */
  readonly contextWindow?: number;
  /** What a reply that had to be discarded cost. */
  readonly usage?: Usage;
}

export class ModelError extends Error {
  override readonly name = "ModelError";
  readonly code: ModelErrorCode;
  readonly retryable: boolean;
  readonly retryAfterMs?: number;
  readonly status?: number;
  readonly contextWindow?: number;
  readonly usage?: Usage;

  constructor(code: ModelErrorCode, message: string, details: ModelErrorDetails = {}) {
    super(message, details);
    this.code = code;
    this.retryable = details.retryable ?? (code === "rate_limit" || code === "unavailable" || code === "timeout");
    this.retryAfterMs = details.retryAfterMs;
    this.status = details.status;
    this.contextWindow = details.contextWindow;
    this.usage = details.usage;
  }
}

/** Thrown by a tool to fail with advice that the model can act on. Any other throw fails without it. */
export class ToolError extends Error {
  override readonly name = "ToolError";
  readonly hint?: string;
  /** False when trying again cannot help, which also keeps the failure from tripping the circuit breaker. */
  readonly retryable: boolean;
  /** The write may have taken effect, so a person is asked. The default is what its `cause` shows. */
  readonly outcomeUnknown: boolean;
  /** When `call` or `waitFor` throws it: how that call failed, such as `denied` or `expired`. */
  readonly code?: FailureCode;

  constructor(
    message: string,
    details: ErrorOptions & { hint?: string; retryable?: boolean; outcomeUnknown?: boolean; code?: FailureCode } = {},
  ) {
    super(message, details);
    this.hint = details.hint;
    this.code = details.code;
    this.retryable = details.retryable ?? false;
    this.outcomeUnknown = details.outcomeUnknown ?? mayHaveArrived(details.cause);
  }
}

/** Anything can be thrown, and some clients throw a plain object. This itself never throws. */
export function messageOf(error: unknown): string {
  if (typeof error !== "object" || error === null) return String(error);
  if ("message" in error && typeof error.message === "string") return error.message;
  try {
    return JSON.stringify(error);
  } catch {
    return "Something was thrown that cannot be written as text.";
  }
}

/** By name, because an agent file and the CLI may each load their own copy of the class. */
export function isStoreError(error: unknown): error is StoreError {
  return error instanceof Error && error.name === "StoreError";
}
