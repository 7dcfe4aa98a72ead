import {
  type AgentConfig,
  DEFAULT_LIMITS,
  DOLLARS,
  type Json,
  type Limits,
  type Model,
  type ModelInfo,
  type OutputConfig,
  type RunState,
  type ThreadState,
  type Tool,
  type ToolSpec,
  type Usage,
  UsageError,
  type Validation,
  withLearntWindow,
} from "../core/index.ts";
import { currencyOf, priced } from "../models/price.ts";
import { checkSharedSettings, keyProofOf, resolveModel } from "../models/resolve.ts";
import { checkPrice } from "../models/settings.ts";
import { createRedactor, joinRedactors, type Redactor } from "../safety/index.ts";
import { toJsonSchema, validatorOf } from "../tools/schema.ts";
import { asCall } from "../tools/stray-errors.ts";
import { charsToShow, windowBudget } from "../window/index.ts";
import { idOf, type Origin, siteOf, UNNAMED } from "./agent-id.ts";
import { optionsForClient } from "./client.ts";
import { localTime } from "./clock.ts";
import { searchToolsFor, specsOf } from "./deferral.ts";
import { afterHandoff, handoffTargets } from "./handoff.ts";
import { completeInstructions, DEFAULT_INSTRUCTIONS } from "./instructions.ts";
import { checkAgentKeys } from "./known-options.ts";
import { memoryTools } from "./memory/tools.ts";
import type { AgentOptions } from "./options.ts";
import { readResult } from "./read-result.ts";
import { modelNamed, portableSettings, threadModels } from "./thread-models.ts";
import { type Toolbox, toolboxOf } from "./toolbox.ts";

const OUTPUT_RETRIES = 2;
const VARIANTS_KEPT = 32;
const LIMIT_NAMES: readonly string[] = ["steps", "callsPerStep", "childCalls", "tokens", "cost", "costUsd", "seconds"];

/**
 * An agent's options, checked and resolved once for all its runs. Models are resolved on first use,
 * so an agent file can be loaded, and its model overridden, without that model's key.
 */
export class ResolvedAgent {
  readonly options: AgentOptions<unknown>;
  readonly name: string;
  origin: Origin;
  /** Set when this agent works on another's thread, after a handoff. */
  readonly #owner?: ResolvedAgent;
  readonly toolbox: Toolbox;
  readonly limits: Limits;
  readonly validateOutput?: (value: unknown) => Promise<Validation<unknown>>;
  readonly #output?: OutputConfig;
  readonly #variants = new Map<string | readonly Model[], ResolvedAgent>();
  #refreshers?: readonly NonNullable<Tool["refresh"]>[];
  #latest?: ResolvedAgent;
  #specs?: readonly ToolSpec[];
  #models?: readonly Model[];
  #repairModel?: Model;
  #redactor?: Redactor;
  #config?: { readonly from: string; readonly config: AgentConfig };

  constructor(options: AgentOptions<unknown>, origin: Origin = {}, owner?: ResolvedAgent) {
    checkAgentKeys(options);
    const { name = UNNAMED, tools = [], memory, output, protocol = "auto", model } = options;
    if (!["auto", "native", "react"].includes(protocol)) {
      throw new UsageError(`There is no protocol ${JSON.stringify(protocol)}. Use "auto", "native" or "react".`);
    }
    if (Array.isArray(model) && model.length === 0) throw new UsageError("The list of models is empty.");
    // These refuse bad options, and the constructor is where a caller expects that.
    if (options.window) windowBudget(options.window, { id: name });
    if (options.redact) createRedactor(options.redact, []);
    localTime(options.timeZone);
    const specs = [model ?? [], options.repairModel ?? []].flat().filter((each) => typeof each === "string");
    checkSharedSettings(specs, options.modelSettings);
    for (const [id, price] of Object.entries(options.prices ?? {})) checkPrice(price, `prices[${JSON.stringify(id)}]`);
    this.options = options;
    this.origin = origin;
    this.#owner = owner;
    this.name = name;
    this.limits = { ...DEFAULT_LIMITS, ...checkedLimits(options.limits) };
    const { project } = options;
    if (project !== undefined && typeof project?.instructions !== "string") {
      throw new UsageError('`project` takes what `await readProject()` gives. It is in "glassloop/tools".');
    }
    const own = [...tools, ...(project?.tools ?? []), ...(memory ? memoryTools(memory, () => this.redactor) : [])];
    // Offered from the first request, because adding a tool later would throw the provider's cache away.
    const pager = own.length > 0 && options.window !== false ? [readResult(this.charsToShow.bind(this))] : [];
    const listed = toolboxOf([...own, ...pager]);
    const search = searchToolsFor([...listed.values()]);
    this.toolbox = search.length > 0 ? toolboxOf([...own, ...pager, ...search]) : listed;
    if (!output) return;
    this.validateOutput = validatorOf(output);
    const retries = options.outputRetries ?? OUTPUT_RETRIES;
    this.#output = { schema: toJsonSchema(output, "`output`"), retries, fallback: options.fallback as Json };
  }

  get id(): string {
    return this.options.id ?? (this.name === UNNAMED ? idOf(this.origin) : this.name);
  }

  get site(): string | undefined {
    return this.name === UNNAMED && this.options.id === undefined ? siteOf(this.origin) : undefined;
  }

  get models(): readonly Model[] {
    const { model = environmentsModel() } = this.options;
    this.#models ??= [model].flat().map((each) => this.#resolve(each));
    return this.#models;
  }

  get repairModel(): Model | undefined {
    const { repairModel } = this.options;
    this.#repairModel ??= repairModel === undefined ? undefined : this.#resolve(repairModel);
    return this.#repairModel;
  }

  get redactor(): Redactor {
    if (this.#redactor) return this.#redactor;
    const keys = [...this.models, this.repairModel].flatMap((model) => model?.secrets?.() ?? []);
    const own = createRedactor(this.options.redact, keys);
    this.#redactor = this.#owner ? joinRedactors(createRedactor(this.#owner.options.redact, []), own) : own;
    return this.#redactor;
  }

  /** The agent that is at work on one of this agent's threads. One that it can no longer hand to gives the thread back. */
  activeOn(thread: ThreadState, { overrides, client }: Pick<RunState, "overrides" | "client"> = {}): ResolvedAgent {
    const { name = "", owner } = thread.config ?? {};
    const active = (owner === this.name && this.handedTo(name)) || this;
    return active.#refreshed().overridden(overrides).on(thread).forClient(client);
  }

  /** This agent with its tools as their sources now have them. */
  #refreshed(): ResolvedAgent {
    const { tools: given = [] } = this.options;
    this.#refreshers ??= [...new Set(given.flatMap(({ refresh }) => refresh ?? []))];
    const tools = this.#refreshers.reduce((list, refresh) => refresh(list), given);
    if (tools === given) return this;
    const known = this.#latest?.options.tools;
    if (!this.#latest || known?.length !== tools.length || tools.some((each, at) => each !== known[at])) {
      this.#latest = new ResolvedAgent({ ...this.options, tools }, this.origin, this.#owner);
    }
    return this.#latest;
  }

  /** The agent of this name, as it works on this one's threads; undefined if no chain of handoffs leads to it. */
  handedTo(name: string): ResolvedAgent | undefined {
    if (name === this.name) return this;
    const key = `handoff ${name}`;
    const target = this.#variants.has(key) ? undefined : handoffTargets(this.options).get(name);
    if (target) this.#variants.set(key, new ResolvedAgent(afterHandoff(this.options, target), this.origin, this));
    return this.#variants.get(key);
  }

  /** This agent as it works on a thread, which keeps its models until someone names others. */
  on({ config }: ThreadState): ResolvedAgent {
    // An imported thread has used none.
    const kept = config?.models.length && threadModels(this, config.models);
    return kept ? this.#variant(JSON.stringify(config.models), () => ({ model: kept() })) : this;
  }

  /** This agent with a fork's model and instructions. */
  overridden({ model, instructions }: RunState["overrides"] = {}): ResolvedAgent {
    if (model === undefined && instructions === undefined) return this;
    return this.#variant(JSON.stringify({ model, instructions }), () => ({
      ...(instructions !== undefined && { instructions }),
      ...(model !== undefined && modelNamed(model, this.options)),
    }));
  }

  /** This agent with a client's tools and output schema, which are not cached, since every client may send others. */
  forClient(client: RunState["client"]): ResolvedAgent {
    if (client?.anonymous && this.options.memory) {
      return this.#variant("anonymous", () => ({ memory: undefined })).forClient(client);
    }
    if (!client?.tools?.length && !client?.outputSchema) return this;
    const options = { ...this.options, ...optionsForClient(client, this.options) };
    return new ResolvedAgent(options, this.origin, this.#owner);
  }

  /** This agent as a sub-agent. If it names no model, its task goes no further than its parent's models. */
  under(parent: ResolvedAgent): ResolvedAgent {
    const { model, modelSettings } = this.options;
    if (model !== undefined || modelSettings?.baseURL) return this;
    const prices = { ...parent.options.prices, ...this.options.prices };
    if (!modelSettings) return this.#variant(parent.models, () => ({ model: parent.models, prices }));
    // Names are resolved again, so that the sub-agent's own temperature and the like apply.
    return this.#variant(parent.models, () => ({
      prices,
      model: parent.options.model ?? environmentsModel(),
      modelSettings: { ...parent.options.modelSettings, ...portableSettings(modelSettings) },
    }));
  }

  #variant(key: string | readonly Model[], changes: () => AgentOptions<unknown>): ResolvedAgent {
    const variant =
      this.#variants.get(key) ?? new ResolvedAgent({ ...this.options, ...changes() }, this.origin, this.#owner);
    if (this.#variants.size >= VARIANTS_KEPT) this.#variants.clear();
    this.#variants.set(key, variant);
    return variant;
  }

  /** How much of a result the model is shown; undefined for all of it. */
  charsToShow(text: string, thread: ThreadState): number | undefined {
    const { window = {} } = this.options;
    if (!window) return undefined;
    const budget = Math.min(...this.models.map((model) => windowBudget(window, withLearntWindow(thread, model))));
    return charsToShow(text, budget, window, thread.run?.step?.calls.length ?? 1);
  }

  /** The same object for as long as the instructions are the same, so that its renderings stay cached. */
  async configFor(
    run: Pick<RunState, "runId" | "threadId" | "userId" | "context">,
    locals?: unknown,
  ): Promise<AgentConfig> {
    const { runId, threadId, userId, context } = run;
    const { instructions = DEFAULT_INSTRUCTIONS, protocol = "auto", allowHosts } = this.options;
    const from =
      typeof instructions === "function"
        ? await asCall({ runId, threadId }, () => instructions({ userId, context, locals }))
        : instructions;
    if (typeof from !== "string") throw new UsageError("`instructions` must be text, or a function that gives text.");
    if (this.#config?.from === from) return this.#config.config;
    const config: AgentConfig = {
      name: this.name,
      owner: this.#owner?.name,
      instructions: this.redactor.scrub(
        completeInstructions(from, this.#output?.schema, this.options.project?.instructions, this.options.tools),
      ),
      tools: this.#toolSpecs(),
      models: this.models.map(infoOf),
      protocol,
      output: this.#output,
      allowHosts,
    };
    this.#config = { from, config };
    return config;
  }

  /** Decided once, so that a window that is learnt later does not change the tools in mid-thread. */
  #toolSpecs(): readonly ToolSpec[] {
    const { window = {} } = this.options;
    const budget = (): number =>
      window ? Math.min(...this.models.map((model) => windowBudget(window, model))) : Infinity;
    this.#specs ??= specsOf(this.toolbox, budget);
    return this.#specs;
  }

  /** Those that its caller gave, or else its own. */
  async localsFor(run: Pick<RunState, "runId" | "threadId" | "userId" | "context">, given: unknown): Promise<unknown> {
    const { runId, threadId, userId, context } = run;
    const { locals } = this.options;
    return given ?? (locals && (await asCall({ runId, threadId }, () => locals({ userId, context }))));
  }

  priced(model: Model, usage: Usage): Usage {
    return priced(model, usage, this.options.prices);
  }

  /** A cost limit that could never be reached would be a false promise. `above` are the agents that share it. */
  async requirePrices(
    { cost, costUsd }: Partial<Limits>,
    { above = [], stepModel }: { readonly above?: readonly ResolvedAgent[]; readonly stepModel?: Model } = {},
  ): Promise<void> {
    if (cost === undefined && costUsd === undefined) return;
    const limit = costUsd === undefined ? "limits.cost" : "limits.costUsd";
    let wanted = costUsd === undefined ? undefined : DOLLARS;
    for (const agent of [...above, this]) {
      for (const model of [...agent.models, agent.repairModel ?? [], stepModel ?? []].flat()) {
        const currency = await currencyOf(model, agent.options.prices);
        if (currency === "free") continue;
        wanted ??= currency;
        if (currency !== undefined && currency === wanted) continue;
        throw new UsageError(
          currency === undefined
            ? `No price is known for ${model.id}, so ${limit} cannot hold. Give the model a \`price\`.`
            : `${model.id} is priced in ${currency}, so ${limit} cannot hold in ${wanted}. Price all the run's models in one currency, and set limits.cost.`,
        );
      }
    }
  }

  #resolve(model: string | Model): Model {
    if (typeof model === "string") return resolveModel(model, this.options.modelSettings);
    if (typeof model?.stream === "function") return model;
    throw new UsageError('A model is a "provider/name" string, or an object such as openaiCompatible() gives.');
  }
}

function environmentsModel(): string {
  return process.env.GLASSLOOP_MODEL || "local";
}

export function infoOf(model: Model): ModelInfo {
  const { id, address, ownAddress, contextWindow, maxOutputTokens } = model;
  const { protocol, startsInReasoning, readsControlTokens } = model;
  const place = { address, ownAddress, keyProof: keyProofOf(model) };
  return { id, ...place, contextWindow, maxOutputTokens, protocol, startsInReasoning, readsControlTokens };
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
