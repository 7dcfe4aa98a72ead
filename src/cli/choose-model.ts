import { type AgentConfig, type Model, UsageError } from "../core/index.ts";
import { localStatus, type PrepareOptions, prepareLocalModel } from "../models/local/setup.ts";
import { providerNamed } from "../models/providers.ts";
import { type ModelSettings, providerKeysFound } from "../models/resolve.ts";
import type { Agent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { type AgentFlags, withoutUnset } from "./flags.ts";
import { notice } from "./terminal/output.ts";
import { progressBar } from "./terminal/progress.ts";

type ModelChoice = Pick<AgentOptions, "model" | "modelSettings">;

export function isLocal(spec: unknown): spec is string {
  return typeof spec === "string" && (/^local(\/|$)/.test(spec) || (/\.gguf$/i.test(spec) && !namesProvider(spec)));
}

export function fetching(allowFallback: boolean): PrepareOptions {
  return { allowFallback, onNotice: notice, onProgress: progressBar("bytes") };
}

/** The flags, else the agent file, else the environment, else what the endpoint serves. `model` may stay unset. */
export async function configuredModel(flags: AgentFlags, own: ModelChoice): Promise<ModelChoice> {
  const { baseUrl: baseURL, temperature, contextWindow } = flags;
  const given = withoutUnset({
    baseURL,
    temperature,
    contextWindow,
    thinking: flags.thinking && flags.thinking === "on",
  });
  const modelSettings = { ...keptSettings(flags.model, own), ...given };
  const model = flags.model ?? own.model ?? (process.env.GLASSLOOP_MODEL || undefined);
  if (model === undefined) {
    const address = modelSettings.baseURL;
    return {
      model: address && (await import("./served-model.ts").then((it) => it.servedModel(address, modelSettings))),
      modelSettings,
    };
  }
  const models = [model].flat();
  if (Object.keys(given).length === 0 || models.every((each) => typeof each === "string"))
    return { model, modelSettings };
  if (baseURL) return { model: models.map(nameOnTheWire), modelSettings };
  throw new UsageError(
    "The agent file makes its own model, so flags cannot adjust it. Add --model NAME to replace it.",
  );
}

/** Fetches what a local model needs, and refuses a model that cannot be used, as when its key is missing. */
export async function chooseModel(
  flags: AgentFlags,
  base: Agent<unknown>,
  { allowFallback, earlier }: { readonly allowFallback: boolean; readonly earlier?: AgentConfig },
): Promise<ModelChoice> {
  const { model: configured, modelSettings } = await configuredModel(flags, base.options);
  const model = [configured ?? (earlier ? sameLocalModels(earlier) : embeddedDefault())].flat();
  const isEmbedded = (spec: string | Model): spec is string => isLocal(spec) && !modelSettings?.baseURL;
  const unasked = flags.model === undefined ? earlier : undefined;
  if (unasked && model.every(isEmbedded) && !idsOf(unasked).some(isLocal)) throw forgottenModel(unasked);
  for (const [at, each] of model.entries()) {
    if (isEmbedded(each)) model[at] = await prepareLocalModel(each, fetching(allowFallback));
  }
  const ids = idsOf(base.with({ model, modelSettings })).join(", ");
  const earlierIds = unasked && idsOf(unasked).join(", ");
  if (earlierIds && earlierIds !== ids) notice(`This run was using ${earlierIds}, and goes on with ${ids}.`);
  return { model, modelSettings };
}

/** The file's address, key and price are its own model's, and must not follow a flag to another provider. */
function keptSettings(named: readonly string[] | undefined, { model, modelSettings = {} }: ModelChoice): ModelSettings {
  const homeOf = (spec: string | Model): string | undefined => {
    if (typeof spec !== "string") return undefined;
    return namesProvider(spec) ? spec.split("/", 1)[0] : isLocal(spec) ? "local" : undefined;
  };
  const homes = [model ?? []].flat().map(homeOf);
  const stays = (named ?? []).map(homeOf).every((home) => !home || homes.includes(home));
  const { temperature, maxOutputTokens, thinking, timeouts } = modelSettings;
  return stays || model === undefined
    ? modelSettings
    : withoutUnset({ temperature, maxOutputTokens, thinking, timeouts });
}

function namesProvider(spec: string): boolean {
  return spec.includes("/") && providerNamed(spec.slice(0, spec.indexOf("/"))) !== undefined;
}

function nameOnTheWire(model: string | Model): string {
  if (typeof model === "string") return model;
  return namesProvider(model.id) ? model.id : model.id.slice(model.id.indexOf("/") + 1);
}

function embeddedDefault(): string {
  for (const { variable, exampleModel } of providerKeysFound(process.env)) {
    notice(
      `${variable} is set, but no model is chosen. To use it, pass --model ${exampleModel} or set GLASSLOOP_MODEL.`,
    );
  }
  return "local";
}

/** The journal knows a model's name but not its address, so only a local one can be found again from that. */
function sameLocalModels(earlier: AgentConfig): string[] {
  const known = localStatus().models.map(({ name }) => `local/${name}`);
  if (idsOf(earlier).every((id) => known.includes(id))) return idsOf(earlier);
  throw forgottenModel(earlier);
}

function forgottenModel(earlier: AgentConfig): UsageError {
  const advice = "Pass the --model (and any --base-url) that it was started with.";
  return new UsageError(`This run was using ${idsOf(earlier).join(", ")}. ${advice}`);
}

function idsOf({ models }: Pick<AgentConfig, "models">): string[] {
  return models.map(({ id }) => id);
}
