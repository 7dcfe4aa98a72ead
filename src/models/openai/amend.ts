import { type Dialect, SKIP_SIGNATURE } from "../dialect.ts";
import type { Refusal } from "../http/refusal.ts";
import { ALWAYS_THINKS } from "../wire/thinking.ts";
import { ASKED_IN_WORDS, isAboutForcing } from "../wire/tool-choice.ts";
import type { ChatRequest } from "./request.ts";

export interface Amendment {
  readonly change: Partial<Dialect>;
  /** Completes a sentence that starts with the model's name. */
  readonly why: string;
}

interface Rule extends Amendment {
  readonly when: RegExp;
}

export const IGNORES_TOOL_CHOICE: Amendment = {
  change: { omit: ["tool_choice"] },
  why: "calls tools when told not to, so from now on they are left out of such requests",
};

const REFUSED =
  /unsupported|not support|unrecognized|unknown|unexpected|extra.(inputs|forbidden)|not (permitted|allowed|available)|unavailable|only \S+ is allowed|invalid|不支持/i;

const BAD_SIGNATURE = /Invalid \W?signature|(corrupted|missing a) \W?thought.signature|thought signature is not valid/i;

const MUST_THINK =
  /(?:think|reasoning|思考).{0,100}(?:\bnone\b|disable|enabled|mandatory|one of|\btrue\b|\boff\b|always|关闭)|(?:\bnone\b|disabl|always|turn off|关闭).{0,160}(?:think|reasoning|思考)|only works in thinking/is;

/** Fields that a request can do without. Any other refused field is reported to the user. */
const OPTIONAL_FIELDS = [
  "stream_options",
  "stop",
  "temperature",
  "top_p",
  "presence_penalty",
  "tool_choice",
  "parallel_tool_calls",
  "response_format",
  "reasoning_effort",
  "chat_template_kwargs",
];

/** The quirks that presets list, detected from a refusal when a gateway hides the provider. */
const RULES: readonly Rule[] = [
  {
    when: /reasoning_content\W* is missing/,
    change: { reasoning: { placeholder: " " } },
    why: "needs its reasoning back on every message, so it is now sent",
  },
  {
    when: /reasoning_content.{0,40}must be passed back|Missing \W?reasoning_content/,
    change: { reasoning: { placeholder: "" } },
    why: "needs its reasoning back on every message, so it is now sent",
  },
  {
    when: /\breasoning(_content|_details)?\b.{0,40}(unsupported|not (permitted|allowed))|(unknown|unrecognized).{0,60}\breasoning(_content|_details)?\b/i,
    change: { reasoning: "never" },
    why: "refuses earlier reasoning, so it is now left out",
  },
  {
    when: /missing a \W?thought_signature/,
    change: { foreignSignature: SKIP_SIGNATURE },
    why: "needs a signature on other models' calls, so a stand-in is now sent",
  },
  { when: /with a length of 9/, change: { callIds: "nine" }, why: "needs nine-character call ids, so they are mapped" },
  {
    when: /tool_use\.id: String should/,
    change: { callIds: "plain" },
    why: "needs plain call ids, so they are mapped",
  },
  {
    when: /Unexpected role 'user' after role 'tool'/,
    change: { assistantAfterTools: true },
    why: "refuses a user message after a tool's result, so a short reply now stands between",
  },
  {
    when: /content\b.{0,60}(\bnull\b|\bnil\b|NoneType|valid string|field required)/i,
    change: { emptyContent: "" },
    why: "refuses null content, so empty text is now sent",
  },
  {
    when: /Unknown name .{0,80}function_declarations/,
    change: { schemas: "gemini" },
    why: "refuses some schema keywords, so tools are now described without them",
  },
  {
    when: /Property keys should match/,
    change: { schemas: "anthropic" },
    why: "refuses some names of arguments, so they are mapped",
  },
  {
    when: /moonshot flavored json schema/,
    change: { schemas: "moonshot" },
    why: "refuses some schema forms, so tools are now described without them",
  },
];

/** The change that would meet a refusal, unless the refused request already had it. */
export function amendmentFor({ code, providerError, status }: Refusal, sent: ChatRequest): Amendment | undefined {
  const { text } = providerError;
  const unforced = forcingAmendment(text, sent);
  if (unforced) return unforced;
  // Self-hosted servers report some of these as their own failure.
  if (code !== "bad_request" && status !== 500) return undefined;
  const isNew = ({ change }: Rule): boolean =>
    JSON.stringify({ ...sent.dialect, ...change }) !== JSON.stringify(sent.dialect);
  const rule = RULES.find((each) => each.when.test(text) && isNew(each));
  if (rule) return rule;
  if (sent.stopsThinking && MUST_THINK.test(text)) return { change: { alwaysThinks: true }, why: ALWAYS_THINKS };
  return fieldAmendment(text, sent);
}

/** Whether the fault lies with the signatures in this one history, and not with how the model is asked. */
export function refusesSignature({ code, providerError }: Refusal): boolean {
  return code === "bad_request" && BAD_SIGNATURE.test(providerError.text);
}

/** Gives up no more than was refused: such a server still takes "none", and may take a plainer way of forcing. */
function forcingAmendment(text: string, { fields, dialect, stopsThinking }: ChatRequest): Amendment | undefined {
  const { tool_choice: choice } = fields;
  if (!choice || choice === "none" || dialect.forcing === "never" || !isAboutForcing(text)) return undefined;
  const because = /think|reasoning/i.test(text) && !stopsThinking ? "without_thinking" : undefined;
  const narrower = because ?? (typeof choice === "object" ? "unnamed" : undefined);
  return { change: { forcing: (!dialect.forcing && narrower) || "never" }, why: ASKED_IN_WORDS };
}

function fieldAmendment(text: string, { fields, dialect }: ChatRequest): Amendment | undefined {
  const isNamed = (field: string): boolean => fields[field] !== undefined && new RegExp(`\\b${field}\\b`).test(text);
  if (fields.response_format && /response.?format|json.(schema|mode|object)/i.test(text)) {
    return dialect.responseFormat === "json_schema" && !dialect.formatWithTools
      ? { change: { responseFormat: "json_object" }, why: "refuses the answer's schema, so it is asked for plain JSON" }
      : dropping("response_format");
  }
  if (!REFUSED.test(text.replaceAll(/\[invalid_\w+\]/g, ""))) return undefined;
  // A complaint about the limit's value is not one about its name.
  if (isNamed(dialect.limitField) && !/invalid\b|range|too large/i.test(text)) {
    const limitField = dialect.limitField === "max_tokens" ? "max_completion_tokens" : "max_tokens";
    return { change: { limitField }, why: `refuses ${dialect.limitField}, so it is now sent as ${limitField}` };
  }
  const field = OPTIONAL_FIELDS.find(isNamed);
  return field ? dropping(field) : undefined;
}

function dropping(field: string): Amendment {
  return { change: { omit: [field] }, why: `refuses ${field}, so it is now left out` };
}
