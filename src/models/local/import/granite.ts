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
  "model.layers.#.shared_mlp.input_linear": "blk.#.ffn_gate_and_up",
  "model.layers.#.shared_mlp.output_linear": "blk.#.ffn_down",
};

/** Granite 4.0 with plain attention: Llama's layers with four scales, tied embeddings and a byte-level BPE tokenizer. */
export function graniteGguf(checkpoint: Checkpoint): GgufModel {
  const { config, tokenizer, chatTemplate = "" } = checkpoint;
  const headSize = config.hidden_size / config.num_attention_heads;
  const float = (name: string): { float: number } => ({ float: Number(config[name]) });
  return {
    metadata: {
      ...commonMetadata("granite", checkpoint),
      "granite.attention.head_count_kv": Number(config.num_key_value_heads),
      "granite.attention.layer_norm_rms_epsilon": float("rms_norm_eps"),
      "granite.attention.scale": float("attention_multiplier"),
      "granite.embedding_scale": float("embedding_multiplier"),
      "granite.residual_scale": float("residual_multiplier"),
      "granite.logit_scale": float("logits_scaling"),
      "granite.rope.freq_base": float("rope_theta"),
      "granite.rope.dimension_count": headSize,
      "tokenizer.ggml.model": "gpt2",
      "tokenizer.ggml.pre": "dbrx",
      "tokenizer.ggml.merges": tokenizer.model.merges?.map((pair) => pair.join(" ")) ?? [],
      "tokenizer.ggml.bos_token_id": Number(config.bos_token_id),
      "tokenizer.ggml.eos_token_id": Number(config.eos_token_id),
      "tokenizer.ggml.add_bos_token": false,
      "tokenizer.chat_template": chatTemplate,
    },
    tensors: renamed(checkpoint.tensors, NAMES)
      .flatMap((tensor) => (tensor.name.includes("gate_and_up") ? gateAndUp(tensor) : [tensor]))
      .map((tensor) => ({
        ...(/attn_[qk]\./.test(tensor.name) ? interleaved(tensor, headSize) : tensor),
        quantised: tensor.shape.length === 2,
      })),
  };
}

/** The checkpoint stacks two matrices that llama.cpp keeps apart. */
function gateAndUp({ name, shape: [rows = 0, width = 0], read }: StoredTensor): StoredTensor[] {
  const size = (rows / 2) * width;
  return ["gate", "up"].map((half, at) => ({
    name: name.replace("gate_and_up", half),
    shape: [rows / 2, width],
    read: async () => (await read()).subarray(at * size, (at + 1) * size),
  }));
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
