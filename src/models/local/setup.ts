import { existsSync } from "node:fs";
import { ModelError } from "../../core/index.ts";
import {
  CHAT_MODELS,
  chatEntry,
  EMBEDDERS,
  embedderEntry,
  FALLBACK_EMBEDDER,
  FALLBACK_MODEL,
  type Weights,
  weightsFile,
} from "./catalog.ts";
import type { InstallOptions } from "./install.ts";
import { ENGINE_PACKAGE, ENGINE_VERSION, findEngine, requireWeights } from "./installed.ts";
import { cacheFolder, hasGpu } from "./machine.ts";

export interface PrepareOptions extends InstallOptions {
  /** Whether a small model may stand in when the hub refuses the default. A model asked for by name has no stand-in. */
  readonly allowFallback: boolean;
}

export interface LocalStatus {
  readonly cacheFolder: string;
  /** Where the engine is. Absent when it is not installed. */
  readonly engine?: string;
  readonly gpu: boolean;
  /** What "local" stands for on this machine. */
  readonly defaultModel: string;
  readonly models: readonly { readonly name: string; readonly kind: "chat" | "embedder"; readonly file?: string }[];
}

/** Fetches what `spec` needs and is not here yet. Resolves with the spec to use, which may be the fallback's. */
export async function prepareLocalModel(spec: string, options: PrepareOptions): Promise<string> {
  try {
    return await prepare(spec, `local/${FALLBACK_MODEL}`, chatEntry, options);
  } catch (cause) {
    const here = spec === "local" && findEngine() && CHAT_MODELS.find(isHere);
    if (!here || !(cause instanceof ModelError)) throw cause;
    throw new ModelError(cause.code, `${cause.message} Or use what is here: --model local/${here.name}`, { cause });
  }
}

/** As `prepareLocalModel`. Resolves with the name to give `localEmbedder`. */
export async function prepareLocalEmbedder(name: string | undefined, options: PrepareOptions): Promise<string> {
  return prepare(name ?? "local", FALLBACK_EMBEDDER, embedderEntry, options);
}

/** Whether `name` is one of the known embedders rather than a chat model. */
export function isLocalEmbedder(name: string): boolean {
  return EMBEDDERS.some((entry) =>
    [entry.name, `local/${entry.name}`].some((each) => each.toLowerCase() === name.toLowerCase()),
  );
}

/** What is on this machine. Loads nothing and asks no network. */
export function localStatus(): LocalStatus {
  const listed = (entries: readonly Weights[], kind: "chat" | "embedder"): LocalStatus["models"] =>
    entries.map((entry) => ({ name: entry.name, kind, file: isHere(entry) ? weightsFile(entry) : undefined }));
  return {
    cacheFolder: cacheFolder(),
    engine: findEngine(),
    gpu: hasGpu(),
    defaultModel: `local/${chatEntry("local").name}`,
    models: [...listed(CHAT_MODELS, "chat"), ...listed(EMBEDDERS, "embedder")],
  };
}

async function prepare(
  spec: string,
  fallback: string,
  weightsOf: (spec: string) => Weights,
  options: PrepareOptions,
): Promise<string> {
  const wanted = weightsOf(spec);
  if (findEngine() && isHere(wanted)) return spec;
  const { checkHub, HubRefusal, hubAddress } = await import("./hub.ts");
  const { installEngine, installWeights } = await import("./install.ts");
  if ("file" in wanted) requireWeights(wanted);
  const missing = "source" in wanted && !isHere(wanted) ? wanted.source : undefined;
  try {
    // Asked first, so that nothing is installed for a model that cannot be had.
    if (missing) await checkHub(missing, options);
    const items = missing ? [`${wanted.name} (${missing.megabytes} MB, from ${hubAddress()})`] : [];
    if (!findEngine()) items.unshift(`the engine ${ENGINE_PACKAGE} ${ENGINE_VERSION} (about 85 MB, from npm)`);
    options.onNotice(`Fetching once, into ${cacheFolder()}: ${items.join(", ")}.`);
    if (!findEngine()) await installEngine(options);
    if (missing) await installWeights(wanted.name, missing, weightsFile(wanted), options);
    return spec;
  } catch (error) {
    if (!(error instanceof HubRefusal && spec === "local" && options.allowFallback)) throw error;
    options.onNotice(
      `${hubAddress()} refused ${wanted.name} (HTTP ${error.status}), so the much smaller ${fallback} stands in.`,
    );
    return prepare(fallback, fallback, weightsOf, options);
  }
}

function isHere(weights: Weights): boolean {
  return existsSync(weightsFile(weights));
}
