import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { bertGguf } from "./bert.ts";
import { writeGguf } from "./gguf.ts";
import { llamaGguf } from "./llama.ts";
import { storedTensors } from "./safetensors.ts";

const IMPORTERS = { llama: llamaGguf, bert: bertGguf };

export type Architecture = keyof typeof IMPORTERS;

/** Turns a folder of safetensors weights and their JSON files into one GGUF file, with Q8_0 matrices. */
export async function importCheckpoint(
  architecture: Architecture,
  folder: string,
  target: string,
  signal?: AbortSignal,
): Promise<void> {
  const [config, tokenizer, tokenizerConfig] = await Promise.all(
    ["config.json", "tokenizer.json", "tokenizer_config.json"].map(async (name) =>
      JSON.parse(await readFile(join(folder, name), "utf8")),
    ),
  );
  const weights = await open(join(folder, "model.safetensors"));
  try {
    const tensors = await storedTensors(weights);
    await writeGguf(target, IMPORTERS[architecture]({ config, tokenizer, tokenizerConfig, tensors }), signal);
  } finally {
    await weights.close();
  }
}
