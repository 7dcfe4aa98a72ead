import type { Repair } from "../core/index.ts";

/** What may lead a reply: the opener of a reasoning block with its closer, or a header with none. */
export const LEADING_TAGS: ReadonlyMap<string, string | undefined> = new Map([
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<seed:think>", "</seed:think>"],
  ["[THINK]", "[/THINK]"],
  ["<|channel>thought", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|end|>"],
  ["<|start|>assistant<|channel|>analysis<|message|>", "<|end|>"],
  ["<|channel|>final<|message|>", undefined],
  ["<|start|>assistant<|channel|>final<|message|>", undefined],
  ["<|channel|>final <|constrain|>json<|message|>", undefined],
  ["<|start|>assistant<|channel|>final <|constrain|>json<|message|>", undefined],
  ["<|channel|>commentary<|message|>", undefined],
  ["<|start|>assistant<|channel|>commentary<|message|>", undefined],
  ["</think>", undefined],
]);

export const THINK_END = "</think>";
/** Harmony's ends of a message. */
export const END_TOKENS: readonly string[] = ["<|return|>", "<|end|>"];

export interface Split {
  readonly reasoning: string;
  readonly body: string;
  readonly repairs: Repair[];
}

export function leadingTag(text: string): string | undefined {
  for (const tag of LEADING_TAGS.keys()) if (text.startsWith(tag)) return tag;
  return undefined;
}

/** Parts a reply into its reasoning and the rest. A block that is never closed leaves no rest. */
export function splitThinking(text: string, startsInReasoning: boolean): Split {
  const blocks: string[] = [];
  let body = text.trimStart();
  let opened = !leadingTag(body) && (startsInReasoning || closesUnopenedBlock(body));
  if (!opened && !leadingTag(body)) return { reasoning: "", body: text, repairs: [] };

  for (let tag = opened ? "" : leadingTag(body); tag !== undefined; tag = leadingTag(body)) {
    const closer = opened ? THINK_END : LEADING_TAGS.get(tag);
    opened = false;
    const end = closer ? body.indexOf(closer, tag.length) : tag.length;
    blocks.push(body.slice(tag.length, end < 0 ? undefined : end).trim());
    body = end < 0 ? "" : body.slice(end + (closer?.length ?? 0)).trimStart();
  }
  return {
    reasoning: blocks.filter(Boolean).join("\n\n"),
    body: withoutEndToken(body),
    repairs: [{ code: "reasoning_split", message: "Took reasoning markup out of the reply's text." }],
  };
}

export function withoutEndToken(text: string): string {
  const trimmed = text.trimEnd();
  const token = END_TOKENS.find((end) => trimmed.endsWith(end));
  return token ? trimmed.slice(0, -token.length).trimEnd() : trimmed;
}

/** A closer counts at the start or the end of a line. Inside a sentence, a code block or JSON it is only mentioned. */
function closesUnopenedBlock(text: string): boolean {
  const at = text.indexOf(THINK_END);
  if (at < 0) return false;
  const before = text.slice(0, at);
  if (before.includes("<think>") || (before.match(/^```/gm)?.length ?? 0) % 2 === 1) return false;
  const after = text.slice(at + THINK_END.length, at + THINK_END.length + 12);
  return before.endsWith("\n") || (!/[ `"']/.test(before.slice(-1)) && /^(?:\r?\n|\{"|<tool_call>)/.test(after));
}
