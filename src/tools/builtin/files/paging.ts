import { type ToolContext, ToolError } from "../../../core/index.ts";
import { concealed } from "./redact-excerpt.ts";

export type PagingContext = Partial<Pick<ToolContext, "runtime" | "findHidden">>;

/** The most that a program is given in one result. */
export const PROGRAM_CHARS = 64_000_000;
/** For what cannot be foreseen: a secret that the thread knows from elsewhere, and the digits of placeholders. */
const SPARE_SHARE = 0.03;

/**
 * How many of `count` items fit in a result that the window shows whole, down to `least`. If the runtime shortened a
 * page, the model would be told of two places to read on from, and the page's own would skip what was cut.
 */
export async function howManyFit(
  count: number,
  textOf: (count: number) => string,
  { runtime, findHidden = () => [] }: PagingContext,
  least = 1,
): Promise<number> {
  let fitting = count;
  while (fitting > least) {
    const raw = textOf(fitting);
    const redacted = concealed(raw, findHidden(raw));
    const text = redacted + redacted.slice(0, redacted.length * SPARE_SHARE);
    const shown = await runtime?.charsToShow?.(text);
    if (shown === undefined) break;
    fitting = Math.max(least, Math.min(fitting - 1, Math.floor((fitting * shown * 0.98) / text.length)));
  }
  return fitting;
}

/** A program that asked for pages, and was given everything each time, would count things twice. */
export function refusePaging(given: Readonly<Record<string, number | undefined>>): void {
  const name = Object.keys(given).find((each) => given[each] !== undefined);
  if (name) throw new ToolError(`A program is given the whole list, so leave "${name}" out.`);
}
