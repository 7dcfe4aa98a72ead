import { type Model, UsageError } from "../core/index.ts";
import { providerNamed } from "../models/providers.ts";
import type { ModelSettings } from "../models/resolve.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { portableSettings } from "../runtime/thread-models.ts";
import { type AgentFlags, withoutUnset } from "./flags.ts";

export type ModelChoice = Pick<AgentOptions, "model" | "modelSettings">;

/** The flags, else the agent file, else the environment. `model` may stay unset. */
export function modelChoiceOf(flags: AgentFlags, own: ModelChoice): ModelChoice {
  const given = settingsIn(flags);
  const modelSettings = { ...keptSettings(flags.model, own), ...given };
  const isAdjusted = Object.keys(given).length > 0;
  const made = (name: string): Model | undefined =>
    [own.model ?? []].flat().find((each): each is Model => typeof each !== "string" && each.id === name);
  const named = flags.model?.map((name) => (isAdjusted ? name : (made(name) ?? name)));
  const model = named ?? own.model ?? (process.env.GLASSLOOP_MODEL || undefined);
  const models = [model ?? []].flat();
  if (!isAdjusted || models.every((each) => typeof each === "string")) return { model, modelSettings };
  if (given.baseURL) return { model: models.map(nameAtAnotherAddress), modelSettings };
  throw new UsageError(
    "The agent file makes its own model, so flags cannot adjust it. Add --model NAME to replace it.",
  );
}

export function settingsIn({ baseUrl: baseURL, temperature, contextWindow, thinking }: AgentFlags): ModelSettings {
  return withoutUnset({ baseURL, temperature, contextWindow, thinking: thinking && thinking === "on" });
}

export function isLocal(spec: string | Model): boolean {
  return providerOf(spec) === "local";
}

/** The provider that a model's name starts with, or "local". */
export function providerOf(spec: string | Model): string | undefined {
  if (typeof spec !== "string") return undefined;
  const [prefix = ""] = spec.split("/", 1);
  if (spec.includes("/") && providerNamed(prefix)) return prefix;
  return prefix === "local" || /\.gguf$/i.test(spec) ? "local" : undefined;
}

export function wireName(spec: string): string {
  return providerOf(spec) || spec.startsWith("custom/") ? spec.slice(spec.indexOf("/") + 1) : spec;
}

function keptSettings(named: readonly string[] | undefined, { model, modelSettings = {} }: ModelChoice): ModelSettings {
  const providers = [model ?? []].flat().map(providerOf);
  const stays = (named ?? []).map(providerOf).every((provider) => !provider || providers.includes(provider));
  return stays || model === undefined ? modelSettings : portableSettings(modelSettings);
}

function nameAtAnotherAddress(model: string | Model): string {
  if (typeof model === "string") return model;
  return providerOf(model.id) && !isLocal(model.id) ? model.id : model.id.slice(model.id.indexOf("/") + 1);
}
