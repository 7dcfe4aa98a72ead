import type { MetadataValue } from "./gguf.ts";
import type { StoredTensor } from "./safetensors.ts";

/** A model as the Transformers library saves it, in as much detail as the importers read. */
export interface Checkpoint {
  readonly config: {
    readonly hidden_size: number;
    readonly intermediate_size: number;
    readonly max_position_embeddings: number;
    readonly num_attention_heads: number;
    readonly num_hidden_layers: number;
  } & Readonly<Record<string, unknown>>;
  readonly tokenizer: {
    readonly added_tokens: readonly { readonly id: number; readonly special: boolean }[];
    readonly model: { readonly vocab: Readonly<Record<string, number>>; readonly merges?: readonly string[] };
  };
  readonly tokenizerConfig: { readonly chat_template?: string };
  readonly tensors: readonly StoredTensor[];
}

const TOKEN_TYPE = { normal: 1, control: 3 } as const;

/** What every architecture states. `spell` gives an ordinary token's spelling in GGUF. */
export function commonMetadata(
  architecture: string,
  { config, tokenizer }: Checkpoint,
  spell: (token: string) => string = (token) => token,
): Record<string, MetadataValue> {
  const special = new Set(tokenizer.added_tokens.filter((token) => token.special).map((token) => token.id));
  const tokens: string[] = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = special.has(id) ? token : spell(token);
  return {
    "general.architecture": architecture,
    [`${architecture}.block_count`]: config.num_hidden_layers,
    [`${architecture}.context_length`]: config.max_position_embeddings,
    [`${architecture}.embedding_length`]: config.hidden_size,
    [`${architecture}.feed_forward_length`]: config.intermediate_size,
    [`${architecture}.attention.head_count`]: config.num_attention_heads,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": Int32Array.from(tokens, (_, id) => TOKEN_TYPE[special.has(id) ? "control" : "normal"]),
  };
}

/** Renames tensors by a table in which `#` stands for the layer's number. Those that it does not name are left out. */
export function renamed(tensors: readonly StoredTensor[], names: Readonly<Record<string, string>>): StoredTensor[] {
  return tensors.flatMap((tensor) => {
    const dot = tensor.name.lastIndexOf(".");
    const layer = /\d+/.exec(tensor.name)?.[0] ?? "#";
    const name = names[tensor.name.slice(0, dot).replace(layer, "#")];
    return name ? [{ ...tensor, name: name.replace("#", layer) + tensor.name.slice(dot) }] : [];
  });
}
