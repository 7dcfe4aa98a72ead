import type { JsonObject, RequestSettings } from "../../core/index.ts";
import { ALWAYS_THINKS, effortFor } from "../wire/thinking.ts";

const DEFAULT_BUDGET = 4_096;
const LEAST_BUDGET = 1_024;
const TAKES_NO_BUDGET = /claude-[a-z]+-(4[.-][7-9]|[5-9])(\D|$)/;
const THINKS_UNASKED = /claude-[a-z]+-[5-9](\D|$)/;

type Wanted = RequestSettings["thinking"];

/** The tokens that the user allowed for thinking. */
export function budgetFor(wanted: Wanted): number {
  return wanted ? Math.max(wanted === true ? DEFAULT_BUDGET : wanted, LEAST_BUDGET) : 0;
}

/** How a model is told to think, which differs by generation. Its name starts the choice, and refusals amend it. */
export class Thinking {
  #isAdaptive: boolean;
  #thinksUnasked: boolean;
  /** The nearest to no thinking that the model accepts. */
  #off: "disabled" | "between_tools" | "adaptive" = "disabled";
  /** Current models show none of their thinking without it. */
  #display?: "summarized" = "summarized";

  constructor(model: string) {
    this.#isAdaptive = TAKES_NO_BUDGET.test(model);
    this.#thinksUnasked = THINKS_UNASKED.test(model);
  }

  /** `mayBegin` says whether a budget may be given at this point of the conversation. */
  fields(wanted: Wanted, outputLimit: number, mayBegin: () => boolean): { thinking?: JsonObject; effort?: string } {
    const display = this.#display;
    const thinking = { type: "adaptive", display };
    if (wanted === undefined) return this.#thinksUnasked ? { thinking } : {};
    if (!wanted) return this.#off === "adaptive" ? { thinking, effort: "low" } : { thinking: { type: this.#off } };
    if (this.#isAdaptive) return { thinking, effort: wanted === true ? undefined : effortFor(wanted) };
    // Thinking counts against the limit, and the answer needs room too.
    const budget = budgetFor(wanted) < outputLimit ? budgetFor(wanted) : Math.floor(outputLimit / 2);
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
