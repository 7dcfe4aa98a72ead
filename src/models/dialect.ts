/** How one endpoint's chat/completions differs from the next. Presets start it, and refusals amend it. */
export interface Dialect {
  readonly limitField: "max_tokens" | "max_completion_tokens";
  /** Top-level fields that are never sent. */
  readonly omit: readonly string[];
  /** Only a temperature that the user chose is sent. */
  readonly fixedTemperature?: boolean;
  /** Sent when neither the user nor the request names one. */
  readonly temperature?: number;
  /** The model repeats itself without end if it thinks at a low temperature, and more so when quantised. */
  readonly loopsWhenGreedy?: boolean;
  /** The server runs quantised files. */
  readonly isQuantised?: boolean;
  /** Without an output limit the provider applies one far below the model's. */
  readonly lowDefaultLimit?: boolean;
  /** The model refuses to switch its thinking off. */
  readonly alwaysThinks?: boolean;
  /**
   * Where earlier reasoning goes. "echo": back in the field it came in. "never": nowhere.
   * A placeholder: `reasoning_content` on every assistant message, holding this when there is none.
   */
  readonly reasoning: "echo" | "never" | { readonly placeholder: string };
  readonly thinkingSwitch?: "thinking" | "enable_thinking" | "reasoning" | "reasoning_effort" | "chat_template_kwargs";
  /**
   * How far `tool_choice` can force a call. "unnamed": it takes "required", but no tool's name.
   * "without_thinking": only in a request that switches thinking off. The default is that it can.
   */
  readonly forcing?: "unnamed" | "without_thinking" | "never";
  readonly callIds: CallIdStyle;
  /** The content of an assistant message that has calls and no text. */
  readonly emptyContent: null | "";
  /** Stands in for the signature on calls that another model made. */
  readonly foreignSignature?: string;
  /** A user message may not follow a tool's result directly. */
  readonly assistantAfterTools?: boolean;
  readonly schemas: SchemaStyle;
  readonly maxTools?: number;
  readonly responseFormat?: "json_schema" | "json_object";
  /** Elsewhere the format is enforced on the whole reply, which leaves the model no way to call a tool. */
  readonly formatWithTools?: boolean;
}

export type CallIdStyle = "any" | "plain" | "nine" | "kimi";
export type SchemaStyle = "standard" | "anthropic" | "gemini" | "moonshot";

export const COMMON_DIALECT: Dialect = {
  limitField: "max_tokens",
  omit: [],
  reasoning: "echo",
  callIds: "any",
  emptyContent: null,
  schemas: "standard",
  responseFormat: "json_schema",
};

/** What the assistant says where it must speak between a result and the user. */
export const AFTER_RESULTS = "I have the results.";

export const SKIP_SIGNATURE = "skip_thought_signature_validator";

/** Claude's models that refuse to be made to call a tool, whether or not they think. */
export const REFUSES_FORCING = /claude-((opus|sonnet)-5[.-][5-9]|fable-5[.-][1-9])(\D|$)/;

/** What follows a model to any host, because it comes from the chat template or the upstream API. */
const FAMILIES: readonly (readonly [RegExp, Partial<Dialect>])[] = [
  [REFUSES_FORCING, { callIds: "plain", schemas: "anthropic", forcing: "never" }],
  [/kimi-?k2/i, { callIds: "kimi" }],
  [/claude/i, { callIds: "plain", schemas: "anthropic" }],
  [/qwen-?3(?!.*coder)|qwq/i, { loopsWhenGreedy: true }],
  [/gemini/i, { schemas: "gemini" }],
  [/(mi[sx]|minis|magis|devs|codes|pix)tral/i, { callIds: "nine", assistantAfterTools: true }],
];

export function dialectOf(model: string, ofProvider: Partial<Dialect> | undefined): Dialect {
  return { ...COMMON_DIALECT, ...FAMILIES.find(([family]) => family.test(model))?.[1], ...ofProvider };
}
