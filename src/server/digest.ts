import { createHash } from "node:crypto";

/** Hex that stands for these values. */
export function digest(length: number, ...values: readonly unknown[]): string {
  return createHash("sha256").update(JSON.stringify(values)).digest("hex").slice(0, length);
}
