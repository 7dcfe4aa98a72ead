import { messageOf } from "../../core/index.ts";

const MOST_ERRORS = 6;
const NODE_FRAME = /^\s+at (?:.*\()?(?:node:|<anonymous>)/;
/** From the one that called the tool downwards. */
const RUNTIME_FRAMES = /\n +at asCall .*/s;

/** An error's stack, then those of its causes. Never its other members, where HTTP clients keep their headers. */
export function stackOf(thrown: unknown): string | undefined {
  if (typeof (thrown as Error | undefined)?.stack !== "string") return undefined;
  const chain = new Set([thrown]);
  const stacks: string[] = [];
  // A set's iterator also visits what is added on the way, and a cause that leads back is not added twice.
  for (const error of chain) {
    const { stack, cause, errors } = (error ?? {}) as Partial<AggregateError>;
    const lines = (typeof stack === "string" ? stack : messageOf(error)).replace(RUNTIME_FRAMES, "").split("\n");
    if (stacks.push(lines.filter((line) => !NODE_FRAME.test(line)).join("\n")) === MOST_ERRORS) break;
    for (const each of [cause, ...(Array.isArray(errors) ? errors : [])]) if (each !== undefined) chain.add(each);
  }
  return stacks.join("\nCaused by: ");
}
