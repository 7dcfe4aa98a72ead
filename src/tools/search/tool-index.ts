import { isJsonObject, type Json, type ToolDefinition } from "../../core/index.ts";

/** A text's keywords, with repeats. */
export type TermsOf = (text: string) => string[];

/** BM25's usual constants. */
const SATURATION = 1.2;
const LENGTH_EFFECT = 0.75;
/** How many times a word counts, by where it stands. */
const WEIGHTS = { name: 3, description: 1, inputSchema: 0.5 };

/** `getHTTPStatus` as "get HTTP Status". */
export function splitCamelCase(text: string): string {
  return text.replace(/(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})/g, " ");
}

/** Ranks tools for a query by BM25 over their names, descriptions and arguments. */
export class ToolIndex {
  readonly #termsOf: TermsOf;
  /** By term, what it adds to the score of each tool that has it. */
  readonly #scores = new Map<string, Map<string, number>>();

  constructor(tools: readonly ToolDefinition[], termsOf: TermsOf) {
    // Both ways, so that "github" finds GitHub and "pull request" finds pullRequest.
    this.#termsOf = (text) =>
      termsOf(text.replace(/[A-Za-z\d]+/g, (word) => [...new Set([word, splitCamelCase(word)])].join(" ")));
    const counted = tools.map((tool) => this.#count(tool));
    const meanLength = counted.reduce((sum, { length }) => sum + length, 0) / counted.length;
    for (const { name, counts, length } of counted) {
      const damping = SATURATION * (1 - LENGTH_EFFECT + (LENGTH_EFFECT * length) / meanLength);
      for (const [term, count] of counts) {
        this.#scores.set(term, (this.#scores.get(term) ?? new Map()).set(name, count / (count + damping)));
      }
    }
    for (const holders of this.#scores.values()) {
      const rarity = Math.log(1 + (tools.length - holders.size + 0.5) / (holders.size + 0.5));
      for (const [name, score] of holders) holders.set(name, score * rarity);
    }
  }

  /** The names of the tools that share a word with the query, best first. */
  search(query: string): string[] {
    const totals = new Map<string, number>();
    for (const term of new Set(this.#termsOf(query))) {
      for (const [name, score] of this.#scores.get(term) ?? []) totals.set(name, (totals.get(name) ?? 0) + score);
    }
    return [...totals].sort(([, left], [, right]) => right - left).map(([name]) => name);
  }

  #count({ name, description, inputSchema }: ToolDefinition): {
    name: string;
    counts: Map<string, number>;
    length: number;
  } {
    const texts = { name, description, inputSchema: wordsIn(inputSchema as Json).join(" ") };
    const counts = new Map<string, number>();
    let length = 0;
    for (const field of ["name", "description", "inputSchema"] as const) {
      for (const term of this.#termsOf(texts[field])) {
        counts.set(term, (counts.get(term) ?? 0) + WEIGHTS[field]);
        length += WEIGHTS[field];
      }
    }
    return { name, counts, length };
  }
}

/** A schema's names, descriptions and choices, without its keywords. */
function wordsIn(schema: Json | undefined): string[] {
  if (Array.isArray(schema)) return schema.flatMap(wordsIn);
  if (!isJsonObject(schema)) return [];
  const own = [schema.description, schema.enum].flat().filter((each) => typeof each === "string");
  const names = isJsonObject(schema.properties) ? Object.keys(schema.properties) : [];
  return [...own, ...names, ...Object.values(schema).flatMap(wordsIn)];
}
