import { Decimal } from "decimal.js";
import { ToolError } from "../../../core/index.ts";
import { abs, type Fraction, fraction, nearest } from "../fraction.ts";

export interface Value extends Fraction {
  /** False once an irrational or very long number has been rounded on the way. */
  readonly exact: boolean;
}

const MAX_DIGITS = 1000;
const SURE_DIGITS = 45;
const LIMIT = 10n ** BigInt(MAX_DIGITS);
const Real = Decimal.clone({ precision: 60 });

function outOfRange(): ToolError {
  return new ToolError(`A number in this calculation would have more than ${MAX_DIGITS} digits.`, {
    hint: "Work with logarithms, or with smaller numbers.",
  });
}

function value(top: bigint, bottom: bigint, exact: boolean): Value {
  if (bottom === 0n) throw new ToolError("Division by zero.");
  const reduced = { ...fraction(top, bottom), exact };
  return abs(reduced.top) < LIMIT && reduced.bottom < LIMIT ? reduced : fromReal(toReal(reduced), false);
}

function toReal({ top, bottom }: Fraction): Decimal {
  return new Real(String(top)).div(String(bottom));
}

function fromReal(real: Decimal, exact: boolean): Value {
  if (real.isNaN()) throw new ToolError("The result is not a real number.");
  if (!real.isFinite() || Math.abs(real.e) >= MAX_DIGITS) throw outOfRange();
  const [whole, decimals = ""] = real.toFixed().split(".");
  return { ...fraction(BigInt(whole + decimals), 10n ** BigInt(decimals.length)), exact };
}

export function literal(text: string): Value {
  if (Math.abs(Number(text.split("e")[1] ?? 0)) > MAX_DIGITS) throw outOfRange();
  return fromReal(new Real(text), true);
}

export function negate(a: Value): Value {
  return { ...a, top: -a.top };
}

export function add(a: Value, b: Value): Value {
  const [left, right, exact] = [a.top * b.bottom, b.top * a.bottom, a.exact && b.exact];
  // When rounded values cancel, as in sqrt(2)^2 - 2, only their noise is left.
  const noise = !exact && abs(left + right) * 10n ** BigInt(SURE_DIGITS) < abs(left);
  return value(noise ? 0n : left + right, a.bottom * b.bottom, exact);
}

export function multiply(a: Value, b: Value): Value {
  return value(a.top * b.top, a.bottom * b.bottom, a.exact && b.exact);
}

export function divide(a: Value, b: Value): Value {
  return value(a.top * b.bottom, a.bottom * b.top, a.exact && b.exact);
}

/** Takes the sign of the divisor, as in spreadsheets. */
export function modulo(a: Value, b: Value): Value {
  return add(a, negate(multiply(b, floor(divide(a, b)))));
}

export function power(base: Value, exponent: Value): Value {
  if (exponent.top < 0n) return divide(literal("1"), power(base, negate(exponent)));
  const exact = base.exact && exponent.exact;
  const size = Math.max(abs(base.top).toString(2).length, base.bottom.toString(2).length) - 1;
  if (exponent.bottom === 1n && size * Number(exponent.top) <= 4 * MAX_DIGITS) {
    return value(base.top ** exponent.top, base.bottom ** exponent.top, exact);
  }
  if (base.top < 0n && exponent.bottom % 2n === 1n) {
    const magnitude = power(negate(base), exponent);
    return exponent.top % 2n === 0n ? magnitude : negate(magnitude);
  }
  const real = toReal(base).pow(toReal(exponent));
  if (real.isZero() && base.top !== 0n) throw outOfRange();
  // A root such as 8^(1/3) is exact when raising it again gives the number back.
  const root = fromReal(real.toSignificantDigits(50), exact);
  if (exponent.top === 1n && exponent.bottom <= 12n) {
    if (root.top ** exponent.bottom * base.bottom === base.top * root.bottom ** exponent.bottom) return root;
  }
  return fromReal(real, false);
}

export function factorial(n: Value): Value {
  if (n.bottom !== 1n || n.top < 0n) throw new ToolError("A factorial needs a whole number that is not negative.");
  let product = 1n;
  for (let factor = 2n; factor <= n.top; factor++) {
    product *= factor;
    if (product >= LIMIT) throw outOfRange();
  }
  return value(product, 1n, n.exact);
}

/** Drops the noise in the last digits of a rounded value, so that floor(sqrt(2)^2) is 2. */
export function settled(a: Value): Value {
  return a.exact ? a : fromReal(toReal(a).toSignificantDigits(SURE_DIGITS), false);
}

function floor(a: Value): Value {
  const { top, bottom } = settled(a);
  return value(top / bottom - (top % bottom < 0n ? 1n : 0n), 1n, a.exact);
}

function round(a: Value, places: Value = literal("0")): Value {
  if (places.bottom !== 1n) throw new ToolError("round needs a whole number of decimal places.");
  const scale = power(literal("10"), places);
  return divide(value(nearest(settled(multiply(a, scale))), 1n, true), scale);
}

function logarithm(a: Value, base?: Value): Value {
  if (a.top <= 0n || (base && base.top <= 0n)) throw new ToolError("A logarithm needs a positive number.");
  const natural = fromReal(toReal(a).ln(), false);
  return base ? divide(natural, logarithm(base)) : natural;
}

function circular(name: "sin" | "cos" | "asin" | "acos" | "atan"): (a: Value) => Value {
  return (a) => {
    const real = toReal(a);
    if (real.e > 9) throw new ToolError(`${name} takes numbers below 1e10.`);
    // Cut to fixed places, so that sin(pi) is 0 and tan(pi/2) is refused.
    return fromReal(real[name]().toDecimalPlaces(50), false);
  };
}

function smaller(a: Value, b: Value): Value {
  return a.top * b.bottom <= b.top * a.bottom ? a : b;
}

function mean(...values: Value[]): Value {
  return divide(values.reduce(add), literal(String(values.length)));
}

export const CONSTANTS: ReadonlyMap<string, Value> = new Map([
  ["pi", fromReal(Real.acos(-1), false)],
  ["e", fromReal(Real.exp(1), false)],
]);

type Definition = readonly [maxArguments: number, apply: (...values: Value[]) => Value];

export const FUNCTIONS: ReadonlyMap<string, Definition> = new Map<string, Definition>([
  ["sqrt", [1, (a) => power(a, literal("0.5"))]],
  ["abs", [1, (a) => ({ ...a, top: abs(a.top) })]],
  ["round", [2, round]],
  ["floor", [1, floor]],
  ["ceil", [1, (a) => negate(floor(negate(a)))]],
  ["min", [Infinity, (...values) => values.reduce(smaller)]],
  ["max", [Infinity, (...values) => negate(values.map(negate).reduce(smaller))]],
  ["sum", [Infinity, (...values) => values.reduce(add)]],
  ["mean", [Infinity, mean]],
  ["average", [Infinity, mean]],
  ["pow", [2, (a, b?: Value) => power(a, b ?? refuse("pow needs a base and an exponent."))]],
  ["exp", [1, (a) => power(CONSTANTS.get("e") as Value, a)]],
  ["ln", [1, logarithm]],
  ["log", [2, (a, b?: Value) => logarithm(a, b ?? refuse("log needs a base: write ln(x), log10(x) or log(x, base)."))]],
  ["log2", [1, (a) => logarithm(a, literal("2"))]],
  ["log10", [1, (a) => logarithm(a, literal("10"))]],
  ["sin", [1, circular("sin")]],
  ["cos", [1, circular("cos")]],
  ["tan", [1, (a) => divide(circular("sin")(a), circular("cos")(a))]],
  ["asin", [1, circular("asin")]],
  ["acos", [1, circular("acos")]],
  ["atan", [1, circular("atan")]],
]);

function refuse(message: string): never {
  throw new ToolError(message);
}
