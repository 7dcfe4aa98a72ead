import { sliceText } from "../../core/index.ts";
import { withoutPaths } from "./mentions.ts";
import { passagesOf } from "./passages.ts";
import { termsOf } from "./terms.ts";

const MAX_SHOWN_CHARS = 600;
/** A word in a passage's heading counts for less than one in the passage. */
const HEADING_WEIGHT = 0.7;
/** A passage is shown when it scores at least this share of the best. */
const NEAR_BEST = 0.9;
const MIN_FORM_TERMS = 3;

/**
 * The passages of a result that share the rarest words with the task, or its beginning when none does: a small model
 * copies well from one line, and picks badly among many. `samples` are the tool's results in the examples, nearest last.
 */
export function focus(result: string, task: string, samples: readonly string[] = []): string {
  const asked = termsOf(withoutPaths(task));
  let carried: string[] = [];
  const all = passagesOf(result).map(({ text, headings, isTitle, fields = [] }) => {
    const terms = termsOf(text);
    const above = new Set([...termsOf(headings), ...carried]);
    // A phrase with nothing but the task's own words cannot be the answer. If it has no value, the next may be that.
    const isLabel = !/[.!。]$/.test(text) && [...terms].every((term) => asked.has(term));
    carried = isLabel && terms.size > 0 && !/[:=：]\s*\S/.test(text) ? [...terms] : [];
    const named = fields.filter((field) => [...termsOf(field.split(": ")[0] ?? "")].some((term) => asked.has(term)));
    // Only fields that the task names, unless the task gave their values itself.
    const wanted = named.filter((field) => ![...termsOf(field)].every((term) => asked.has(term)));
    return { text: wanted.join(", ") || text, own: isLabel || isTitle ? new Set<string>() : terms, above };
  });
  const form = formOf(samples);
  const likeSamples = all.filter(({ own }) => form.length >= MIN_FORM_TERMS && form.every((term) => own.has(term)));
  const passages = likeSamples.length > 0 ? likeSamples : all;
  const scored = passages.map((passage) => ({ ...passage, score: 0 }));
  for (const term of asked) {
    const holders = scored.filter(({ own, above }) => own.has(term) || above.has(term));
    const rarity = Math.log(1 + scored.length / holders.length);
    for (const holder of holders) holder.score += rarity * (holder.own.has(term) ? 1 : HEADING_WEIGHT);
  }
  const best = scored.reduce((most, { score }) => Math.max(most, score), 0);
  const kept = scored.filter(({ score }) => score >= best * NEAR_BEST).map(({ text }) => text);
  return beginningOf(kept.join("\n") || result);
}

/** The words that the nearest sample shares with another: the labels of the kind of line that answers such tasks. */
function formOf(samples: readonly string[]): string[] {
  const [nearest = [], ...others] = samples.map(termsOf).reverse();
  return [...nearest].filter((term) => !/\d/.test(term) && others.some((other) => other.has(term)));
}

function beginningOf(text: string): string {
  if (text.length <= MAX_SHOWN_CHARS) return text;
  const end = Math.max(text.lastIndexOf("\n", MAX_SHOWN_CHARS), 0) || text.lastIndexOf(" ", MAX_SHOWN_CHARS);
  return sliceText(text, 0, end > 0 ? end : MAX_SHOWN_CHARS);
}
