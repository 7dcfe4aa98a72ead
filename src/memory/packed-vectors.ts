// How SQLite holds a vector: a byte for each dimension, padded to a multiple of four; a step and a lowest value, as
// little-endian float32s; then the bytes 0, the length of the padding, and 4. A value is lowest + step * byte.

const TRAILER_BYTES = 11;
const LEVELS = 255;
const TYPE = 4;

interface Packed {
  readonly dimensions: number;
  readonly step: number;
  readonly lowest: number;
}

export function packVector(values: readonly number[]): Uint8Array {
  const lowest = Math.min(...values);
  const step = (Math.max(...values) - lowest) / LEVELS;
  const padded = Math.ceil(values.length / 4) * 4;
  const packed = Buffer.alloc(padded + TRAILER_BYTES);
  packed.set(values.map((value) => (step > 0 ? Math.round((value - lowest) / step) : 0)));
  packed.writeFloatLE(step, padded);
  packed.writeFloatLE(lowest, padded + 4);
  packed.set([0, padded - values.length, TYPE], padded + 8);
  return packed;
}

export function unpackVector(packed: Uint8Array): number[] {
  const { dimensions, step, lowest } = trailerOf(packed);
  return Array.from(packed.subarray(0, dimensions), (byte) => lowest + step * byte);
}

/** Of two vectors of one length. */
export function cosineDistance(left: Uint8Array, right: Uint8Array): number {
  const one = trailerOf(left);
  const other = trailerOf(right);
  let product = 0;
  let leftSquares = 0;
  let rightSquares = 0;
  for (let index = 0; index < one.dimensions; index++) {
    const a = one.lowest + one.step * (left[index] as number);
    const b = other.lowest + other.step * (right[index] as number);
    product += a * b;
    leftSquares += a * a;
    rightSquares += b * b;
  }
  return 1 - product / Math.sqrt(leftSquares * rightSquares);
}

function trailerOf(packed: Uint8Array): Packed {
  const padded = packed.length - TRAILER_BYTES;
  const trailer = new DataView(packed.buffer, packed.byteOffset + padded);
  return {
    dimensions: padded - trailer.getUint8(9),
    step: trailer.getFloat32(0, true),
    lowest: trailer.getFloat32(4, true),
  };
}
