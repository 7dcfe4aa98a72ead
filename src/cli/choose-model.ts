import { type AgentConfig, UsageError } from "../core/index.ts";
import { localStatus, type PrepareOptions, prepareLocalModel } from "../models/local/setup.ts";
import type { Agent } from "../runtime/agent.ts";
import type { AgentOptions } from "../runtime/options.ts";
import { type AgentFlags, withoutUnset } from "./flags.ts";
import { providerKeys } from "./provider-keys.ts";
import { notice } from "./terminal/output.ts";
import { progressBar } from "./terminal/progress.ts";

type ModelChoice = Pick<AgentOptions, "model" | "modelSettings">;

export function isLocal(spec: unknown): spec is string {
  return typeof spec === "string" && /^local(\/|$)|\.gguf$/i.test(spec);
}

export function fetching(allowFallback: boolean): PrepareOptions {
  return { allowFallback, onNotice: notice, onProgress: progressBar("bytes") };
}

/** The flags, else the agent file, else the environment. `model` is unset when none of them names one. */
export function configuredModel(flags: AgentFlags, own: ModelChoice): ModelChoice {
  const { baseUrl: baseURL, temperature, contextWindow } = flags;
  const thinking = flags.thinking && flags.thinking === "on";
  const settings = withoutUnset({ baseURL, temperature, contextWindow, thinking });
  const model = flags.model ?? own.model ?? (process.env.GLASSLOOP_MODEL || undefined);
  if (Object.keys(settings).length > 0 && model && ![model].flat().some((each) => typeof each === "string")) {
    throw new UsageError(
      "The agent file makes its own model, so flags cannot adjust it. Add --model NAME to replace it.",
    );
  }
  // The file's endpoint and key are for the file's model, and must not go to another.
  const { baseURL: _endpoint, apiKey: _key, ...portable } = own.modelSettings ?? {};
  const kept = flags.model && flags.model.join() !== String(own.model) ? portable : own.modelSettings;
  return { model, modelSettings: { ...kept, ...settings } };
}

/** Fetches what a local model needs, and refuses a model that cannot be used, as when its key is missing. */
export async function chooseModel(
  flags: AgentFlags,
  base: Agent<unknown>,
  { allowFallback, earlier }: { readonly allowFallback: boolean; readonly earlier?: AgentConfig },
): Promise<ModelChoice> {
  const { model: configured, modelSettings } = configuredModel(flags, base.options);
  const named = configured ?? (modelSettings?.baseURL ? await servedModel(modelSettings) : unconfiguredModel(earlier));
  const model = [named].flat();
  for (const [at, each] of model.entries()) {
    if (isLocal(each) && !modelSettings?.baseURL) model[at] = await prepareLocalModel(each, fetching(allowFallback));
  }
  void base.with({ model, modelSettings }).models;
  return { model, modelSettings };
}

async function servedModel(_settings: unknown): Promise<string> {
  throw new UsageError("--base-url needs the name of a model that the endpoint serves. Add --model NAME.");
}

function unconfiguredModel(earlier: AgentConfig | undefined): string | string[] {
  if (earlier) return sameLocalModels(earlier.models.map(({ id }) => id));
  for (const { variable, example } of providerKeys()) {
    notice(`${variable} is set, but no model is chosen. To use it, pass --model ${example} or set GLASSLOOP_MODEL.`);
  }
  return "local";
}

/** The journal knows a model's name but not its address, so only a local one can be found again from that. */
function sameLocalModels(ids: string[]): string[] {
  const known = localStatus().models.map(({ name }) => `local/${name}`);
  if (ids.every((id) => known.includes(id))) return ids;
  throw new UsageError(
    `This run was using ${ids.join(", ")}. Pass the --model (and any --base-url) that it was started with.`,
  );
}
