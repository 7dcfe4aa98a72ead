import { basename } from "node:path";
import type { NewMemory, StoredMemory } from "../../core/index.ts";
import { wordsOf } from "../../memory/quoting.ts";
import { termsOf } from "../../memory/terms.ts";
import { localTime } from "../clock.ts";
import { withoutPlaceholders } from "./redaction.ts";

/** A memory as the model reads it. What was said may be out of date, so it comes with its day. */
export function shownText({ kind, text: stored, at, source }: StoredMemory, timeZone: string | undefined): string {
  const text = withoutPlaceholders(stored);
  if (kind === "document") return source ? `(${basename(source)}) ${text}` : text;
  return `(${localTime(timeZone, new Date(at)).today.split(", ")[1]}) ${text}`;
}

/** The reverse of `shownText`, as far as comparing words needs it. */
export function fromShown(shown: string): Pick<NewMemory, "kind" | "text"> {
  const text = shown.replace(/^\(\d{4}-\d\d-\d\d\) /u, "");
  return { text, kind: wordsOf({ kind: "exchange", text }) === text ? "fact" : "exchange" };
}

const TELLING_SHARE = 0.25;
const TELLING_COUNT = 5;

/**
 * A search by meaning always finds something, and one tainted memory taints the whole thread. So a tainted memory
 * is shown only when it also shares enough of the query's words.
 */
export function isWorthItsTaint(memory: StoredMemory, query: string): boolean {
  if (!memory.tainted) return true;
  const asked = new Set(termsOf(query));
  const shared = new Set(termsOf(memory.text).filter((term) => asked.has(term))).size;
  return shared > 0 && shared >= Math.min(TELLING_COUNT, asked.size * TELLING_SHARE);
}
