import { isYamlKey, type Label, mayGrowIntoLabel, nextLabel } from "../react/labels.ts";
import type { Stage } from "./stage.ts";

/** No label, with all its decoration, is longer. */
const MAX_LABEL_CHARS = 48;

/** "fence": the reply began with one, and its next line says whether it holds the protocol or is "hidden" till the end. */
type Section = "prose" | "thought" | "action" | "answer" | "fence" | "hidden";

/** Shows a Thought as reasoning and prose or a Final Answer as text, with no labels and nothing after an Action. */
export class LabelStage implements Stage {
  /** The model has begun an Observation of its own. */
  ranPastStop = false;
  private readonly answer: Stage;
  private readonly thought: Stage;
  private readonly voidProse: () => void;
  private section: Section = "prose";
  /** The start of the current line, until it is known not to be a label. */
  private line: string | undefined = "";
  private atSectionStart = true;
  private shownProse = false;
  private inCodeBlock = false;

  constructor(answer: Stage, thought: Stage, voidProse: () => void) {
    this.answer = answer;
    this.thought = thought;
    this.voidProse = voidProse;
  }

  write(text: string): void {
    let from = 0;
    while (from < text.length && !this.ranPastStop && this.section !== "hidden") {
      const plainEnd = this.line === "" && this.section !== "fence" ? endOfPlainLines(text, from) : 0;
      const end = plainEnd || (this.section !== "answer" && text.indexOf("\n", from) + 1) || text.length;
      const piece = text.slice(from, end);
      if (this.line === undefined || plainEnd) this.show(piece);
      else this.startLine(this.line + piece);
      if (this.section !== "answer" && text[end - 1] === "\n") this.line = "";
      from = end;
    }
  }

  private startLine(line: string): void {
    const start = line.slice(0, MAX_LABEL_CHARS);
    const label = this.inCodeBlock ? undefined : nextLabel(start);
    const isFence = this.section === "prose" && /^ {0,8}```/.test(start);
    const mayGrow = !line.endsWith("\n") && line.length < MAX_LABEL_CHARS && (isFence || mayGrowIntoLabel(line));
    // Other labels wait for the emphasis that may close after the colon.
    this.line = mayGrow && label?.kind !== "observation" ? line : undefined;
    if (this.line !== undefined) return;

    if (this.section === "fence") this.section = label && !isYamlKey(start) ? "action" : "hidden";
    if (isFence && this.atSectionStart) this.section = /^ *```\w{0,20}\s*$/.test(start) ? "fence" : "hidden";
    else if (isFence) this.inCodeBlock = !this.inCodeBlock;
    if (!label || label.kind === "question") this.show(line);
    else this.enter(label, line.slice(label.end));
  }

  private enter({ kind }: Label, rest: string): void {
    if (kind === "observation" && this.section !== "hidden") this.ranPastStop = true;
    // After "Action: None" the answer counts, and an Observation inside it is only text.
    if (kind === "answer" && this.section === "action") this.section = "hidden";
    if (this.ranPastStop || this.section === "action" || this.section === "hidden") return;
    // Prose that was shown as the answer turns out to have been the thought.
    if (kind === "answer" && this.shownProse) this.voidProse();
    this.section = kind === "thought" || kind === "answer" ? kind : "action";
    this.atSectionStart = true;
    this.show(rest);
  }

  private show(piece: string): void {
    const text = this.atSectionStart ? piece.trimStart() : piece;
    if (!text) return;
    this.atSectionStart = false;
    this.shownProse ||= this.section === "prose";
    if (this.section === "thought") this.thought.write(text);
    else if (this.section === "prose" || this.section === "answer") this.answer.write(text);
  }
}

const LABEL_OR_FENCE = /[:：`]/g;

/** Where the whole lines that can hold neither a label nor a fence end, or 0 if the first one can. */
function endOfPlainLines(text: string, from: number): number {
  LABEL_OR_FENCE.lastIndex = from;
  const end = text.lastIndexOf("\n", LABEL_OR_FENCE.test(text) ? LABEL_OR_FENCE.lastIndex - 1 : text.length) + 1;
  return end > from ? end : 0;
}
