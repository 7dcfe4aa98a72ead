import { scrypt } from "node:crypto";
import { createTwoFilesPatch, OMIT_HEADERS } from "diff";

const MAX_DIFF_EDITS = 2000;
const VERSION_BYTES = 5;

/**
 * A unified diff, under a line that names the version of the file that it changes. An approval is bound to its preview,
 * and a diff alone stays the same when the file changes outside its hunks, or in a value that redaction hides.
 */
export async function previewOf(file: string, before: string | undefined, after: string): Promise<string> {
  // A line break or a control character in a name could pass for a part of the diff.
  const name = file.replace(/\p{C}/gu, (sign) => `\\u{${sign.codePointAt(0)?.toString(16)}}`);
  if (before === undefined) return `--- /dev/null\n+++ ${name}\n${hunks("", after)}`;
  const version = `version ${await versionOf(before)}`;
  if (before === after) return `The text of ${name} (${version}) stays the same.`;
  return `Changes ${name} (${version}).\n--- ${name}\n+++ ${name}\n${hunks(before, after)}`;
}

/** A slow hash, because a quick one would let a reader who knows the rest of the file try guesses at a hidden password. */
function versionOf(text: string): Promise<string> {
  return new Promise((resolve, reject) => {
    scrypt(text, "write_file", VERSION_BYTES, (error, hash) => (error ? reject(error) : resolve(hash.toString("hex"))));
  });
}

function hunks(before: string, after: string): string {
  const options = { context: 3, maxEditLength: MAX_DIFF_EDITS, headerOptions: OMIT_HEADERS };
  const [out, into] = [marked("-", before), marked("+", after)];
  // The shortest diff of two unlike texts takes quadratic time. Past the limit, all goes out and all comes in.
  const patch =
    createTwoFilesPatch("", "", before, after, undefined, undefined, options) ??
    [`@@ -${before ? 1 : 0},${out.length} +${after ? 1 : 0},${into.length} @@`, ...out, ...into].join("\n");
  return patch.replaceAll("\r\n", "\n");
}

function marked(sign: string, text: string): string[] {
  const lines = text ? text.replace(/\n$/, "").split("\n") : [];
  return lines.map((line) => sign + line);
}
