import { isJsonObject, type JsonSchema, type ToolDefinition } from "../../../core/index.ts";
import { type ArgumentTags, CALL_ID, type CallFormat } from "./call-format.ts";
import { isText } from "./read-calls.ts";
import { either, Grammar, literal } from "./schema-grammar.ts";

/**
 * The grammar of the rest of a reply whose calls have begun with `written`; undefined if that can begin no call.
 * It runs to the reply's end, because one token may close the arguments and the call together.
 */
export function callGrammar(format: CallFormat, tools: readonly ToolDefinition[], written: string): string | undefined {
  const grammar = new Grammar();
  const calls = tools.map(({ name, inputSchema }) => ({
    head: name + format.afterName,
    input: grammar.rule(
      format.tags
        ? taggedArguments(grammar, format.tags, inputSchema)
        : grammar.json({ ...inputSchema, type: "object" }, inputSchema),
    ),
  }));
  const first = calls
    .filter(({ head }) => (format.start + head).startsWith(written))
    .map(({ head, input }) => `${fixed((format.start + head).slice(written.length))} ${input}`);
  if (first.length === 0) return undefined;
  const later = either(calls.map(({ head, input }) => `${fixed(head)} ${input}`));
  const more = format.between === undefined ? "" : `(${fixed(format.between)} ${later})*`;
  return grammar.text(`${either(first)} ${more} ${fixed(format.end)}`);
}

/** The grammar of an answer that is JSON alone. */
export function answerGrammar(schema: JsonSchema): string {
  const grammar = new Grammar();
  return grammar.text(`[\\n]{0,2} ${grammar.json(schema, schema)}`);
}

function fixed(text: string): string {
  return text.split(CALL_ID).map(literal).join(" [a-zA-Z0-9_]{1,40} ");
}

function taggedArguments(grammar: Grammar, tags: ArgumentTags, schema: JsonSchema): string {
  const text = textThrough(grammar, tags.close);
  return grammar.members(schema, {
    declared(key: string, value: unknown): string {
      const open = literal(tags.open + key + (isText(value) ? tags.beforeText : tags.beforeJson));
      if (!isText(value)) return `${open} ${grammar.json(value, schema)} ${literal(tags.close)}`;
      const choices = isJsonObject(value) && Array.isArray(value.enum) ? value.enum : [];
      return `${open} ${choices.length > 0 ? either(choices.map((it) => literal(it + tags.close))) : text}`;
    },
    undeclared: (): string =>
      `${literal(tags.open)} [^<>"\\n]+ ${either([tags.beforeText, tags.beforeJson].map(literal))} ${text}`,
    separator: "",
  });
}

/** Any text up to and including the first `closer`. Rule n stands for "its first n characters have just been written". */
function textThrough(grammar: Grammar, closer: string): string {
  const chars = [...closer];
  const alphabet = [...new Set(chars)];
  const outside = `[^${alphabet.map((char) => `\\U${char.codePointAt(0)?.toString(16).padStart(8, "0")}`).join("")}]`;
  const names: string[] = [];
  const state = (matched: number): string =>
    matched === chars.length
      ? ""
      : (names[matched] ??
        grammar.rule((name) => {
          names[matched] = name;
          const ways = alphabet.map((char) => {
            const seen = chars.slice(0, matched).join("") + char;
            const next = chars.findLastIndex((_, at) => seen.endsWith(chars.slice(0, at + 1).join(""))) + 1;
            return `${literal(char)} ${state(next)}`;
          });
          return [...ways, `${outside} ${state(0)}`].join(" | ");
        }));
  return state(0);
}
