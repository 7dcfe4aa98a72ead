import { diffArrays } from "diff";
import { LINE_END } from "./text.ts";

const MAX_DIFF_EDITS = 2000;

/** Those that the text has, the commonest first. */
export function endingsIn(text: string): string[] {
  const counts = new Map<string, number>();
  for (const [ending] of text.matchAll(LINE_END)) counts.set(ending, (counts.get(ending) ?? 0) + 1);
  return [...counts].sort(([, a], [, b]) => b - a).map(([ending]) => ending);
}

/** A value that was put back has the endings of the old file. The model never saw them, so they follow those it wrote. */
export function withEvenEndings(text: string, restored: readonly string[]): string {
  const ofSeveralLines = restored.filter((value) => /[\r\n]/.test(value));
  if (ofSeveralLines.length === 0) return text;
  const [ending, other] = endingsIn(ofSeveralLines.reduce((rest, value) => rest.replaceAll(value, " "), text));
  return ending && !other ? text.replace(LINE_END, ending) : text;
}

/**
 * Gives each bare "\n" the ending of the text that it replaces. Where that has several kinds, a line keeps its own, and a
 * new line takes that of the line which it replaces or follows. Undefined if the two are too unlike to tell.
 */
export function withEndingsOf(before: string, text: string, otherwise = "\n"): string | undefined {
  const [usual = otherwise, other] = endingsIn(before);
  if (!other || text.includes("\r")) return text.replace(/(?<!\r)\n/g, usual);
  const changes = diffArrays(before.split(LINE_END), text.split("\n"), { maxEditLength: MAX_DIFF_EDITS });
  if (!changes) return undefined;
  const endings = before.match(LINE_END) ?? [];
  const chosen: string[] = [];
  let [at, replaced] = [0, 0];
  for (const { added, removed, count } of changes) {
    for (let line = 0; line < count && !removed; line++) {
      chosen.push(endings[added ? Math.min(at - replaced + line, at - 1) : at + line] ?? usual);
    }
    if (!added) at += count;
    replaced = removed ? count : 0;
  }
  let next = 0;
  return text.replace(/\n/g, () => chosen[next++] ?? usual);
}
