import fc from "fast-check";
import { expect, test } from "vitest";
import { quantiseQ8 } from "./quantise.ts";

const fromHalf = (bits) => (bits >> 10 ? (1024 + (bits & 1023)) * 2 ** ((bits >> 10) - 25) : bits * 2 ** -24);

test("a quantised value is within about half a step of the original, at any scale", () => {
  const block = fc.array(fc.integer({ min: -1000, max: 1000 }), { minLength: 32, maxLength: 32 });
  const isClose = (integers, exponent) => {
    const values = Float32Array.from(integers, (integer) => integer * 2 ** exponent);
    const bytes = quantiseQ8(values);
    const step = fromHalf(bytes.readUInt16LE());
    const allowed = (0.6 * Math.max(...values.map(Math.abs))) / 127 + 127 * 2 ** -25;
    return values.every((value, index) => Math.abs(bytes.readInt8(2 + index) * step - value) <= allowed);
  };
  fc.assert(fc.property(block, fc.integer({ min: -30, max: 4 }), isClose), { seed: 1, numRuns: 300 });
});

test("a block of zeros stays zeros", () => {
  expect(quantiseQ8(new Float32Array(32))).toEqual(Buffer.alloc(34));
});
