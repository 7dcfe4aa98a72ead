import { type Json, sameJson } from "../../core/index.ts";
import { counted, excerpt, listed } from "../../core/text.ts";

/**
 * `request`: the model would be sent something else. `call`: a call would fare otherwise.
 * `approval`: a person would be asked where none was, or the reverse. `ending`: the run would end otherwise.
 */
export type DifferenceKind = "instructions" | "tools" | "request" | "call" | "approval" | "ending";

export interface Difference {
  readonly kind: DifferenceKind;
  /** A sub-agent's run, when the difference is in one. */
  readonly runId: string;
  readonly step: number;
  readonly message: string;
  readonly recorded: string;
  readonly today: string;
}

/** A difference before its place is known. */
export type Mismatch = Omit<Difference, "runId" | "step"> & { readonly isWording?: boolean };

export function mismatch(kind: DifferenceKind, message: string, recorded: unknown, today: unknown): Mismatch[] {
  const shown = (value: unknown): string =>
    typeof value === "string" ? value : (JSON.stringify(value as Json, undefined, 2) ?? "(nothing)");
  return [{ kind, message, recorded: shown(recorded), today: shown(today) }];
}

/** Nothing when the two are the same. */
export function differing(kind: DifferenceKind, message: string, recorded: unknown, today: unknown): Mismatch[] {
  return sameJson(recorded, today) ? [] : mismatch(kind, message, recorded, today);
}

export interface Tally {
  readonly runs: number;
  readonly steps: number;
  /** In what the agent does. */
  readonly differences: readonly Difference[];
  /** In what the model is told: instructions, examples, descriptions and the order of tools. */
  readonly wording: readonly Difference[];
  /** Sub-agents' runs that the recording lacks. Their recorded results were used. */
  readonly unchecked: readonly string[];
}

const CONTEXT_LINES = 2;
const MOST_LINES = 40;
const LINE_CHARS = 200;
/** Past this many changed lines a diff is slow to find and no help to read. */
const MOST_EDITS = 500;

export async function reportOf({ runs, steps, differences, wording, unchecked }: Tally): Promise<string> {
  const lines: string[] = [];
  const add = async (lead: string, { runId, step, message, recorded, today }: Difference): Promise<void> => {
    const compared = (await comparison(recorded, today)).map((line) => `  ${line}`.trimEnd());
    lines.push(`${lead}, at step ${step} of run ${runId}: ${message}`, "", ...compared);
  };
  if (differences.length === 0) {
    const verdict =
      wording.length > 0 ? `the same behaviour, and ${counted(wording.length, "change")} of wording` : "no difference";
    lines.push(`Replayed ${counted(steps, "step")} of ${counted(runs, "run")}: ${verdict}.`);
  }
  for (const [index, each] of differences.entries()) await add(index === 0 ? "First difference" : "\nThen", each);
  for (const each of wording) await add("\nWording", each);
  if (wording.length > 0)
    lines.push("\nA replay asks no model, so only an evaluation shows what the new wording does.");
  if (unchecked.length > 0) lines.push(`\nThese sub-agents' runs could not be checked: ${listed(unchecked)}.`);
  return lines.join("\n");
}

async function comparison(recorded: string, today: string): Promise<string[]> {
  const sideBySide = (): string[] => {
    const [left, right] = fromFirstDifference(recorded, today);
    return [`recorded: ${excerpt(left, 400)}`, `today:    ${excerpt(right, 400)}`];
  };
  if (!recorded.includes("\n") && !today.includes("\n")) return sideBySide();
  const { structuredPatch } = await import("diff");
  const options = { context: CONTEXT_LINES, maxEditLength: MOST_EDITS };
  const patch = structuredPatch("", "", `${recorded}\n`, `${today}\n`, "", "", options);
  const lines = patch?.hunks.flatMap((hunk, index) => (index > 0 ? [" …", ...hunk.lines] : hunk.lines));
  if (!lines || lines.some((line) => line.length > LINE_CHARS * 5 && !line.startsWith(" "))) return sideBySide();
  const shown = lines.slice(0, MOST_LINES).map((line) => {
    const text = line.slice(1);
    return `${line[0]} ${line.startsWith(" ") && text.length > LINE_CHARS ? excerpt(text, LINE_CHARS) : text}`.trimEnd();
  });
  const rest = lines.length > MOST_LINES ? [`… and ${counted(lines.length - MOST_LINES, "more line")}`] : [];
  return ["(- recorded, + today)", ...shown, ...rest];
}

/** Without most of a long beginning that the two share. */
function fromFirstDifference(left: string, right: string): [string, string] {
  let same = 0;
  while (same < left.length && left[same] === right[same]) same++;
  const start = same > LINE_CHARS ? same - LINE_CHARS / 4 : 0;
  const rest = (text: string): string => (start > 0 ? `…${text.slice(start)}`.toWellFormed() : text);
  return [rest(left), rest(right)];
}
