/** An exact rational number, in lowest terms and with a positive denominator. */
export interface Fraction {
  readonly top: bigint;
  readonly bottom: bigint;
}

export function abs(value: bigint): bigint {
  return value < 0n ? -value : value;
}

export function fraction(top: bigint, bottom = 1n): Fraction {
  let [divisor, rest] = [abs(top), abs(bottom)];
  while (rest !== 0n) [divisor, rest] = [rest, divisor % rest];
  if (bottom < 0n) divisor = -divisor;
  return { top: top / divisor, bottom: bottom / divisor };
}

/** The nearest whole number; halves go away from zero. */
export function nearest({ top, bottom }: Fraction): bigint {
  return (2n * top + (top < 0n ? -bottom : bottom)) / (2n * bottom);
}

/** `units` divided by 10 to the power of `places`, written out with no trailing zeros. */
export function decimalText(units: bigint, places: number): string {
  const digits = String(abs(units)).padStart(places + 1, "0");
  const point = digits.length - places;
  const decimals = digits.slice(point).replace(/0+$/, "");
  return `${units < 0n ? "-" : ""}${digits.slice(0, point)}${decimals && `.${decimals}`}`;
}

/** Rounded to `places` decimals, or to more where a small number needs them to show as many digits. */
export function roundedText({ top, bottom }: Fraction, places: number): { text: string; exact: boolean } {
  const shown = places + Math.max(0, String(bottom).length - String(abs(top)).length);
  const scaled = top * 10n ** BigInt(shown);
  return { text: decimalText(nearest({ top: scaled, bottom }), shown), exact: scaled % bottom === 0n };
}
