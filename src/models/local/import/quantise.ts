export const Q8_BLOCK_VALUES = 32;
export const Q8_BLOCK_BYTES = 2 + Q8_BLOCK_VALUES;

/** GGML's Q8_0: for each 32 values, a half-precision scale and 32 signed bytes. */
export function quantiseQ8(values: Float32Array): Buffer {
  const bytes = Buffer.alloc((values.length / Q8_BLOCK_VALUES) * Q8_BLOCK_BYTES);
  let at = 0;
  for (let start = 0; start < values.length; start += Q8_BLOCK_VALUES) {
    const end = start + Q8_BLOCK_VALUES;
    let largest = 0;
    for (let index = start; index < end; index++) largest = Math.max(largest, Math.abs(values[index] as number));
    at = bytes.writeUInt16LE(halfBits(largest / 127), at);
    const factor = largest && 127 / largest;
    for (let index = start; index < end; index++) bytes[at++] = Math.round((values[index] as number) * factor);
  }
  return bytes;
}

/** The nearest IEEE half to a positive number. A mantissa that rounds up carries into the exponent by itself. */
function halfBits(value: number): number {
  const exponent = Math.max(-14, Math.floor(Math.log2(value)));
  return ((exponent + 14) << 10) + Math.round(value * 2 ** (10 - exponent));
}
