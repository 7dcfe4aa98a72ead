import { parseEnv } from "node:util";

/** Node 20's parser joins a line without "=", even one of spaces, to the next name, which would lose that variable. */
export function variablesIn(text: string): Record<string, string> {
  const named = Object.entries(parseEnv(text)).flatMap(([joined, value]) => {
    const name = /^\s*(?:export\s+)?([\w.-]+)$/.exec(joined.trim().split("\n").at(-1) ?? "")?.[1];
    return name ? [[name, value]] : [];
  });
  return Object.fromEntries(named);
}
