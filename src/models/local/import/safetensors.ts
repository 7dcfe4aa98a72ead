import type { FileHandle } from "node:fs/promises";

export interface StoredTensor {
  readonly name: string;
  /** Outermost dimension first. */
  readonly shape: readonly number[];
  read(): Promise<Float32Array>;
}

interface HeaderEntry {
  readonly dtype: string;
  readonly shape: number[];
  readonly data_offsets: [number, number];
}

/** Lists a safetensors file's tensors. Their values stay on disk until read, one tensor at a time. */
export async function storedTensors(file: FileHandle): Promise<StoredTensor[]> {
  const bytesAt = async (position: number, length: number): Promise<Buffer> =>
    (await file.read(Buffer.alloc(length), 0, length, position)).buffer;
  const headerLength = Number((await bytesAt(0, 8)).readBigUInt64LE());
  const { __metadata__, ...header }: Record<string, HeaderEntry> = JSON.parse(String(await bytesAt(8, headerLength)));
  return Object.entries(header).map(([name, { dtype, shape, data_offsets: offsets }]) => ({
    name,
    shape,
    read: async () => floatsOf(dtype, (await bytesAt(8 + headerLength + offsets[0], offsets[1] - offsets[0])).buffer),
  }));
}

function floatsOf(dtype: string, bytes: ArrayBufferLike): Float32Array {
  if (dtype === "F32") return new Float32Array(bytes);
  if (dtype !== "BF16") throw new Error(`Tensors of type ${dtype} cannot be imported.`);
  // A BF16 is the upper half of an F32.
  const bits = new Uint32Array(new Uint16Array(bytes));
  for (let index = 0; index < bits.length; index++) bits[index] = (bits[index] as number) << 16;
  return new Float32Array(bits.buffer);
}
