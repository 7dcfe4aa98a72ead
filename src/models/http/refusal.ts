import { type Json, ModelError, type ModelErrorCode, type ModelErrorDetails, sliceText } from "../../core/index.ts";
import type { ResponseHeaders } from "../../http/index.ts";
import { countIn, listIn, objectIn, parseJson, textIn } from "../wire/json-fields.ts";
import { headerIn, retryDelay } from "./rate-limits.ts";

/** A provider's error, normalised from the various shapes of error bodies. */
export interface ProviderError {
  /** The code inside the body where the HTTP status was a success; 0 when there is neither. */
  readonly status: number;
  readonly message: string;
  /** The message with every code, type and parameter name beside it: what rules are matched against. */
  readonly text: string;
  readonly retryAfterMs?: number;
  /** What the model wrote, when the provider refused that and not the request. */
  readonly failedGeneration?: string;
}

/** A `ModelError` that keeps the provider's words, so that the request can be amended to suit them. */
export class Refusal extends ModelError {
  readonly providerError: ProviderError;

  constructor(code: ModelErrorCode, message: string, providerError: ProviderError, details: ModelErrorDetails) {
    super(code, message, details);
    this.providerError = providerError;
  }
}

const MAX_MESSAGE_CHARS = 600;
const MAX_TEXT_CHARS = 4_000;

/** `body` must be free of secrets already. */
export function readProviderError(httpStatus: number, headers: ResponseHeaders, body: string): ProviderError {
  const error = unwrap(parseJson(body) ?? pageText(body));
  const metadata = objectIn(error.metadata);
  const raw = textIn(metadata.raw);
  const upstream = unwrap(parseJson(raw) ?? raw);
  const words = [messageIn(error), messageIn(upstream)].filter(Boolean).join(": ") || pageText(body);
  const labels = [error, upstream].flatMap((part) => [part.code, part.type, part.status, part.param]);
  const named = labels.filter((label) => typeof label === "string" || typeof label === "number");
  const quotas = body.match(/"quotaId":\s*"[^"]{0,200}"|"n_ctx":\s*\d+/g) ?? [];
  const relayed = Object.entries(objectIn(metadata.headers)).map(([name, value]) => [name.toLowerCase(), `${value}`]);
  const embedded = [error.code, error.status].map((code) => countIn(Number(code))).find(isErrorStatus);
  return {
    status: httpStatus >= 300 ? httpStatus : (embedded ?? 0),
    message: sliceText(words, 0, MAX_MESSAGE_CHARS)
      .replace(/[\s\p{Cc}]+/gu, " ")
      .trim(),
    text: [words.slice(0, MAX_TEXT_CHARS), ...named.map((label) => `[${label}]`), ...quotas.slice(0, 8)].join(" "),
    retryAfterMs: retryDelay({ ...headers, ...Object.fromEntries(relayed) }, body, Date.now()),
    failedGeneration: error.code === "tool_use_failed" ? textIn(error.failed_generation) : undefined,
  };
}

/** The provider's own verdict on whether to try again, where it gives one. */
export function retryVerdict(headers: ResponseHeaders): boolean | undefined {
  const verdict = headerIn(headers, "x-should-retry");
  return verdict ? verdict === "true" : undefined;
}

function isErrorStatus(code: number | undefined): boolean {
  return code !== undefined && code >= 400 && code < 600;
}

function unwrap(body: Json): Record<string, Json | undefined> {
  const outer = Array.isArray(body) ? body[0] : body;
  const { error, choices } = objectIn(outer);
  const inner = error ?? objectIn(listIn(choices)[0]).error ?? outer;
  return typeof inner === "string" ? { message: inner, type: objectIn(outer).error_type } : objectIn(inner);
}

function messageIn(error: Record<string, Json | undefined>): string {
  const details = listIn(error.detail ?? objectIn(error.message).detail).map(objectIn);
  const invalid = details.map(({ type, loc, msg }) => `${listIn(loc).join(".")}: ${textIn(msg)} (${textIn(type)})`);
  return textIn(error.message) || textIn(error.msg) || textIn(error.detail) || invalid.join("; ");
}

/** Of a gateway's HTML error page, only the title is kept. */
function pageText(body: string): string {
  const start = body.slice(0, MAX_TEXT_CHARS);
  return start.startsWith("<") ? (/<title>([^<]*)/i.exec(start)?.[1] ?? "an HTML page") : start;
}
