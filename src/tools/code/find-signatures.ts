import type { Tool } from "../../core/index.ts";
import { catalogOf, queryLanguageFor } from "../search/catalog.ts";
import { ToolIndex } from "../search/tool-index.ts";
import { tool } from "../tool.ts";
import { signatureOf } from "./signatures.ts";

export const FIND_SIGNATURES = "find_signatures";
const MOST_FOUND = 8;

function termsOf(text: string): string[] {
  const segments = new Intl.Segmenter("zh", { granularity: "word" }).segment(text.toLowerCase());
  return [...segments].flatMap(({ segment, isWordLike }) => (isWordLike ? segment : []));
}

/** How a model learns of the deferred tools that only its programs have. */
export function findSignatures(tools: readonly Tool[]): Tool {
  const specs = tools.map(({ spec }) => spec);
  const byName = new Map(tools.map((each) => [each.spec.name, each]));
  let index: ToolIndex | undefined;
  return tool({
    name: FIND_SIGNATURES,
    description: `Return its result to learn of more tools. Give a tool's name, or a few words ${queryLanguageFor(specs)}. ${catalogOf(specs)}`,
    input: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    effect: "read",
    // It shows only what would otherwise be in every request.
    trusted: true,
    run({ query }) {
      index ??= new ToolIndex(specs, termsOf);
      const text = String(query).trim();
      const found = [...new Set([text, ...index.search(text)])].flatMap((name) => byName.get(name) ?? []);
      return found.slice(0, MOST_FOUND).map((each) => signatureOf(each));
    },
  });
}
