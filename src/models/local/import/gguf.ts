import { writeFile } from "node:fs/promises";
import { Q8_BLOCK_BYTES, Q8_BLOCK_VALUES, quantiseQ8 } from "./quantise.ts";
import type { StoredTensor } from "./safetensors.ts";

/** A plain number is written as an unsigned 32-bit integer. */
export type MetadataValue = string | number | boolean | { readonly float: number } | readonly string[] | Int32Array;

export interface GgufModel {
  readonly metadata: Readonly<Record<string, MetadataValue>>;
  readonly tensors: readonly (StoredTensor & { readonly quantised: boolean })[];
}

const VERSION = 3;
const ALIGNMENT = 32;
const VALUE_TYPE = { u32: 4, i32: 5, f32: 6, bool: 7, string: 8, array: 9 } as const;
const TENSOR_TYPE = { f32: 0, q8: 8 } as const;

export interface WriteOptions {
  readonly signal?: AbortSignal;
  /** The share of the weights that is written, from 0 to 1. */
  onShare(share: number): void;
}

export function writeGguf(path: string, model: GgufModel, { signal, onShare }: WriteOptions): Promise<void> {
  return writeFile(path, chunksOf(model, onShare), { signal });
}

async function* chunksOf(model: GgufModel, onShare: WriteOptions["onShare"]): AsyncGenerator<Uint8Array> {
  yield* padded(headerOf(model));
  const total = model.tensors.reduce((sum, { shape }) => sum + countOf(shape), 0);
  let done = 0;
  for (const tensor of model.tensors) {
    const values = await tensor.read();
    yield* padded(tensor.quantised ? quantiseQ8(values) : bytesOf(values));
    done += values.length;
    onShare(done / total);
  }
}

function headerOf({ metadata, tensors }: GgufModel): Buffer {
  const entries = Object.entries(metadata);
  const fields: Buffer[] = [Buffer.from("GGUF"), u32(VERSION), u64(tensors.length), u64(entries.length)];
  for (const [key, value] of entries) fields.push(text(key), typed(value));
  let offset = 0;
  for (const { name, shape, quantised } of tensors) {
    const type = quantised ? TENSOR_TYPE.q8 : TENSOR_TYPE.f32;
    fields.push(text(name), u32(shape.length), ...shape.toReversed().map(u64), u32(type), u64(offset));
    const count = countOf(shape);
    offset += aligned(quantised ? (count / Q8_BLOCK_VALUES) * Q8_BLOCK_BYTES : count * 4);
  }
  return Buffer.concat(fields);
}

function typed(value: MetadataValue): Buffer {
  if (typeof value === "string") return Buffer.concat([u32(VALUE_TYPE.string), text(value)]);
  if (typeof value === "number") return Buffer.concat([u32(VALUE_TYPE.u32), u32(value)]);
  if (typeof value === "boolean") return Buffer.concat([u32(VALUE_TYPE.bool), Buffer.of(Number(value))]);
  if ("float" in value) return Buffer.concat([u32(VALUE_TYPE.f32), bytesOf(Float32Array.of(value.float))]);
  const [type, items] =
    value instanceof Int32Array ? [VALUE_TYPE.i32, [bytesOf(value)]] : [VALUE_TYPE.string, value.map(text)];
  return Buffer.concat([u32(VALUE_TYPE.array), u32(type), u64(value.length), ...items]);
}

const countOf = (shape: readonly number[]): number => shape.reduce((product, size) => product * size, 1);
const aligned = (length: number): number => Math.ceil(length / ALIGNMENT) * ALIGNMENT;
const padded = (bytes: Buffer): Buffer[] => [bytes, Buffer.alloc(aligned(bytes.length) - bytes.length)];
const bytesOf = (view: ArrayBufferView): Buffer => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const u32 = (value: number): Buffer => bytesOf(Uint32Array.of(value));
const u64 = (value: number): Buffer => bytesOf(BigUint64Array.of(BigInt(value)));
const text = (value: string): Buffer => Buffer.concat([u64(Buffer.byteLength(value)), Buffer.from(value)]);
