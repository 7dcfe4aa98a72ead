export type LabelKind = "thought" | "action" | "input" | "observation" | "answer" | "question";

export interface Label {
  readonly kind: LabelKind;
  /** Where its line starts. */
  readonly start: number;
  /** Where the text that it labels starts. */
  readonly end: number;
}

const KINDS: ReadonlyMap<string, LabelKind> = new Map([
  ["thought", "thought"],
  ["思考", "thought"],
  ["action", "action"],
  ["行动", "action"],
  ["调用工具", "action"],
  ["action input", "input"],
  ["action_input", "input"],
  ["行动输入", "input"],
  ["observation", "observation"],
  ["观察", "observation"],
  ["final answer", "answer"],
  ["final_answer", "answer"],
  ["最终答案", "answer"],
  ["question", "question"],
]);

/** Every repeat is bounded, so a line costs the same however long it is. */
const DECORATION = String.raw`[ \t]{0,8}(?:(?:#{1,6}|[-*>]|\d{1,2}[.)])[ \t]{1,3})?`;
const EMPHASIS = String.raw`\*{1,3}|__|\x60`;
const LABEL = new RegExp(
  `^${DECORATION}(?:(${EMPHASIS})|)(${[...KINDS.keys()].join("|")})(?: \\d{1,2})?(?:\\1 ?[:：]| ?[:：]\\1?)`,
  "gim",
);
const LEAD_IN = /^[ \t#*>_`.)\d-]{0,20}/;

/** The first label at the start of a line, from `from` on. */
export function nextLabel(text: string, from = 0): Label | undefined {
  LABEL.lastIndex = from;
  const found = LABEL.exec(text);
  const kind = found && KINDS.get(found[2]?.toLowerCase() ?? "");
  return kind ? { kind, start: found.index, end: LABEL.lastIndex } : undefined;
}

/** Whether more text could make a label of this start of a line, or add to the label that it is. */
export function mayGrowIntoLabel(line: string): boolean {
  const word = line.replace(LEAD_IN, "").toLowerCase();
  for (const name of KINDS.keys()) {
    if (name.startsWith(word) || (word.startsWith(name) && /^[ \d*_`:：]{1,8}$/.test(word.slice(name.length))))
      return true;
  }
  return false;
}

/** At the start of a code block, a label in lower case is a key of the YAML that the user asked for. */
export function isYamlKey(line: string): boolean {
  return /^[- ]{0,8}[a-z]/.test(line);
}

/**
 * A server would stop an answer at a bare "Observation:" too, and not say so. So it is given only what no answer holds:
 * the start of a fenced result. The reader stops at any other Observation, since it knows what came before.
 */
export const REACT_STOP: readonly string[] = ["\nObservation: <untrusted-"];
