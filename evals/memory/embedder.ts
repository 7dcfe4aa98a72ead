import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { type Embedder, openaiEmbedder } from "glassloop";
import { localEmbedder } from "glassloop/local";

/** The command-line options with which each of these evals names its embedder. */
export const EMBEDDER_OPTIONS = {
  embedder: { type: "string", default: "e5-small-v2" },
  "base-url": { type: "string" },
} as const;

/** A local model's name or file; with `base-url`, a model of that endpoint; "none" for keywords alone. */
export function embedderOf(options: { embedder: string; "base-url"?: string }): Embedder | undefined {
  const { embedder: model, "base-url": baseURL } = options;
  if (model === "none") return undefined;
  return baseURL ? openaiEmbedder({ baseURL, model, apiKey: process.env.EMBEDDER_API_KEY }) : localEmbedder(model);
}

/** Keeps each vector in a file, so that a second run embeds nothing. */
export function cached(embedder: Embedder, folder: string): Embedder {
  mkdirSync(folder, { recursive: true });
  return {
    id: embedder.id,
    async embed(texts, purpose, signal): Promise<Float32Array[]> {
      const fileOf = (text: string): string =>
        join(folder, createHash("sha256").update(`${embedder.id} ${purpose} ${text}`).digest("hex"));
      const missing = texts.filter((text) => !existsSync(fileOf(text)));
      const vectors = missing.length > 0 ? await embedder.embed(missing, purpose, signal) : [];
      for (const [index, text] of missing.entries()) writeFileSync(fileOf(text), vectors[index] as Float32Array);
      return texts.map((text) => new Float32Array(Uint8Array.from(readFileSync(fileOf(text))).buffer));
    },
  };
}
