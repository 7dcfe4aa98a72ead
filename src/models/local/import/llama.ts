import { type Checkpoint, commonMetadata, renamed } from "./checkpoint.ts";
import type { GgufModel } from "./gguf.ts";
import type { StoredTensor } from "./safetensors.ts";

const NAMES = {
  "model.embed_tokens": "token_embd",
  "model.norm": "output_norm",
  "model.layers.#.input_layernorm": "blk.#.attn_norm",
  "model.layers.#.self_attn.q_proj": "blk.#.attn_q",
  "model.layers.#.self_attn.k_proj": "blk.#.attn_k",
  "model.layers.#.self_attn.v_proj": "blk.#.attn_v",
  "model.layers.#.self_attn.o_proj": "blk.#.attn_output",
  "model.layers.#.post_attention_layernorm": "blk.#.ffn_norm",
  "model.layers.#.mlp.gate_proj": "blk.#.ffn_gate",
  "model.layers.#.mlp.up_proj": "blk.#.ffn_up",
  "model.layers.#.mlp.down_proj": "blk.#.ffn_down",
};

/** SmolLM2: the Llama architecture with tied embeddings and a byte-level BPE tokenizer. */
export function llamaGguf(checkpoint: Checkpoint): GgufModel {
  const { config, tokenizer, tokenizerConfig } = checkpoint;
  const headSize = config.hidden_size / config.num_attention_heads;
  return {
    metadata: {
      ...commonMetadata("llama", checkpoint),
      "llama.attention.head_count_kv": Number(config.num_key_value_heads),
      "llama.attention.layer_norm_rms_epsilon": { float: Number(config.rms_norm_eps) },
      "llama.rope.freq_base": { float: Number(config.rope_theta) },
      "llama.rope.dimension_count": headSize,
      "tokenizer.ggml.model": "gpt2",
      "tokenizer.ggml.pre": "smollm",
      "tokenizer.ggml.merges": tokenizer.model.merges ?? [],
      "tokenizer.ggml.bos_token_id": Number(config.bos_token_id),
      "tokenizer.ggml.eos_token_id": Number(config.eos_token_id),
      "tokenizer.ggml.add_bos_token": false,
      "tokenizer.chat_template": tokenizerConfig.chat_template ?? "",
    },
    tensors: renamed(checkpoint.tensors, NAMES).map((tensor) => ({
      ...(/attn_[qk]\./.test(tensor.name) ? interleaved(tensor, headSize) : tensor),
      quantised: tensor.shape.length === 2,
    })),
  };
}

/** Transformers rotates a head's row i with row i + half, and llama.cpp rotates neighbours. */
function interleaved(tensor: StoredTensor, headSize: number): StoredTensor {
  const [rows = 0, width = 0] = tensor.shape;
  const read = async (): Promise<Float32Array> => {
    const values = await tensor.read();
    const moved = new Float32Array(values.length);
    for (let row = 0; row < rows; row++) {
      const inHead = row % headSize;
      const from = row - inHead + (inHead >> 1) + (inHead & 1) * (headSize / 2);
      moved.set(values.subarray(from * width, (from + 1) * width), row * width);
    }
    return moved;
  };
  return { ...tensor, read };
}
