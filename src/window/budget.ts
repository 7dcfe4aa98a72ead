import { type KeysOf, type ModelInfo, refuseUnknown, UsageError } from "../core/index.ts";
import { clip } from "./count.ts";
import { estimateTokens } from "./estimate.ts";

export interface WindowOptions {
  /**
   * The most tokens in one request, and never more than the model's window leaves for the reply.
   * The default is 200,000, or 40,000 when that window is unknown.
   */
  readonly tokens?: number;
  /** `summary`, the default, hides old results and then summarises old turns. `slide` just drops old turns. */
  readonly strategy?: "summary" | "slide";
  /** Also compact once the history holds more replies of the model than this, down to half as many. */
  readonly turns?: number;
  /** The most tokens of one result that the model is shown at once. The default is an eighth of the window. */
  readonly resultTokens?: number;
  /** An exact tokenizer, in place of the model's own or the estimate. */
  readonly countTokens?: (text: string) => number;
}

const OPTIONS: KeysOf<WindowOptions> = { tokens: 1, strategy: 1, turns: 1, resultTokens: 1, countTokens: 1 };
const UNKNOWN_WINDOW_TOKENS = 40_000;
/** Beyond this several providers charge more for every token, and each step is slow. */
const CEILING_TOKENS = 200_000;
const REPLY_TOKENS = { least: 4096, most: 32_768 };
/** So that five whole results and a summary fit with room to spare. */
const RESULT_SHARE = 1 / 8;
/** What the results of one step may take between them. */
const STEP_SHARE = 1 / 2;
const LEAST_RESULT_TOKENS = 32;

/** The most tokens that a request to this model may hold. */
export function windowBudget(options: WindowOptions, model: ModelInfo): number {
  checkOptions(options);
  const { tokens = model.contextWindow ? CEILING_TOKENS : UNKNOWN_WINDOW_TOKENS } = options;
  return Math.min(tokens, (model.contextWindow || Infinity) - replyRoom(model));
}

/** Some models may reply with as much as their whole window, which would leave the request nothing. */
export function replyRoom({ contextWindow, maxOutputTokens }: ModelInfo): number {
  const share = (contextWindow || Infinity) / (maxOutputTokens ? 2 : 4);
  const usual = Math.min(Math.max(Math.ceil((contextWindow ?? 0) / 8), REPLY_TOKENS.least), REPLY_TOKENS.most);
  return Math.min(maxOutputTokens ?? usual, Math.ceil(share));
}

function checkOptions(options: WindowOptions): void {
  refuseUnknown(options, OPTIONS, "`window`");
  for (const name of ["tokens", "turns", "resultTokens"] as const) {
    const value = options[name];
    if (value !== undefined && !(Number.isInteger(value) && value > 0)) {
      throw new UsageError(`window.${name} must be a whole number above 0, not ${String(value)}.`);
    }
  }
  const { strategy = "summary" } = options;
  if (strategy !== "summary" && strategy !== "slide") {
    throw new UsageError(`window.strategy must be "summary" or "slide", not "${strategy}".`);
  }
}

/** How many characters of a result the model is shown, or undefined for all of them. */
export function charsToShow(
  text: string,
  budget: number,
  options: WindowOptions,
  callsInStep: number,
): number | undefined {
  const share = Math.max(LEAST_RESULT_TOKENS, (budget * STEP_SHARE) / Math.max(1, callsInStep));
  const tokens = Math.min(options.resultTokens ?? Math.max(LEAST_RESULT_TOKENS, budget * RESULT_SHARE), share);
  const shown = clip(text, tokens, options.countTokens ?? estimateTokens);
  if (shown.length === text.length) return undefined;
  const lineEnd = shown.lastIndexOf("\n") + 1;
  // Two units hold any character, so that paging always moves on.
  return lineEnd > shown.length * 0.9 ? lineEnd : Math.max(2, shown.length);
}
