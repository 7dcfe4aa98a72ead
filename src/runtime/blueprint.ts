import {
  type AgentConfig,
  DEFAULT_LIMITS,
  type Json,
  type KeysOf,
  type Limits,
  type Model,
  type ModelInfo,
  type OutputConfig,
  refuseUnknown,
  type ToolSpec,
  UsageError,
  type Validation,
} from "../core/index.ts";
import { resolveModel } from "../models/resolve.ts";
import { createRedactor, type Redactor } from "../safety/index.ts";
import { readResult } from "../tools/read-result.ts";
import { toJsonSchema, validatorOf } from "../tools/schema.ts";
import { charsToShow, findResults, windowBudget } from "../window/index.ts";
import { idOf, type Origin, UNNAMED } from "./agent-id.ts";
import { localTime } from "./clock.ts";
import { completeInstructions, DEFAULT_INSTRUCTIONS, type InstructionsContext } from "./instructions.ts";
import type { AgentOptions } from "./options.ts";
import { memoryTools } from "./remembering/index.ts";
import { type Toolbox, toolboxOf } from "./toolbox.ts";

const OUTPUT_RETRIES = 2;
// biome-ignore format: a list of names
const OPTIONS: KeysOf<AgentOptions> = {
  name: 1, model: 1, modelSettings: 1, repairModel: 1, modelRetries: 1, instructions: 1, tools: 1, output: 1, outputRetries: 1, fallback: 1,
  protocol: 1, store: 1, memory: 1, memoryTokens: 1, window: 1, limits: 1, examples: 1, embedder: 1, redact: 1, allowHosts: 1, hooks: 1, onEvent: 1,
  saveExchanges: 1, timeZone: 1,
};
const LIMIT_NAMES: readonly string[] = ["steps", "callsPerStep", "tokens", "costUsd", "seconds"];

/**
 * An agent's options, checked and resolved once for all its runs. Models are resolved on first use,
 * so an agent file can be loaded, and its model overridden, without that model's key.
 */
export class Blueprint {
  readonly options: AgentOptions<unknown>;
  readonly name: string;
  origin: Origin;
  readonly toolbox: Toolbox;
  readonly limits: Limits;
  readonly validateOutput?: (value: unknown) => Promise<Validation<unknown>>;
  readonly #specs: readonly ToolSpec[];
  readonly #output?: OutputConfig;
  #models?: readonly Model[];
  #repairModel?: Model;
  #redactor?: Redactor;
  #config?: { readonly from: string; readonly config: AgentConfig };

  constructor(options: AgentOptions<unknown>, origin: Origin = {}) {
    refuseUnknown(options, OPTIONS, "An agent");
    const { name = UNNAMED, tools = [], memory, output, protocol = "auto", model } = options;
    if (!["auto", "native", "react"].includes(protocol)) {
      throw new UsageError(`There is no protocol ${JSON.stringify(protocol)}. Use "auto", "native" or "react".`);
    }
    if (Array.isArray(model) && model.length === 0) throw new UsageError("The list of models is empty.");
    // These refuse bad options, and the constructor is where a caller expects that.
    if (options.window) windowBudget(options.window, { id: name });
    if (options.redact) createRedactor(options.redact, []);
    localTime(options.timeZone);
    this.options = options;
    this.origin = origin;
    this.name = name;
    this.limits = { ...DEFAULT_LIMITS, ...checkedLimits(options.limits) };
    const own = [...tools, ...(memory ? memoryTools(memory) : [])];
    // Offered from the first request, because adding a tool later would throw the provider's cache away.
    const pager =
      own.length > 0 && options.window !== false
        ? [readResult({ pageChars: this.charsToShow.bind(this), find: findResults })]
        : [];
    this.toolbox = toolboxOf([...own, ...pager]);
    this.#specs = Array.from(this.toolbox.values(), ({ spec }) => spec);
    if (!output) return;
    this.validateOutput = validatorOf(output);
    const retries = options.outputRetries ?? OUTPUT_RETRIES;
    this.#output = { schema: toJsonSchema(output, "`output`"), retries, fallback: options.fallback as Json };
  }

  get id(): string {
    return this.name === UNNAMED ? idOf(this.origin) : this.name;
  }

  get models(): readonly Model[] {
    const { model = process.env.GLASSLOOP_MODEL || "local" } = this.options;
    this.#models ??= [model].flat().map((each) => this.#resolve(each));
    return this.#models;
  }

  get repairModel(): Model | undefined {
    const { repairModel } = this.options;
    this.#repairModel ??= repairModel === undefined ? undefined : this.#resolve(repairModel);
    return this.#repairModel;
  }

  get redactor(): Redactor {
    this.#redactor ??= createRedactor(
      this.options.redact,
      [...this.models, this.repairModel].flatMap((model) => model?.secrets?.() ?? []),
    );
    return this.#redactor;
  }

  /** How much of a result the model is shown; undefined for all of it. */
  charsToShow(text: string, callsInStep: number): number | undefined {
    const { window = {} } = this.options;
    if (!window) return undefined;
    const budget = Math.min(...this.models.map((model) => windowBudget(window, model)));
    return charsToShow(text, budget, window, callsInStep);
  }

  /** The same object for as long as the instructions are the same, so that its renderings stay cached. */
  async configFor(run: InstructionsContext): Promise<AgentConfig> {
    const { instructions = DEFAULT_INSTRUCTIONS, protocol = "auto", allowHosts } = this.options;
    const from = typeof instructions === "function" ? await instructions(run) : instructions;
    if (typeof from !== "string") throw new UsageError("`instructions` must be text, or a function that gives text.");
    if (this.#config?.from === from) return this.#config.config;
    const config: AgentConfig = {
      name: this.name,
      instructions: this.redactor.scrub(completeInstructions(from, this.#output?.schema)),
      tools: this.#specs,
      models: this.models.map(infoOf),
      protocol,
      output: this.#output,
      allowHosts,
    };
    this.#config = { from, config };
    return config;
  }

  /** A cost limit that could never be reached would be a false promise. */
  async requirePrices({ costUsd }: Partial<Limits>): Promise<void> {
    if (costUsd === undefined) return;
    for (const model of [...this.models, this.repairModel]) {
      if (!model || (await model.hasPrice?.())) continue;
      throw new UsageError(
        `No price is known for ${model.id}, so limits.costUsd cannot hold. Give the model a \`price\`.`,
      );
    }
  }

  #resolve(model: string | Model): Model {
    if (typeof model === "string") return resolveModel(model, this.options.modelSettings);
    if (typeof model?.stream === "function") return model;
    throw new UsageError('A model is a "provider/name" string, or an object such as openaiCompatible() gives.');
  }
}

function infoOf({
  id,
  address,
  ownAddress,
  contextWindow,
  maxOutputTokens,
  protocol,
  startsInReasoning,
}: Model): ModelInfo {
  return { id, address, ownAddress, contextWindow, maxOutputTokens, protocol, startsInReasoning };
}

/** Without its unset members, so that it can be spread over other limits. */
export function checkedLimits(limits: Partial<Limits> = {}): Partial<Limits> {
  const given = Object.entries(limits).filter(([, value]) => value !== undefined);
  for (const [name, value] of given) {
    if (!LIMIT_NAMES.includes(name)) throw new UsageError(`There is no limit ${name}. Use ${LIMIT_NAMES.join(", ")}.`);
    if (typeof value !== "number" || !(value > 0)) throw new UsageError(`limits.${name} must be a number above 0.`);
  }
  // JSON has no Infinity.
  return Object.fromEntries(given.map(([name, value]) => [name, Math.min(value, Number.MAX_SAFE_INTEGER)]));
}
