import type { Json, JsonObject } from "../../core/index.ts";
import { parseJson } from "../json/parse.ts";
import { Unreadable } from "../json/scanner.ts";
import type { Cursor } from "./cursor.ts";

/** Far more than a tool declares, so reaching it means that the model is repeating itself. */
const MAX_PARAMETERS = 1000;

/** Arguments written as one pair of tags each. */
function collect(next: () => readonly [string, Json] | undefined): JsonObject {
  const members = new Map<string, Json>();
  for (let pair = next(); pair; pair = next()) {
    const [key, value] = pair;
    if (members.has(key)) throw new Unreadable("malformed", `the parameter "${key}" is repeated`);
    if (members.size === MAX_PARAMETERS)
      throw new Unreadable("limit", `over the limit of ${MAX_PARAMETERS} parameters`);
    members.set(key, value);
  }
  return Object.fromEntries(members);
}

/** A value that runs into the next parameter lost its closing tag, and where it was meant to end is a guess. */
function valueUntil(cursor: Cursor, closer: RegExp, opener: RegExp): string {
  const value = cursor.until(closer);
  if (opener.test(value)) throw new Unreadable("malformed", "a parameter is not closed before the next one");
  return value;
}

/** GLM: `<arg_key>city</arg_key><arg_value>北京</arg_value>`. */
export function keyValuePairs(cursor: Cursor): JsonObject {
  return collect(() => {
    if (!cursor.take(/<arg_key>/y)) return undefined;
    const key = cursor.until(/<\/arg_key>/g).trim();
    cursor.expect(/<arg_value>/y, "<arg_value>");
    return [key, valueUntil(cursor, /<\/arg_value>/g, /<arg_key>/)];
  });
}

/** Qwen3-Coder: `<parameter=city>` and `</parameter>`, each usually on a line of its own. */
export function parameterTags(cursor: Cursor): JsonObject {
  return collect(() => {
    const key = cursor.take(/<parameter=([^<>=\n]{1,200})[>=]/y)?.[1];
    if (key === undefined) return undefined;
    const value = valueUntil(cursor, /<\/parameter>/g, /<parameter=/);
    return [key.trim(), value.replace(/^\r?\n/, "").replace(/\r?\n$/, "")];
  });
}

/** DeepSeek's DSML, and MiniMax without the prefix: `<parameter name="days" string="false">3</parameter>`. */
export function namedParameters(cursor: Cursor): JsonObject {
  return collect(() => {
    const [, key, isText] =
      cursor.take(/<(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?parameter name="([^"\n]{1,200})"(?: string="(true|false)")?>/y) ??
      [];
    if (key === undefined) return undefined;
    const value = valueUntil(cursor, /<\/(?:[｜|]{1,2}DSML[｜|]{1,2} ?)?parameter>/g, /[<｜| ]parameter name="/);
    if (isText !== "false") return [key, value];
    const parsed = parseJson(value);
    if (parsed instanceof Unreadable) throw parsed;
    cursor.repairs.push(...parsed.repairs);
    return [key, parsed.value];
  });
}
