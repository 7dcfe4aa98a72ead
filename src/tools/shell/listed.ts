import { type Command, type PipelineNode, parse, type Word, type WordPart } from "unbash";
import { UsageError } from "../../core/index.ts";

/** At the end of a listed command, it stands for any further arguments. */
const ANY_MORE = /\s\*\s*$/;
/** Control characters, on which a parser and bash could disagree. */
const UNREADABLE = /[^\P{Cc}\t\n]/u;

/** Whether every command in a line is on the list. A line whose words are not known until it runs never is. */
export function isListed(line: string, list: readonly string[]): boolean {
  const rules = list.map(ruleOf);
  const commands = commandsIn(line) ?? [];
  const matches = (given: readonly string[]): boolean =>
    rules.some(
      ({ words, open }) => (open || words.length === given.length) && words.every((word, at) => word === given[at]),
    );
  return commands.length > 0 && commands.every(matches);
}

export function ruleOf(entry: string): { readonly words: readonly string[]; readonly open: boolean } {
  const [words, ...others] = commandsIn(entry.replace(ANY_MORE, "")) ?? [];
  if (words && others.length === 0) return { words, open: ANY_MORE.test(entry) };
  throw new UsageError(
    `${JSON.stringify(entry)} cannot be listed. Give one command in plain words, such as "git status" or "npm test *".`,
  );
}

/** The words of each command, if the line is only plain commands joined by `;`, `&&`, `||`, `|` or line breaks. */
function commandsIn(line: string): string[][] | undefined {
  if (UNREADABLE.test(line)) return undefined;
  const script = parse(line);
  if (script.errors?.length || script.commands.some(({ background }) => background)) return undefined;
  const commands = script.commands
    .flatMap(({ command }) => (command.type === "AndOr" ? command.commands : [command]))
    .flatMap((node): readonly PipelineNode[] =>
      node.type === "Pipeline" && node.prefixes.length === 0 ? node.commands : [node],
    )
    .map((node) => (node.type === "Command" ? wordsOf(node, line) : undefined));
  return commands.every((words) => words !== undefined) ? commands : undefined;
}

function wordsOf({ name, prefix, suffix }: Command, line: string): string[] | undefined {
  if (!name || prefix.length > 0) return undefined;
  const parts = [name, ...suffix].filter(
    ({ type, pos, end }) => type !== "Redirect" || line.slice(pos, end) !== "2>&1",
  );
  return parts.every((part): part is Word => part.type === "Word" && isPlain(part))
    ? parts.map(({ value }) => value)
    : undefined;
}

function isPlain({ text, parts }: Word): boolean {
  return !/^~|[=:]~/.test(text) && (parts ?? []).every(isLiteral);
}

function isLiteral(part: WordPart): boolean {
  return part.type === "DoubleQuoted"
    ? part.parts.every(isLiteral)
    : part.type === "Literal" || part.type === "SingleQuoted";
}
