import { createHash } from "node:crypto";

const names = new Map<string, string>();

/**
 * Has each connection plan this statement once, since planning costs more than running it. Only for a fixed text
 * whose best plan does not depend on its values.
 */
export function prepared(sql: string): string {
  if (!names.has(sql)) names.set(sql, createHash("sha256").update(sql).digest("base64url"));
  return sql;
}

export function preparedNameOf(sql: string): string | undefined {
  return names.get(sql);
}
