import type { Json, Pending } from "../core.ts";

/** Controls, and characters that reorder or hide text. Joiners stay, since emoji and some scripts need them. */
const INVISIBLE = /(?![\t\n\u200c\u200d]|\r\n)[\p{Cc}\p{Cf}]/gu;

/** What a person approves must read as what will run. */
export function revealed(text: string): string {
  return text.replace(INVISIBLE, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
}

/** With each redaction placeholder in a form that a person can recognise, such as 110105****002X. */
export function withMasks<Value extends Json>(value: Value, masked: Pending["masked"] = {}): Value {
  let json = JSON.stringify(value);
  for (const [placeholder, mask] of Object.entries(masked)) {
    json = json.replaceAll(placeholder, () => JSON.stringify(mask).slice(1, -1));
  }
  return JSON.parse(json);
}

export function textOfValue(value: Json | undefined, indent = 2): string {
  return typeof value === "string" ? value : (JSON.stringify(value, null, indent) ?? "");
}

/** What a person typed in place of a result: JSON if it is that, and otherwise the text itself. */
export function valueOfText(text: string): Json {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

export function shortId(runId: string): string {
  return runId.slice(0, 8);
}

/** A command's output without its colours, and with a line that redraws itself in its last state. */
export function asTerminalShows(output: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: these are what it removes
  const plain = output.replace(/\u001b\[[\d;?]*[A-Za-z]/g, "");
  return plain
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n")
    .trimEnd();
}
