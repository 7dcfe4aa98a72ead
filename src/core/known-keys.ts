import { UsageError } from "./errors.ts";

/** Every key of a type, as a value. The compiler keeps the two in step. */
export type KeysOf<Options> = Readonly<Record<keyof Options, 1>>;

/** In JavaScript nothing else catches a misspelt option, and ignoring `dryrun` would let the writes through. */
export function refuseUnknown(given: unknown, known: object, owner: string, noun = "option"): void {
  if (given === undefined) return;
  const names = (): string => Object.keys(known).join(", ");
  if (typeof given !== "object" || given === null || Array.isArray(given)) {
    throw new UsageError(`${owner} takes its ${noun}s as an object, with any of: ${names()}.`);
  }
  const unknown = Object.keys(given).find((key) => !Object.hasOwn(known, key));
  if (unknown !== undefined) throw new UsageError(`${owner} has no ${noun} ${unknown}. It has: ${names()}.`);
}
