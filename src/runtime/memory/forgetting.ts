import type { DeleteOptions, Memory } from "../../core/index.ts";

/**
 * For a run's deletions. Another program that reads the file can fail their erasure, which is then tried again in the
 * background. A run that took it for a failed deletion would go on to save the very words that had to go.
 */
export async function forgetting<Result>(
  memory: Memory,
  work: (options: DeleteOptions) => Promise<Result>,
): Promise<Result> {
  const result = await work({ eraseLater: true });
  await memory.erase?.().catch(() => {});
  return result;
}
