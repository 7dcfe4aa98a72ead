import { type Checkpoint, commonMetadata, renamed } from "./checkpoint.ts";
import type { GgufModel } from "./gguf.ts";

const NAMES = {
  "embeddings.word_embeddings": "token_embd",
  "embeddings.position_embeddings": "position_embd",
  "embeddings.token_type_embeddings": "token_types",
  "embeddings.LayerNorm": "token_embd_norm",
  "encoder.layer.#.attention.self.query": "blk.#.attn_q",
  "encoder.layer.#.attention.self.key": "blk.#.attn_k",
  "encoder.layer.#.attention.self.value": "blk.#.attn_v",
  "encoder.layer.#.attention.output.dense": "blk.#.attn_output",
  "encoder.layer.#.attention.output.LayerNorm": "blk.#.attn_output_norm",
  "encoder.layer.#.intermediate.dense": "blk.#.ffn_up",
  "encoder.layer.#.output.dense": "blk.#.ffn_down",
  "encoder.layer.#.output.LayerNorm": "blk.#.layer_output_norm",
};

const MEAN_POOLING = 1;

/** A sentence embedder: BERT with a WordPiece tokenizer and mean pooling. */
export function bertGguf(checkpoint: Checkpoint): GgufModel {
  const { config, tokenizer } = checkpoint;
  const idOf = (token: string): number => Number(tokenizer.model.vocab[token]);
  // WordPiece marks the pieces that continue a word; llama.cpp marks those that start one.
  const spell = (token: string): string => (token.startsWith("##") ? token.slice(2) : `▁${token}`);
  return {
    metadata: {
      ...commonMetadata("bert", checkpoint, spell),
      "bert.attention.causal": false,
      "bert.attention.layer_norm_epsilon": { float: Number(config.layer_norm_eps) },
      "bert.pooling_type": MEAN_POOLING,
      "tokenizer.ggml.model": "bert",
      "tokenizer.ggml.token_type_count": Number(config.type_vocab_size),
      "tokenizer.ggml.bos_token_id": idOf("[CLS]"),
      "tokenizer.ggml.seperator_token_id": idOf("[SEP]"), // GGUF's own spelling
      "tokenizer.ggml.unknown_token_id": idOf("[UNK]"),
      "tokenizer.ggml.padding_token_id": idOf("[PAD]"),
    },
    tensors: renamed(checkpoint.tensors, NAMES).map((tensor) => ({
      ...tensor,
      // These two are added to activations as they are, which takes floats.
      quantised: tensor.shape.length === 2 && !/^(position_embd|token_types)/.test(tensor.name),
    })),
  };
}
