import { type Model, type ModelError, type ModelInfo, UsageError } from "../core/index.ts";
import { type PrepareOptions, prepareLocalModel } from "../models/local/setup.ts";
import { listModels, type ModelSettings, providerKeysFound, resolveModel } from "../models/resolve.ts";
import type { Agent } from "../runtime/agent.ts";
import { portableSettings } from "../runtime/thread-models.ts";
import type { AgentFlags } from "./flags.ts";
import { isLocal, type ModelChoice, modelChoiceOf, settingsIn } from "./model-choice.ts";
import { notice } from "./terminal/output.ts";
import { progressBar } from "./terminal/progress.ts";
import { modelsOfThread, placeOf } from "./thread-model.ts";

interface ChooseOptions {
  readonly allowFallback: boolean;
  /** The models of the thread that is carried on. */
  readonly used?: readonly ModelInfo[];
  readonly serving?: boolean;
}

const NAMES_SHOWN = 8;

export function fetching(allowFallback: boolean): PrepareOptions {
  return { allowFallback, onNotice: notice, onProgress: progressBar("bytes") };
}

/** The flags, else the agent file, else the environment, else what the endpoint serves. `model` may stay unset. */
export async function configuredModel(flags: AgentFlags, own: ModelChoice): Promise<ModelChoice> {
  const { model, modelSettings } = modelChoiceOf(flags, own);
  return { model: model ?? (modelSettings?.baseURL ? await servedModel(modelSettings) : undefined), modelSettings };
}

/** Fetches what a local model needs, and refuses a model that cannot be used, as when its key is missing. */
export async function chooseModel(
  flags: AgentFlags,
  base: Agent<unknown>,
  { allowFallback, used, serving }: ChooseOptions,
): Promise<ModelChoice> {
  const chosen = modelChoiceOf(flags, base.options);
  const { modelSettings } = chosen;
  const kept = used && modelsOfThread(used, chosen, flags);
  const wanted = kept ?? [(await configuredModel(flags, base.options)).model ?? embeddedDefault()].flat();
  const model: (string | Model)[] = [];
  for (const each of wanted) {
    if (typeof each !== "string" || !isLocal(each) || (!kept && modelSettings?.baseURL)) model.push(each);
    else {
      const spec = await prepareLocalModel(each, fetching(allowFallback));
      // The agent's settings may name an address, to which a thread that was local must not go.
      model.push(kept ? resolveModel(spec, { ...portableSettings(modelSettings), ...settingsIn(flags) }) : spec);
    }
  }
  const { models } = base.with({ model, modelSettings });
  const moves = used?.every(
    ({ id, address }) => !models.some((now) => now.id === id && (address ?? now.address) === now.address),
  );
  if (used && moves) {
    notice(
      `This thread was using ${used.map(placeOf).join(", ")}, and goes on with ${models.map(placeOf).join(", ")}.`,
    );
  }
  // A server leaves `model` unset, so that the runtime keeps each thread on the model that it was using.
  const isLeftOpen = serving && (flags.model ?? base.options.model ?? modelSettings?.baseURL) === undefined;
  return { model: isLeftOpen ? undefined : model, modelSettings };
}

/** A server that holds one model, as llama-server does, needs no `--model`. */
async function servedModel(settings: ModelSettings): Promise<string> {
  const names = await listModels(undefined, settings).catch((error: ModelError) => {
    if (error.code !== "not_found") throw error;
    return [];
  });
  if (names.length === 1 && names[0]) return names[0];
  const choice = names.length > 0 ? ` It has ${names.slice(0, NAMES_SHOWN).join(", ")}.` : "";
  throw new UsageError(
    `Say which model of ${new URL(settings.baseURL ?? "").host} to use, with --model NAME.${choice}`,
  );
}

function embeddedDefault(): string {
  for (const { variable, exampleModel } of providerKeysFound(process.env)) {
    notice(
      `${variable} is set, but no model is chosen. To use it, pass --model ${exampleModel} or set GLASSLOOP_MODEL.`,
    );
  }
  return "local";
}
