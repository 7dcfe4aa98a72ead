// Reads every text file under a folder as a tool's result, and counts those that a model would not get byte for byte.
// Usage: npm run script bench/unaltered-text/run.ts [FOLDER] [--list]
import { isUtf8 } from "node:buffer";
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { labelEscapes, tokenEscapes } from "../../src/safety/escape.ts";
import { createRedactor, Vault } from "../../src/safety/index.ts";

const { values, positionals } = parseArgs({ allowPositionals: true, options: { list: { type: "boolean" } } });
const [folder = "node_modules"] = positionals;

const ESCAPES = {
  "escaped for a closed model": tokenEscapes({ id: "anthropic/claude-sonnet-5-5" }),
  "escaped for DeepSeek": tokenEscapes({ id: "deepseek/deepseek-flash" }),
  "escaped for Qwen": tokenEscapes({ id: "qwen/qwen-plus" }),
  "escaped for an unknown model": tokenEscapes({ id: "custom/unknown" }),
  "escaped for ReAct": labelEscapes("react"),
};
const redactor = createRedactor(undefined, []);
const counts = new Map(
  ["text files", "redacted", ...Object.keys(ESCAPES), "not restored exactly"].map((name) => [name, 0]),
);

function count(name: string, path?: string, detail = ""): void {
  counts.set(name, (counts.get(name) ?? 0) + 1);
  if (values.list && path) console.log(`${name}\t${path}\t${detail}`);
}

function around(text: string, at: number): string {
  return JSON.stringify(text.slice(Math.max(0, at - 40), at + 50));
}

for (const entry of readdirSync(folder, { recursive: true, withFileTypes: true })) {
  const path = join(entry.parentPath, entry.name);
  // What builds and tests leave in .cache differs from day to day.
  if (!entry.isFile() || /[\\/]\.(?:cache|vite)/.test(path)) continue;
  const bytes = readFileSync(path);
  if (bytes.includes(0) || !isUtf8(bytes)) continue;
  const text = bytes.toString();
  count("text files");

  const vault = new Vault();
  const hidden = String(redactor.redact(text, vault).value);
  if (hidden !== text) {
    const found = Object.entries(vault.takeNew() ?? {});
    const shown = found.map(
      ([name, value]) => `${JSON.stringify(value.slice(0, 40))} in ${around(hidden, hidden.indexOf(name))}`,
    );
    count("redacted", path, shown.join("\t"));
    if (found.reduce((whole, [name, value]) => whole.replaceAll(name, () => value), hidden) !== text) {
      count("not restored exactly", path);
    }
  }
  for (const [name, escapes] of Object.entries(ESCAPES)) {
    const escaped = escapes.escape(text);
    if (escaped === text) continue;
    count(name, path, around(escaped, escaped.indexOf("␛")));
    if (escapes.unescape(escaped) !== text) count("not restored exactly", path);
  }
}
console.table(Object.fromEntries(counts));
