import { sliceText } from "../../core/index.ts";
import { type EmbedderEntry, weightsFile } from "./catalog.ts";
import { loadModel, threadCount } from "./engine.ts";
import { queue, shared } from "./sharing.ts";

const MAX_TOKENS = 2048;
/** The engine adds a token at each end, and keeps one place free. */
const RESERVED_TOKENS = 3;
/** No token of ordinary text is longer, so what lies beyond need not be tokenised. */
const MAX_CHARS_PER_TOKEN = 16;

type EmbedOne = (text: string, signal?: AbortSignal) => Promise<Float32Array>;

const embedders = new Map<string, Promise<EmbedOne>>();

/** A text longer than the model's window is embedded by its beginning. */
export async function embed(
  entry: EmbedderEntry,
  texts: readonly string[],
  purpose: "query" | "passage",
  signal?: AbortSignal,
): Promise<Float32Array[]> {
  const embedOne = await shared(embedders, weightsFile(entry), () => openEmbedder(entry));
  const vectors: Float32Array[] = [];
  for (const text of texts) vectors.push(await embedOne(entry.prefixes[purpose] + text, signal));
  return vectors;
}

async function openEmbedder(entry: EmbedderEntry): Promise<EmbedOne> {
  const { model } = await loadModel(entry, { contextSize: MAX_TOKENS, embeddingContext: true });
  const size = Math.min(model.trainContextSize, MAX_TOKENS);
  // An encoder sees a text whole, so it must fit in one batch.
  const context = await model.createEmbeddingContext({
    contextSize: size,
    batchSize: size,
    threads: threadCount(model.llama, undefined),
  });
  const inTurn = queue();
  return (text, signal) =>
    inTurn(async () => {
      const tokens = model.tokenize(sliceText(text, 0, size * MAX_CHARS_PER_TOKEN)).slice(0, size - RESERVED_TOKENS);
      // The engine gives no vector for no tokens.
      const { vector } = await context.getEmbeddingFor(tokens.length > 0 ? tokens : model.tokenize("."));
      const length = Math.hypot(...vector);
      return Float32Array.from(vector, (value) => value / length);
    }, signal);
}
