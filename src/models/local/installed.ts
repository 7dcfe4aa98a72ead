import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { UsageError } from "../../core/index.ts";
import { type Weights, weightsFile } from "./catalog.ts";
import { cacheFolder } from "./machine.ts";

export const ENGINE_PACKAGE = "node-llama-cpp";
export const ENGINE_VERSION = "3.21.1";

export function engineFolder(): string {
  return join(cacheFolder(), `engine-${ENGINE_VERSION}-${process.platform}-${process.arch}`);
}

/** The engine's main file: the program's own copy if it has one, else the cache's. */
export function findEngine(): string | undefined {
  try {
    // A bundle in CommonJS has no `import.meta.url`.
    return createRequire(import.meta.url ?? __filename).resolve(ENGINE_PACKAGE);
  } catch {
    const cached = join(engineFolder(), "node_modules", ENGINE_PACKAGE, "dist", "index.js");
    return existsSync(cached) ? cached : undefined;
  }
}

export function requireWeights(weights: Weights): string {
  const file = weightsFile(weights);
  if (existsSync(file)) return file;
  if ("file" in weights) throw new UsageError(`There is no model file at ${file}.`, "not_found");
  throw new UsageError(
    `The model ${weights.name} (${weights.source.megabytes} MB) is not on this machine. ` +
      `Fetch it with: npx glassloop pull ${weights.name}`,
    "not_found",
  );
}

export function requireEngine(): string {
  const engine = findEngine();
  if (engine) return engine;
  throw new UsageError(
    "Local models need an engine, which is not installed. " +
      `Run: npx glassloop pull (or: npm install ${ENGINE_PACKAGE}@${ENGINE_VERSION})`,
    "not_found",
  );
}
