import type { JsonObject } from "../../core/index.ts";
import type { Target } from "../http-model.ts";
import { ALWAYS_THINKS, effortFor } from "../wire/thinking.ts";

const DEFAULT_BUDGET = 4_096;
const LEAST_BUDGET = 1_024;
const TAKES_NO_BUDGET = /claude-[a-z]+-(4[.-][7-9]|[5-9])(\D|$)/;
const THINKS_UNASKED = /claude-[a-z]+-[5-9](\D|$)/;

/** How a model is told to think, which differs by generation. Its name starts the choice, and refusals amend it. */
export class Thinking {
  /** The tokens that the user allowed for it. */
  readonly budget: number;
  readonly #wanted: Target["thinking"];
  #isAdaptive: boolean;
  #thinksUnasked: boolean;
  /** The nearest to no thinking that the model accepts. */
  #off: "disabled" | "between_tools" | "adaptive" = "disabled";
  /** Current models show none of their thinking without it. */
  #display?: "summarized" = "summarized";

  constructor({ model, thinking }: Target) {
    this.budget = thinking ? Math.max(thinking === true ? DEFAULT_BUDGET : thinking, LEAST_BUDGET) : 0;
    this.#wanted = thinking;
    this.#isAdaptive = TAKES_NO_BUDGET.test(model);
    this.#thinksUnasked = THINKS_UNASKED.test(model);
  }

  /** `mayBegin` says whether a budget may be given at this point of the conversation. */
  fields(outputLimit: number, mayBegin: () => boolean): { thinking?: object; effort?: string } {
    const wanted = this.#wanted;
    const display = this.#display;
    const thinking = { type: "adaptive", display };
    if (wanted === undefined) return this.#thinksUnasked ? { thinking } : {};
    if (!wanted) return this.#off === "adaptive" ? { thinking, effort: "low" } : { thinking: { type: this.#off } };
    if (this.#isAdaptive) return { thinking, effort: wanted === true ? undefined : effortFor(wanted) };
    // Thinking counts against the limit, and the answer needs room too.
    const budget = this.budget < outputLimit ? this.budget : Math.floor(outputLimit / 2);
    return budget >= LEAST_BUDGET && mayBegin()
      ? { thinking: { type: "enabled", budget_tokens: budget, display } }
      : {};
  }

  /** Meets a refusal of the `thinking` field that was sent, if it can, and says how. */
  amend(providerError: string, { type, display }: JsonObject): string | undefined {
    if (!/thinking/i.test(providerError)) return undefined;
    if (display && /\bdisplay\b/.test(providerError)) {
      this.#display = undefined;
      return "refuses thinking.display, so it is now left out";
    }
    if (type === "disabled" || type === "between_tools") {
      if (!/disabl|between_tools|always|\boff\b|enabled/i.test(providerError)) return undefined;
      this.#off = type === "disabled" && /between_tools/.test(providerError) ? "between_tools" : "adaptive";
      return ALWAYS_THINKS;
    }
    if (!/adaptive/.test(providerError)) return undefined;
    if (type === "enabled") {
      this.#isAdaptive = true;
      return "takes no thinking budget, so it now decides for itself how long to think";
    }
    if (type !== "adaptive" || !(this.#isAdaptive || this.#thinksUnasked)) return undefined;
    this.#isAdaptive = false;
    this.#thinksUnasked = false;
    return "refuses adaptive thinking, so it is no longer asked for";
  }
}
