import { sliceText } from "../../core/index.ts";
import { figureFor } from "./figures.ts";
import { withoutPaths } from "./mentions.ts";
import { type Passage, passagesOf } from "./passages.ts";
import { preferring } from "./preferring.ts";
import { expectedBy } from "./questions.ts";
import { glossed, synonymsOf } from "./synonyms.ts";
import { termsOf } from "./terms.ts";

const MAX_SHOWN_CHARS = 600;
/** A word in a passage's heading counts for less than one in the passage, and so does another word for the same thing. */
const HEADING_WEIGHT = 0.7;
const SYNONYM_WEIGHT = 0.6;
/** A passage is shown when it scores at least this share of the best. */
const NEAR_BEST = 0.9;
const MIN_FORM_TERMS = 3;

interface Candidate extends Passage {
  readonly own: ReadonlySet<string>;
  readonly above: ReadonlySet<string>;
}

/**
 * The passages of a result that share the rarest words with the task, or its beginning when none does: a small model
 * copies well from one line, and picks badly among many. `samples` are the tool's results in the examples, nearest last.
 */
export function focus(result: string, task: string, samples: readonly string[] = []): string {
  const words = glossed(withoutPaths(task));
  const figure = figureFor(words, result);
  if (figure) return beginningOf(figure);
  const asked = termsOf(words);
  const { value } = expectedBy(words);
  const form = formOf(samples);
  const hasForm = ({ own }: Candidate): boolean => form.length >= MIN_FORM_TERMS && form.every((term) => own.has(term));
  const candidates = preferring(candidatesIn(result, asked), hasForm);
  const best = preferring(bestOf(candidates, asked), ({ text }) => value.test(text));
  return beginningOf(best.map((passage) => narrowed(passage, words)).join("\n") || result);
}

function candidatesIn(result: string, asked: ReadonlySet<string>): Candidate[] {
  let carried: string[] = [];
  return passagesOf(result).map((passage) => {
    const { text, headings, isTitle } = passage;
    const terms = termsOf(text);
    const above = new Set([...termsOf(headings), ...carried]);
    // A phrase with nothing but the task's own words cannot be the answer. If it has no value, the next may be that.
    const isLabel = !/[.!。]$/.test(text) && [...terms].every((term) => asked.has(term));
    carried = isLabel && terms.size > 0 && !/[:=：]\s*\S/.test(text) ? [...terms] : [];
    return { ...passage, own: isLabel || isTitle ? new Set<string>() : terms, above };
  });
}

function bestOf(candidates: readonly Candidate[], asked: ReadonlySet<string>): Candidate[] {
  const scored = candidates.map((candidate) => ({ ...candidate, score: 0 }));
  for (const term of asked) {
    const holders = scored.filter((candidate) => weightIn(candidate, term) > 0);
    const rarity = Math.log(1 + scored.length / holders.length);
    for (const holder of holders) holder.score += rarity * weightIn(holder, term);
  }
  const best = scored.reduce((most, { score }) => Math.max(most, score), 0);
  return scored.filter(({ score }) => score >= best * NEAR_BEST);
}

function weightIn({ own, above }: Candidate, term: string): number {
  if (own.has(term)) return 1;
  if (above.has(term)) return HEADING_WEIGHT;
  return synonymsOf(term).some((other) => own.has(other)) ? SYNONYM_WEIGHT : 0;
}

/** A record with only the fields that the task asks for. Its question says more of that than what leads up to it. */
function narrowed({ text, fields = [] }: Passage, task: string): string {
  const asked = termsOf(task);
  const question = task.split(/(?<=[.!]) /).findLast((sentence) => sentence.includes("?")) ?? task;
  const expected = expectedBy(question);
  // The task cannot be asking for a value that it gave itself.
  const unknown = fields.filter((field) => ![...termsOf(field)].every((term) => asked.has(term)));
  const fitting = unknown.filter((field) => expected.value.test(field));
  const named = (among: readonly string[], terms: Iterable<string>): readonly string[] => {
    const vocabulary = new Set(terms);
    const isKnown = (term: string): boolean => vocabulary.has(term);
    return preferring(
      among.filter((field) => nameOf(field).some(isKnown)),
      (field) => nameOf(field).every(isKnown),
    );
  };
  const guesses = [
    named(unknown, termsOf(question)),
    named(fitting, [...termsOf(question)].flatMap(synonymsOf)),
    named(fitting, expected.names),
    named(
      unknown,
      [...asked].flatMap((term) => [term, ...synonymsOf(term)]),
    ),
  ];
  return guesses.find((some) => some.length > 0)?.join(", ") ?? text;
}

function nameOf(field: string): string[] {
  return [...termsOf(field.split(": ")[0] ?? "")];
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
