import { mayGrowIntoLabel, nextLabel } from "../react/labels.ts";
import type { Screen, Stage } from "./stage.ts";

/** No label, with all its decoration, is longer. */
const MAX_LABEL_CHARS = 48;

/** Shows a Thought as reasoning and prose or a Final Answer as text, with no labels and nothing after an Action. */
export class LabelStage implements Stage {
  /** The model has begun an Observation of its own. */
  ranPastStop = false;
  private readonly screen: Screen;
  private section: "prose" | "thought" | "action" | "answer" | "code" = "prose";
  /** The start of the current line, until it is known not to be a label. */
  private line: string | undefined = "";
  private atSectionStart = true;
  private shownProse = false;
  private readonly voidProse: () => void;

  constructor(screen: Screen, voidProse: () => void) {
    this.screen = screen;
    this.voidProse = voidProse;
  }

  write(text: string): void {
    let from = 0;
    while (from < text.length && !this.ranPastStop) {
      const labelsCount = this.section !== "answer" && this.section !== "code";
      const end = (labelsCount && text.indexOf("\n", from) + 1) || text.length;
      this.writeLine(text.slice(from, end));
      if (labelsCount && this.section !== "answer" && text[end - 1] === "\n") this.line = "";
      from = end;
    }
  }

  private writeLine(piece: string): void {
    if (this.line === undefined || (piece === "\n" && !this.line)) return this.show(piece);
    const line = this.line + piece;
    const label = nextLabel(line.slice(0, MAX_LABEL_CHARS));
    const open = !line.endsWith("\n") && line.length < MAX_LABEL_CHARS;
    // A label is also whole when it ends the text, unless emphasis may still close after its colon.
    const whole = label?.kind === "observation";
    if (open && !whole && (mayGrowIntoLabel(line) || (this.atSectionStart && line.startsWith("```")))) {
      this.line = line;
      return;
    }
    this.line = undefined;
    if (this.section === "prose" && line.startsWith("```")) this.section = this.atSectionStart ? "action" : "code";
    if (!label || label.kind === "question") return this.show(line);
    if (label.kind === "observation") this.ranPastStop = true;
    else this.enter(label.kind === "input" ? "action" : label.kind, line.slice(label.end));
  }

  private enter(section: "thought" | "action" | "answer", rest: string): void {
    if (this.section === "action") return;
    // Prose that was shown as the answer turns out to have been the thought.
    if (section === "answer" && this.shownProse) this.voidProse();
    this.section = section;
    this.atSectionStart = true;
    this.show(rest);
  }

  private show(piece: string): void {
    const text = this.atSectionStart ? piece.trimStart() : piece;
    if (!text || this.section === "action") return;
    this.atSectionStart = false;
    this.shownProse ||= this.section === "prose";
    if (this.section === "thought") this.screen.reasoning(text);
    else this.screen.text(text);
  }
}
