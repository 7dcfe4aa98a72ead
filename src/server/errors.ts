import { messageOf, type RefusalFacts } from "../core/index.ts";

const STATUS = {
  invalid: 400,
  unauthorized: 401,
  forbidden: 403,
  not_found: 404,
  no_memory: 404,
  hung_up: 408,
  conflict: 409,
  too_early: 409,
  too_large: 413,
  unsupported_type: 415,
  key_reused: 422,
  overloaded: 429,
  user_spending: 429,
  internal: 500,
  run_failed: 502,
  draining: 503,
  unavailable: 503,
} as const;

export type ErrorCode = keyof typeof STATUS;

const RETRY_AFTER_SECONDS = 2;

/** A refusal whose message is fit for the caller. */
export class HttpError extends Error {
  override readonly name = "HttpError";
  readonly code: ErrorCode;
  readonly status: (typeof STATUS)[ErrorCode];
  readonly facts?: RefusalFacts;
  readonly #retryAfterSeconds: number;

  constructor(
    code: ErrorCode,
    message: string,
    options?: ErrorOptions & { readonly retryAfterSeconds?: number; readonly facts?: RefusalFacts },
  ) {
    super(message, options);
    this.#retryAfterSeconds = options?.retryAfterSeconds ?? RETRY_AFTER_SECONDS;
    this.code = code;
    this.facts = options?.facts;
    this.status = STATUS[code];
  }

  get headers(): Record<string, string> {
    if (this.status === 401) return { "www-authenticate": "Bearer" };
    // OpenAI's clients would otherwise ask again at once, or sleep until tomorrow.
    const final: Record<string, string> = this.code === "user_spending" ? { "x-should-retry": "false" } : {};
    const passes = this.status === 429 || this.status === 503 || this.code === "too_early";
    return passes ? { "retry-after": String(this.#retryAfterSeconds), ...final } : {};
  }

  get body(): { readonly error: Pick<HttpError, "code" | "message" | "facts"> } {
    return { error: { code: this.code, message: this.message, ...(this.facts && { facts: this.facts }) } };
  }
}

/** Errors are told apart by name, since an agent file may have loaded its own copy of the library. */
export function httpErrorOf(cause: unknown): HttpError {
  if (cause instanceof HttpError) return cause;
  const { name, code, facts } = Object(cause);
  if (name === "UsageError") return new HttpError(code, messageOf(cause), { facts });
  if (name === "StoreError" && code === "thread_busy") return new HttpError("conflict", "The thread is busy.");
  // Any other message may name hosts and paths, so it goes to the log alone.
  if (name === "StoreError") return new HttpError("unavailable", "The store is unavailable.", { cause });
  return new HttpError("internal", "Something went wrong. The log has it under this request's trace id.", { cause });
}
