import type { Embedder, Example } from "../../core/index.ts";

const vectors = new WeakMap<Embedder, WeakMap<Example, Float32Array>>();

/** The `count` examples whose tasks are most like this one. The nearest comes last, next to the task itself. */
export async function nearestExamples(
  task: string,
  pool: readonly Example[],
  embedder: Embedder,
  count: number,
  signal?: AbortSignal,
): Promise<Example[]> {
  const known = vectors.get(embedder) ?? new WeakMap<Example, Float32Array>();
  vectors.set(embedder, known);
  const unknown = pool.filter((example) => !known.has(example));
  const [target, ...fresh] = await embedder.embed([task, ...unknown.map((each) => each.task)], "query", signal);
  for (const [index, example] of unknown.entries()) known.set(example, fresh[index] ?? new Float32Array());
  const likeness = (example: Example): number =>
    known.get(example)?.reduce((sum, value, index) => sum + value * (target?.[index] ?? 0), 0) ?? 0;
  return pool
    .map((example) => ({ example, score: likeness(example) }))
    .sort((left, right) => right.score - left.score)
    .slice(0, count)
    .map(({ example }) => example)
    .reverse();
}
