import type { Embedder } from "../core/index.ts";

const MEANINGS = [/dog|puppy|狗/iu, /car\b|vehicle/iu, /tea|drink/iu, /weather|rain|天气|下雨/iu];

export interface ToyEmbedder extends Embedder {
  down: boolean;
  readonly passages: string[];
}

/** Knows a few synonyms. `shift` moves each meaning to another axis, as a different model would. */
export function toyEmbedder({ id = "toy", shift = 0, dimensions = 8 } = {}): ToyEmbedder {
  return {
    id,
    down: false,
    passages: [],
    async embed(texts, purpose): Promise<Float32Array[]> {
      if (this.down) throw new Error("connection refused");
      if (texts.some((text) => text.includes("unembeddable"))) throw new Error("input refused");
      if (purpose === "passage") this.passages.push(...texts);
      return texts.map((text) => {
        const axis = (MEANINGS.findIndex((meaning) => meaning.test(text)) + 1 + shift) % dimensions;
        return Float32Array.from({ length: dimensions }, (_, index) => (index === axis ? 1 : 0));
      });
    },
  };
}
