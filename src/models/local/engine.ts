import { availableParallelism } from "node:os";
import { pathToFileURL } from "node:url";
import { messageOf, UsageError } from "../../core/index.ts";
import type { Weights } from "./catalog.ts";
import type { ContextToFit, EngineModule, Llama, LlamaModel } from "./engine-api.ts";
import { requireEngine, requireWeights } from "./installed.ts";
import { hasGpu } from "./machine.ts";
import { shared } from "./sharing.ts";

export interface LoadedModel {
  readonly api: EngineModule;
  readonly model: LlamaModel;
  readonly file: string;
}

const engines = new Map<string, Promise<{ api: EngineModule; llama: Llama }>>();
const models = new Map<string, Promise<LoadedModel>>();

/** The engine's exceptions only say that something failed. Its log says why. */
let firstLoggedError: string | undefined;

/** Weights are loaded once in a process, however many agents name them. A graphics card keeps room for `fitContext`. */
export function loadModel(weights: Weights, fitContext: ContextToFit): Promise<LoadedModel> {
  const file = requireWeights(weights);
  const main = requireEngine();
  return shared(models, file, async () => {
    const { api, llama } = await shared(engines, main, () => startEngine(main));
    firstLoggedError = undefined;
    try {
      return { api, model: await llama.loadModel({ modelPath: file, gpuLayers: { fitContext } }), file };
    } catch (cause) {
      throw new UsageError(`Could not load ${file}: ${firstLoggedError ?? messageOf(cause)}`, "invalid", { cause });
    }
  });
}

async function startEngine(main: string): Promise<{ api: EngineModule; llama: Llama }> {
  const flags = process.execArgv;
  // The engine tries its binary in a child that inherits Node's flags, and with this one a child cannot run a file.
  if (flags.some((flag) => flag.startsWith("--input-type"))) process.execArgv = [];
  try {
    const api: EngineModule = await import(pathToFileURL(main).href);
    const llama = await api.getLlama({
      build: "never",
      gpu: hasGpu() ? "auto" : false,
      progressLogs: false,
      logLevel: "error",
      logger: (_level, message) => {
        firstLoggedError ??= message.trim();
      },
    });
    // No shared limit: each context says how many threads it takes.
    llama.maxThreads = 0;
    return { api, llama };
  } catch (cause) {
    const message =
      `The local engine at ${main} does not start on ${process.platform} ${process.arch} (${messageOf(cause)}). ` +
      "Install it again, or run the model in a server and give its address (--base-url).";
    throw new UsageError(message, "invalid", { cause });
  } finally {
    process.execArgv = flags;
  }
}

/** The engine's own default is at least four, and llama.cpp crawls with more threads than cores. */
export function threadCount(llama: Llama, wanted: number | undefined): number {
  const { GLASSLOOP_THREADS } = process.env;
  if (wanted !== undefined) return wanted;
  if (!GLASSLOOP_THREADS) return Math.min(availableParallelism(), Math.max(2, llama.cpuMathCores));
  if (/^[1-9]\d{0,2}$/.test(GLASSLOOP_THREADS)) return Number(GLASSLOOP_THREADS);
  throw new UsageError(`GLASSLOOP_THREADS must be a whole number from 1 to 999, not "${GLASSLOOP_THREADS}".`);
}
