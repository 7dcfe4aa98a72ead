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
    readonly model: { readonly vocab: Readonly<Record<string, number>>; readonly merges?: readonly [string, string][] };
  };
  readonly chatTemplate?: string;
  readonly tensors: readonly StoredTensor[];
}

const TOKEN_TYPE = { normal: 1, control: 3, userDefined: 4 } as const;

/** What every architecture states. `spell` gives an ordinary token's spelling in GGUF. */
export function commonMetadata(
  architecture: string,
  { config, tokenizer }: Checkpoint,
  spell: (token: string) => string = (token) => token,
): Record<string, MetadataValue> {
  const added = new Map(tokenizer.added_tokens.map(({ id, special }) => [id, special]));
  const tokens: string[] = [];
  for (const [token, id] of Object.entries(tokenizer.model.vocab)) tokens[id] = added.has(id) ? token : spell(token);
  // Publishers leave some control tokens unmarked, and their spelling gives them away.
  const typeOf = (token: string, id: number): number =>
    TOKEN_TYPE[!added.has(id) ? "normal" : added.get(id) || /^<\|.*\|>$/.test(token) ? "control" : "userDefined"];
  return {
    "general.architecture": architecture,
    [`${architecture}.block_count`]: config.num_hidden_layers,
    [`${architecture}.context_length`]: config.max_position_embeddings,
    [`${architecture}.embedding_length`]: config.hidden_size,
    [`${architecture}.feed_forward_length`]: config.intermediate_size,
    [`${architecture}.attention.head_count`]: config.num_attention_heads,
    "tokenizer.ggml.tokens": tokens,
    "tokenizer.ggml.token_type": Int32Array.from(tokens, typeOf),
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
