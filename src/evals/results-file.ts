import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { sameJson, UsageError } from "../core/index.ts";
import { listed } from "../core/text.ts";
import { parseResults, type Results, resultsText, type Trial } from "./results.ts";

/** The trials that `path` has of this setup, or none if there is no such file. */
export function earlierTrials(path: string, setup: Results["setup"]): readonly Trial[] {
  if (!existsSync(path)) return [];
  const earlier = parseResults(new TextDecoder().decode(readFileSync(path)), path);
  const changed = Object.keys({ ...earlier.setup, ...setup }).filter(
    (key) => !sameJson(earlier.setup[key], setup[key]),
  );
  if (changed.length === 0) return earlier.trials;
  throw new UsageError(`Cannot carry on ${path}: since it was written, the ${listed(changed)} changed. Start afresh.`);
}

/** Replaces the file with `results`, whole or not at all, and gives the function that adds a trial to it. */
export function startResults(path: string, results: Results): (trial: Trial) => void {
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  // Results hold tasks, answers and arguments, so only their owner may read them.
  writeFileSync(draft, resultsText(results), { mode: 0o600 });
  renameSync(draft, path);
  return (trial) => appendFileSync(path, `${JSON.stringify(trial)}\n`, { mode: 0o600 });
}
