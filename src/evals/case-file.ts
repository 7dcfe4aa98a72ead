import { extname } from "node:path";
import { isSeq, LineCounter, parseAllDocuments } from "yaml";
import { isJsonObject, messageOf, UsageError } from "../core/index.ts";
import { excerpt } from "../core/text.ts";
import { aliasedSize } from "../tools/yaml-size.ts";
import { type AnyCase, problemsOf, readCase } from "./case.ts";
import { jsonLines } from "./results.ts";

interface Entry {
  readonly line: number;
  readonly value?: unknown;
  readonly error?: string;
}

const MAX_PROBLEMS_SHOWN = 10;
const MAX_ALIASED_SIZE = 20_000_000;

/** The cases in a file's text: JSON Lines if `name` ends in .jsonl or .ndjson, and otherwise YAML, which JSON is too. */
export function parseCases(text: string, name = "cases.yaml"): AnyCase[] {
  const isLines = [".jsonl", ".ndjson"].includes(extname(name).toLowerCase());
  const entries = (isLines ? jsonLines : yamlEntries)(text.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"));
  const problems: string[] = [];
  const lines = new Map<string, number>();
  const cases = entries.flatMap(({ line, value, error }) => {
    const refuse = (...found: string[]): never[] => {
      problems.push(...found.map((problem) => `${name}:${line}: ${excerpt(problem)}`));
      return [];
    };
    if (error) return refuse(error);
    if (!isJsonObject(value)) return refuse("A case must have a `task` and an `expect`.");
    const found = problemsOf(value);
    if (found.length > 0) return refuse(...found);
    const read = readCase(value);
    const { id } = read;
    if (lines.has(id)) return refuse(`Give this case an id of its own: line ${lines.get(id)} also has "${id}".`);
    lines.set(id, line);
    return read;
  });
  if (problems.length > MAX_PROBLEMS_SHOWN) {
    problems.splice(MAX_PROBLEMS_SHOWN, Infinity, `And ${problems.length - MAX_PROBLEMS_SHOWN} more.`);
  }
  if (problems.length > 0) throw new UsageError(problems.join("\n"));
  if (cases.length === 0) throw new UsageError(`${name} holds no case.`);
  return cases;
}

/** Each document is a list of cases, or one case. */
function yamlEntries(text: string): Entry[] {
  const lineCounter = new LineCounter();
  const lineAt = (offset = 0): number => lineCounter.linePos(offset).line;
  const documents = parseAllDocuments(text, { lineCounter, merge: true, prettyErrors: false });
  let aliased = 0;
  return documents.flatMap((document): Entry[] => {
    const { contents, errors } = document;
    const [first] = errors;
    if (first) return [{ line: lineAt(first.pos[0]), error: first.message }];
    const line = lineAt(contents?.range[0]);
    aliased += aliasedSize(contents);
    if (aliased > MAX_ALIASED_SIZE)
      return [{ line, error: "Written out, the aliases would be too large, or endless." }];
    try {
      // The round trip turns what only YAML has, such as dates, into JSON.
      const value = JSON.parse(JSON.stringify(document.toJS({ maxAliasCount: 10_000 })));
      if (!isSeq(contents)) return value === null ? [] : [{ line, value }];
      return contents.items.map((item, index) => ({ line: lineAt(item.range[0]), value: value[index] }));
    } catch (error) {
      return [{ line, error: messageOf(error) }];
    }
  });
}
