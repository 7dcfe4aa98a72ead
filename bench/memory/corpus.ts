import type { Embedder, NewMemory } from "glassloop";

// Made-up memories, the same in every process. Words follow Zipf's law, and vectors are a large common part, a
// subject and noise, as real embeddings are. A text begins with its number, from which its vector is made.

const VOCABULARY = 30_000;
const SUBJECTS = 500;
const TURNS_A_THREAD = 20;
const START = Date.UTC(2025, 0, 1);

/** mulberry32 */
function randomFrom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

function wordsOf(number: number, count: number): string {
  const random = randomFrom(number);
  return Array.from({ length: count }, () => `w${Math.floor(VOCABULARY ** random())}`).join(" ");
}

export function memoryAt(number: number): NewMemory {
  const source = `thread ${Math.floor(number / TURNS_A_THREAD)}`;
  return { id: String(number), text: `m${number} ${wordsOf(number, 25)}`, source, at: START + number * 300_000 };
}

/** Near one memory in meaning. Its words are drawn apart from that memory's, so only the vectors can find it. */
export function queryNear(number: number, words: number): string {
  return `q${number} ${wordsOf(-number - 1, words)}`;
}

export function syntheticEmbedder(dimensions: number): Embedder {
  const vectorOf = (text: string): Float32Array => {
    const number = Number.parseInt(text.slice(1), 10);
    const [common, subject] = [randomFrom(1e9), randomFrom(1e9 + 1 + (number % SUBJECTS))];
    const [own, rewording] = [randomFrom(2e8 + number), randomFrom(4e8 + number)];
    const reworded = text.startsWith("q") ? 1.5 : 0;
    const vector = new Float32Array(dimensions).map(
      () => 2 * (common() - 0.5) + (subject() - 0.5) + (own() - 0.5) + reworded * (rewording() - 0.5),
    );
    const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
    return vector.map((value) => value / length);
  };
  return { id: "synthetic", embed: async (texts) => texts.map(vectorOf) };
}
