import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { buildSync } from "esbuild";

/** worker.ts with all that it imports, as text, which no later bundler can rewrite or leave behind. */
export function workerSource(): string {
  const { outputFiles } = buildSync({
    absWorkingDir: join(import.meta.dirname, "../../.."),
    entryPoints: [join(import.meta.dirname, "worker.ts")],
    bundle: true,
    platform: "node",
    target: "node20.20",
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

export function wasmInBase64(): string {
  return readFileSync(createRequire(import.meta.url).resolve("quickjs-wasi/quickjs.wasm"), "base64");
}
