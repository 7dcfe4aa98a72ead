import { existsSync } from "node:fs";
import { open, readFile } from "node:fs/promises";
import { join } from "node:path";
import { bertGguf } from "./bert.ts";
import { type WriteOptions, writeGguf } from "./gguf.ts";
import { graniteGguf } from "./granite.ts";
import { storedTensors } from "./safetensors.ts";

const IMPORTERS = { granite: graniteGguf, bert: bertGguf };

export type Architecture = keyof typeof IMPORTERS;

/** Turns a folder of safetensors weights and their JSON files into one GGUF file, with Q8_0 matrices. */
export async function importCheckpoint(
  architecture: Architecture,
  folder: string,
  target: string,
  options: WriteOptions,
): Promise<void> {
  const [config, tokenizer] = await Promise.all(
    ["config.json", "tokenizer.json"].map(async (name) => JSON.parse(await readFile(join(folder, name), "utf8"))),
  );
  const templateFile = join(folder, "chat_template.jinja");
  const chatTemplate = existsSync(templateFile) ? await readFile(templateFile, "utf8") : undefined;
  const weights = await open(join(folder, "model.safetensors"));
  try {
    const tensors = await storedTensors(weights);
    await writeGguf(target, IMPORTERS[architecture]({ config, tokenizer, chatTemplate, tensors }), options);
  } finally {
    await weights.close();
  }
}
