import { basename, resolve } from "node:path";
import { UsageError } from "../../core/index.ts";
import { hasGpu } from "./machine.ts";

export interface HubFile {
  readonly name: string;
  /** When absent, the one that the hub states is checked. */
  readonly sha256?: string;
}

export interface HubSource {
  readonly repository: string;
  readonly revision: string;
  readonly megabytes: number;
  /** One GGUF file, or the files that `importer` turns into one. */
  readonly files: readonly [HubFile, ...HubFile[]];
  readonly importer?: "llama" | "bert";
}

/** Weights in the cache, which came from `source`, or in the user's own `file`. */
export type Weights = { readonly name: string } & ({ readonly source: HubSource } | { readonly file: string });

export interface Sampling {
  readonly temperature: number;
  readonly topP: number;
  readonly topK: number;
}

export type ChatEntry = Weights & {
  readonly contextWindow: number;
  /** When absent, the engine chooses a chat format from the file. */
  readonly format?: "qwen";
  readonly sampling: Sampling;
  /** Set for models that think before they answer. */
  readonly thinkingSampling?: Sampling;
  readonly small?: boolean;
};

export type EmbedderEntry = Weights & { readonly prefixes: { readonly query: string; readonly passage: string } };

export const FALLBACK_MODEL = "smollm2-135m";
export const FALLBACK_EMBEDDER = "all-MiniLM-L6-v2";
export const DEFAULT_EMBEDDER = "qwen3-embedding-0.6b";

const QWEN3 = {
  contextWindow: 16_384,
  format: "qwen",
  sampling: { temperature: 0.7, topP: 0.8, topK: 20 },
  thinkingSampling: { temperature: 0.6, topP: 0.95, topK: 20 },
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
    small: true,
    contextWindow: 8192,
    format: "qwen",
    sampling: { temperature: 0, topP: 1, topK: 0 },
    source: {
      repository: "HuggingFaceTB/SmolLM2-135M-Instruct",
      revision: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
      megabytes: 271,
      importer: "llama",
      files: [
        { name: "model.safetensors", sha256: "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c" },
        { name: "config.json" },
        { name: "tokenizer.json" },
        { name: "tokenizer_config.json" },
      ],
    },
  },
];

export const EMBEDDERS: readonly EmbedderEntry[] = [];

const isFile = (spec: string): boolean => spec.toLowerCase().endsWith(".gguf");
const ownWeights = (path: string): Weights => ({ name: basename(path).slice(0, -".gguf".length), file: resolve(path) });

export function chatEntry(spec: string): ChatEntry {
  if (isFile(spec)) return { ...ownWeights(spec), contextWindow: 8192, sampling: QWEN3.sampling };
  if (spec !== "local") return named(CHAT_MODELS, spec, "model");
  return named(CHAT_MODELS, hasGpu() ? "qwen3-4b" : "qwen3-1.7b", "model");
}

export function embedderEntry(spec: string): EmbedderEntry {
  if (isFile(spec)) return { ...ownWeights(spec), prefixes: { query: "", passage: "" } };
  return named(EMBEDDERS, spec === "local" ? DEFAULT_EMBEDDER : spec, "embedder");
}

function named<Entry extends Weights>(entries: readonly Entry[], spec: string, kind: string): Entry {
  const name = spec.replace(/^local\//, "").toLowerCase();
  const entry = entries.find((each) => each.name.toLowerCase() === name);
  if (entry) return entry;
  const names = entries.map((each) => `local/${each.name}`).join(", ");
  throw new UsageError(`There is no local ${kind} "${spec}". Use ${names}, or the path of a .gguf file.`, "not_found");
}
