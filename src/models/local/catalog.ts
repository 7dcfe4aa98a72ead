import { basename, join, resolve } from "node:path";
import { UsageError } from "../../core/index.ts";
import type { Architecture } from "./import/index.ts";
import { cacheFolder, hasGpu } from "./machine.ts";

export interface HubFile {
  readonly name: string;
  readonly sha256: string;
}

export interface HubSource {
  readonly repository: string;
  readonly revision: string;
  readonly megabytes: number;
  /** One GGUF file, or the files that `importer` turns into one. */
  readonly files: readonly [HubFile, ...HubFile[]];
  readonly importer?: Architecture;
}

/** Weights in the cache, which came from `source`, or in the user's own `file`. */
export type Weights = { readonly name: string } & ({ readonly source: HubSource } | { readonly file: string });

export interface Sampling {
  readonly temperature: number;
  readonly topP: number;
  readonly topK: number;
  readonly presencePenalty?: number;
}

export type ChatEntry = Weights & {
  readonly contextWindow: number;
  readonly sampling: Sampling;
  /** Set for models that think before they answer. */
  readonly thinkingSampling?: Sampling;
};

export type EmbedderEntry = Weights & { readonly prefixes: { readonly query: string; readonly passage: string } };

export const FALLBACK_MODEL = "granite-4.0-350m";
export const FALLBACK_EMBEDDER = "all-MiniLM-L6-v2";
export const DEFAULT_EMBEDDER = "qwen3-embedding-0.6b";

const NO_PREFIXES = { query: "", passage: "" };

const USUAL = {
  contextWindow: 16_384,
  sampling: { temperature: 0.7, topP: 0.8, topK: 20 },
  thinkingSampling: { temperature: 0.6, topP: 0.95, topK: 20 },
} as const;

/** The penalty is the publisher's advice for quantised files. */
const QWEN3 = {
  ...USUAL,
  sampling: { ...USUAL.sampling, presencePenalty: 1.5 },
  thinkingSampling: { ...USUAL.thinkingSampling, presencePenalty: 1.5 },
} as const;

export const CHAT_MODELS: readonly ChatEntry[] = [
  {
    name: "qwen3-4b",
    ...QWEN3,
    source: {
      repository: "Qwen/Qwen3-4B-GGUF",
      revision: "bc640142c66e1fdd12af0bd68f40445458f3869b",
      megabytes: 2497,
      files: [
        { name: "Qwen3-4B-Q4_K_M.gguf", sha256: "7485fe6f11af29433bc51cab58009521f205840f5b4ae3a32fa7f92e8534fdf5" },
      ],
    },
  },
  {
    name: "qwen3-1.7b",
    ...QWEN3,
    source: {
      repository: "Qwen/Qwen3-1.7B-GGUF",
      revision: "90862c4b9d2787eaed51d12237eafdfe7c5f6077",
      megabytes: 1834,
      files: [
        { name: "Qwen3-1.7B-Q8_0.gguf", sha256: "061b54daade076b5d3362dac252678d17da8c68f07560be70818cace6590cb1a" },
      ],
    },
  },
  {
    name: FALLBACK_MODEL,
    contextWindow: 16_384,
    sampling: { temperature: 0, topP: 1, topK: 0 },
    source: {
      repository: "ibm-granite/granite-4.0-350m",
      revision: "bd8a1497065c0d6ba1ef19af6b0d2b14bacf71c2",
      megabytes: 712,
      importer: "granite",
      files: [
        { name: "model.safetensors", sha256: "21bc1ccaf0eb6a8a503addd93cb7422df71129de0a641a5525e4a665813b6dfc" },
        { name: "config.json", sha256: "089690e22b9eafadcdd385afa5b6f3ea2446674ff5398c71df23be059d7c795d" },
        { name: "tokenizer.json", sha256: "e2bad66439538cb4d5a7580680932432ed9ece9d3b8577e675512bdf11599253" },
        { name: "chat_template.jinja", sha256: "9524df67b77a7b25a2dfee898f75b316a157eb9d855b51e32aeac79d7c8a83ce" },
      ],
    },
  },
];

export const EMBEDDERS: readonly EmbedderEntry[] = [
  {
    name: DEFAULT_EMBEDDER,
    prefixes: { query: "Instruct: Find the passages that bear on this text\nQuery:", passage: "" },
    source: {
      repository: "Qwen/Qwen3-Embedding-0.6B-GGUF",
      revision: "370f27d7550e0def9b39c1f16d3fbaa13aa67728",
      megabytes: 639,
      files: [
        {
          name: "Qwen3-Embedding-0.6B-Q8_0.gguf",
          sha256: "06507c7b42688469c4e7298b0a1e16deff06caf291cf0a5b278c308249c3e439",
        },
      ],
    },
  },
  {
    name: FALLBACK_EMBEDDER,
    prefixes: NO_PREFIXES,
    source: {
      repository: "sentence-transformers/all-MiniLM-L6-v2",
      revision: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
      megabytes: 91,
      importer: "bert",
      files: [
        { name: "model.safetensors", sha256: "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db" },
        { name: "config.json", sha256: "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41" },
        { name: "tokenizer.json", sha256: "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037" },
      ],
    },
  },
  {
    name: "e5-small-v2",
    prefixes: { query: "query: ", passage: "passage: " },
    source: {
      repository: "intfloat/e5-small-v2",
      revision: "ffb93f3bd4047442299a41ebb6fa998a38507c52",
      megabytes: 134,
      importer: "bert",
      files: [
        { name: "model.safetensors", sha256: "45bfa60070649aae2244fbc9d508537779b93b6f353c17b0f95ceccb1c5116c1" },
        { name: "config.json", sha256: "5dfb0363cd0243be179c03bcaafd1542d0fbb95e8cbcf575fff3e229342adc2f" },
        { name: "tokenizer.json", sha256: "d241a60d5e8f04cc1b2b3e9ef7a4921b27bf526d9f6050ab90f9267a1f9e5c66" },
      ],
    },
  },
];

export function weightsFile(weights: Weights): string {
  if ("file" in weights) return weights.file;
  // The checksum in the name keeps a release that pins other weights from taking these for its own.
  return join(cacheFolder(), "models", `${weights.name}-${weights.source.files[0].sha256.slice(0, 8)}.gguf`);
}

const isFile = (spec: string): boolean => spec.toLowerCase().endsWith(".gguf");
const ownWeights = (path: string): Weights => ({ name: basename(path).slice(0, -".gguf".length), file: resolve(path) });

export function chatEntry(spec: string): ChatEntry {
  if (isFile(spec)) return { ...ownWeights(spec), ...USUAL };
  if (spec !== "local") return named(CHAT_MODELS, spec, "model");
  return named(CHAT_MODELS, hasGpu() ? "qwen3-4b" : "qwen3-1.7b", "model");
}

export function embedderEntry(spec: string): EmbedderEntry {
  if (isFile(spec)) return { ...ownWeights(spec), prefixes: NO_PREFIXES };
  return named(EMBEDDERS, spec === "local" ? DEFAULT_EMBEDDER : spec, "embedder");
}

function named<Entry extends Weights>(entries: readonly Entry[], spec: string, kind: string): Entry {
  const name = spec.replace(/^local\//, "").toLowerCase();
  const entry = entries.find((each) => each.name.toLowerCase() === name);
  if (entry) return entry;
  const names = entries.map((each) => `local/${each.name}`).join(", ");
  throw new UsageError(`There is no local ${kind} "${spec}". Use ${names}, or the path of a .gguf file.`, "not_found");
}
