import type { ModelErrorCode } from "../../core/index.ts";
import type { Provider } from "../providers.ts";
import type { ProviderError } from "./refusal.ts";

function anyOf(...patterns: RegExp[]): RegExp {
  return new RegExp(patterns.map((pattern) => pattern.source).join("|"), "i");
}

const NO_MONEY = anyOf(
  /\[(1113|Arrearage|exceeded_current_quota_error|billing_\w+)\]/,
  /credit balance is too low|insufficient (balance|credits)|余额不足|free allocated quota exceeded/,
);
const DAILY_LIMIT = /free-models-per-day|"quotaId":\s*"[^"]*PerDay|per day \([TR]PD\)|\[1304\]/i;
const ACCOUNT_LOCKED = /\[(1110|1111|1112|1121)\]/;
const QUOTA = /\[insufficient_quota\]|exceeded your current quota/i;
const QUOTA_BY_THE_MINUTE = /\[RESOURCE_EXHAUSTED\]|PerMinute|aliyun|alibabacloud/i;
/** A request larger than a whole minute's allowance, which no wait will let through. */
const OVER_ALLOWANCE = /request too large.*\bLimit:? (\d+), Requested/is;
const RATE = /rate.?limit|too many requests|\[RESOURCE_EXHAUSTED\]|\[Throttling|\[130[235]\]/i;
const OVERFLOW = anyOf(
  /\[(context_length_exceeded|exceed_context_size_error|request_too_large|1261)\]/,
  /maximum context length|exceeds? (the )?(available |max )?context|exceed the configured limit/,
  /prompt (is )?too long|prompt exceeds max length|exceeded model token limit|range of input length/,
  /your prompt contains at least|input token count.{0,40}exceeds|reduce the length of the messages/,
  /greater than the context length|trying to keep the first|longer than the maximum model length/,
);
const WINDOW = [
  /"n_ctx":\s*(\d+)/,
  /(?:maximum context length is|configured limit of|model token limit:|context length (?:of|is) only) (\d+)/i,
  /(?:context size|tokens allowed) \((\d+)/i,
  /\d(?: tokens)? > (\d+)/,
  /input length should be \[1, ?(\d+)\]/i,
  /with (\d+) maximum context length/i,
  OVER_ALLOWANCE,
];
const NO_TOOLS = anyOf(
  /(does not|doesn't|do not) support (tools|tool (use|call)|function.?call)/,
  /\b(tools?|tool (use|calling|calls)|function.?call(ing|s)?)['"`]? (is |are )?(currently )?(not supported|unsupported|not enabled)/,
  /(unsupported|unknown|unrecognized)[a-z ]{0,30}:? ['"`]?tools(?![\w.[])/,
  /\btools['"`]?: Extra inputs|enable-auto-tool-choice|requires --jinja|no endpoints found that support tool/,
);
const FILTERED = anyOf(
  /\[(content_filter|\w*policy_violation|bio_policy|invalid_prompt|data_?inspection_?failed|1301)\]/,
  /content exists risk/,
);
const BAD_IMAGE = anyOf(
  /\[(invalid_(base64_)?image|image_|unsupported_image|failed_to_download_image|empty_image)\w*\]/,
  /\.image\.source|\b(image_url|input_image)\b|unable to download the file|error while downloading|图片|图像/,
  /(invalid|unsupported|process|decode|load|download|fetch|valid|support|read|identify)[a-z' ]{0,30}\bimages?\b/,
  /\bimages?\b.{0,60}(not supported|unsupported|too (large|small|many)|exceed|invalid|not valid|does not match|illegal)/,
  /(too many|at most \d+) image|not (a )?multi-?modal|support (vision|multi-?modal)|missing data required for image/,
);
/** A tool may well have an argument called `image_url`. */
const IN_SCHEMA = /schema|\btools\b|tool_use_failed|function_declarations/i;
const BAD_KEY = /\[(invalid_api_key|authentication_error|permission_error)\]|api key not valid|valid api key/i;
const NO_MODEL = anyOf(
  /\[(model_not_found|model_decommissioned|not_found_error|1211)\]/,
  /model not exist|invalid model|not a valid model|unknown model|supported API model names/,
  /\bmodel\b\W{1,3}([\w./:-]+\W{1,3})?(does not exist|is no longer available|(has been|is|was) (retired|deprecated))/,
);
const INVALID = /\[(invalid_\w+|tool_use_failed|BadRequestError)\]/i;

/** Codes and phrases come before the status, which means different things at different providers. */
export function classify({ status, text }: ProviderError, provider: Provider): ModelErrorCode {
  if (status === 402 || NO_MONEY.test(text) || DAILY_LIMIT.test(text)) return "billing";
  if (QUOTA.test(text)) return provider.quotaIsRate || QUOTA_BY_THE_MINUTE.test(text) ? "rate_limit" : "billing";
  if (OVER_ALLOWANCE.test(text)) return "context_overflow";
  if (status === 401 || BAD_KEY.test(text) || ACCOUNT_LOCKED.test(text)) return "auth";
  if (status === 429 || RATE.test(text)) return "rate_limit";
  if (status !== 503 && BAD_IMAGE.test(text) && !OVERFLOW.test(text) && !IN_SCHEMA.test(text)) return "image_refused";
  if (status === 413 || OVERFLOW.test(text)) return "context_overflow";
  if (NO_TOOLS.test(text)) return "tools_unsupported";
  if (FILTERED.test(text)) return "content_filtered";
  if (status === 403) return "auth";
  if (status === 404 || status === 405 || (status >= 300 && status < 400) || NO_MODEL.test(text)) return "not_found";
  if (status === 408 || status === 504) return "timeout";
  if (status === 0) return INVALID.test(text) ? "bad_request" : "unavailable";
  return status >= 500 || status === 409 || status === 498 ? "unavailable" : "bad_request";
}

export function windowNamedIn(text: string): number | undefined {
  return firstNumber(text, WINDOW);
}

/** A reply shorter than this is of no use, so the history is better compacted. */
const SMALLEST_USEFUL_OUTPUT = 256;
const EXACT_INPUT = [/\((\d+) in the messages/, /context limit: (\d+) \+/, /request has (\d+) input tokens/];
/** For a refusal that does not say how much would do. */
const SAFE_OUTPUT = 8_192;
const LIMIT_TOO_HIGH = /max_\w*tokens\b.{0,60}(too (large|big|high)|exceed|range|less than|at most|范围)/i;
const OUTPUT_CEILING = [
  /supports at most (\d+) completion tokens/,
  /max_tokens: \d+ > (\d+)/,
  /range of max_tokens (?:is|should be) \[1, ?(\d+)\]/i,
  /max_(?:completion_|output_)?tokens`? must be less than or equal to `?(\d+)/,
];

/** The most that the model can write, whatever the input. */
export function outputCeilingIn({ text }: ProviderError): number | undefined {
  const isTooHigh = LIMIT_TOO_HIGH.test(text) && !OVERFLOW.test(text);
  return firstNumber(text, OUTPUT_CEILING) ?? (isTooHigh ? SAFE_OUTPUT : undefined);
}

/** A lower output limit that would let the same input through, when the output asked for was what did not fit. */
export function outputThatFits(providerError: ProviderError, asked: number | undefined): number | undefined {
  const { text } = providerError;
  const window = windowNamedIn(text);
  const input = firstNumber(text, EXACT_INPUT) ?? routedInput(text);
  // "At least" is only the window less the output asked for, so the real room has to be found by halving.
  const unknownRoom = /prompt contains at least/.test(text) && asked ? Math.floor(asked / 2) : undefined;
  const room = (window && input ? window - input : unknownRoom) ?? (asked && outputCeilingIn(providerError));
  return room !== undefined && room >= SMALLEST_USEFUL_OUTPUT && room < (asked ?? Infinity) ? room : undefined;
}

function routedInput(text: string): number | undefined {
  const [, total, output] = /requested about (\d+) tokens \([^)]*?(\d+) in the output/.exec(text) ?? [];
  return total ? Number(total) - Number(output) : undefined;
}

function firstNumber(text: string, patterns: readonly RegExp[]): number | undefined {
  const digits = patterns.map((pattern) => pattern.exec(text)?.[1]).find(Boolean);
  return digits ? Number(digits) : undefined;
}
