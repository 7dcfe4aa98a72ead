import { ToolError } from "../../../core/index.ts";
import type { Condition } from "./filter.ts";

const CONDITION = /^(.+?)\s*(==?|!=|<>|>=?|<=?|\scontains\s)\s*(.+)$/is;

export function parseWhere(text: string, _names: readonly string[]): Condition[] {
  const unquoted = (part: string): string => part.replace(/^(["'`])(.*)\1$/s, "$2");
  return text.split(/\s+and\s+/i).map((part) => {
    const [, column, op = "", value = ""] = CONDITION.exec(part.trim()) ?? [];
    if (!column || /\sor\s/i.test(part)) {
      throw new ToolError(`"${part}" is not a condition.`, { hint: 'Write: a = x and b > 5. Or leave "where" out.' });
    }
    const spelt = op.trim().toLowerCase().replace("==", "=").replace("<>", "!=");
    return { column: unquoted(column), op: spelt as Condition["op"], value: unquoted(value) };
  });
}
