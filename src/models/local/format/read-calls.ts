import { isJsonObject, type JsonSchema, type RawCall, type ToolDefinition } from "../../../core/index.ts";
import { type ArgumentTags, CALL_ID, type CallFormat } from "./call-format.ts";

/**
 * The texts that show that calls have begun. Where a format has no tag of its own, an answer in JSON may start the same
 * way, so only a tool's name tells.
 */
export function callOpeners(format: CallFormat, tools: readonly ToolDefinition[]): string[] {
  if (/<[^<>]+>|\[[A-Z_]+\]/.test(format.start)) return [format.start];
  return tools.map(({ name }) => format.start + name + format.afterName.trimEnd());
}

/** The calls in a text that starts with them. Undefined unless all of it is in the format. */
export function readCalls(text: string, format: CallFormat, tools: readonly ToolDefinition[]): RawCall[] | undefined {
  const cursor = new Cursor(text);
  const longestFirst = tools.toSorted((left, right) => right.name.length - left.name.length);
  const calls: RawCall[] = [];
  for (let more = cursor.take(format.start); more; more = format.between !== undefined && cursor.take(format.between)) {
    const tool = longestFirst.find(({ name }) => cursor.take(name + format.afterName));
    const given = tool && (format.tags ? taggedArguments(cursor, format.tags, tool.inputSchema) : cursor.jsonObject());
    if (!tool || !given) return undefined;
    calls.push({ name: tool.name, arguments: given });
  }
  return cursor.take(format.end) && !cursor.rest().trim() ? calls : undefined;
}

/** Whether a tagged argument is written bare, as text. */
export function isText(schema: unknown): boolean {
  return allows(schema, "string");
}

function allows(schema: unknown, type: string): boolean {
  if (!isJsonObject(schema)) return false;
  const branches = schema.anyOf ?? schema.oneOf;
  return Array.isArray(branches) ? branches.some((it) => allows(it, type)) : [schema.type].flat().includes(type);
}

/** As JSON text, so that a long number keeps its digits. */
function taggedArguments(cursor: Cursor, tags: ArgumentTags, { properties }: JsonSchema): string | undefined {
  const members: string[] = [];
  while (cursor.take(tags.open)) {
    const key = cursor.until(tags.beforeText, tags.beforeJson);
    const value = cursor.until(tags.close);
    if (key === undefined || value === undefined) return undefined;
    const schema = isJsonObject(properties) && properties[key];
    const isNull = /^(?:null|None)$/.test(value) && allows(schema, "null");
    const quoted = isText(schema) || !isJson(value);
    members.push(`${JSON.stringify(key)}: ${isNull ? "null" : quoted ? JSON.stringify(value) : value}`);
  }
  return `{${members.join(", ")}}`;
}

function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

class Cursor {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  rest(): string {
    return this.#text.slice(this.#at);
  }

  take(literal: string): boolean {
    const pattern = new RegExp(literal.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&").replace(CALL_ID, "\\w+"), "y");
    pattern.lastIndex = this.#at;
    const found = pattern.test(this.#text);
    if (found) this.#at = pattern.lastIndex;
    return found;
  }

  /** The text before the nearest of these, which is passed over too. */
  until(...closers: string[]): string | undefined {
    const rest = this.rest();
    const [closer] = closers.filter((each) => rest.includes(each)).sort((a, b) => rest.indexOf(a) - rest.indexOf(b));
    if (closer === undefined) return undefined;
    this.#at += rest.indexOf(closer) + closer.length;
    return rest.slice(0, rest.indexOf(closer));
  }

  jsonObject(): string | undefined {
    const rest = this.rest();
    if (!rest.startsWith("{")) return undefined;
    let depth = 0;
    for (const { 0: token, index } of rest.matchAll(/"(?:[^"\\]|\\.)*"|[{}]/g)) {
      depth += token === "{" ? 1 : token === "}" ? -1 : 0;
      if (depth > 0) continue;
      this.#at += index + 1;
      return rest.slice(0, index + 1);
    }
    return undefined;
  }
}
