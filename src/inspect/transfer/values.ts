import { z } from "zod";

const LATEST_DATE = 8.64e15;
/** This bounds the depth of a tree of calls, which the fold walks by recursion. */
const LONGEST_ID = 1000;

export const amount = z.number().nonnegative();
export const whole = z.int().nonnegative();
export const time = whole.max(LATEST_DATE);
export const json = z.unknown().refine((value) => value !== undefined, "Invalid input: expected a value");
export const members = z.record(z.string(), z.unknown());
export const absent = z.undefined("It does not belong here").optional();
export const mediaType = z.string().regex(/^[\w.+-]+\/[\w.+-]+$/, 'Invalid input: expected a type such as "image/png"');
export const imageUrl = z.string().regex(/^(https?:|data:image\/)/);
export const id = z.string().regex(/^[^\p{Cc}\p{Cs}]{1,1000}$/u, "Invalid input: expected an id");
export const callId = z
  .string()
  .max(LONGEST_ID, { abort: true })
  .regex(/^\d{1,9}(\.\d{1,9})+(\/\d{1,9}(\.\d{1,9})+)*$/, 'Invalid input: expected a call id, such as "2.1"');

/** What is wrong with a value, if anything, with the path of the member at fault. */
export function problemWith(value: unknown, shape: z.ZodType): string | undefined {
  const [first] = shape.safeParse(value).error?.issues ?? [];
  // Of a union that nothing fits, what its first case lacks says more than "Invalid input".
  const inner = first?.code === "invalid_union" ? first.errors[0]?.[0] : undefined;
  const path = [...(first?.path ?? []), ...(inner?.path ?? [])];
  return first && `${path.join(".") || "it"} is wrong. ${(inner ?? first).message}.`;
}
