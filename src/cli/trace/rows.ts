import { counted, sliceText } from "../../core/index.ts";
import { wrap } from "../terminal/layout.ts";
import { type Colour, paint } from "../terminal/output.ts";
import { safeText } from "../terminal/text.ts";

/** One labelled entry of the trace. Its text may be anyone's: it is made safe when it is laid out. */
export interface Row {
  readonly label: string;
  readonly text: string;
  readonly colour?: Colour;
  readonly textColour?: Colour;
  /** How many lines are shown, unless the whole trace is asked for. The default is all of them. */
  readonly lines?: number;
  /** Colours lines as a diff's. */
  readonly diff?: boolean;
  /** How far below one of the model's own calls it hangs. */
  readonly depth?: number;
}

export interface Layout {
  readonly columns: number;
  readonly full?: boolean;
}

const LABEL_COLUMNS = 12;
const NARROWEST_TEXT = 20;
/** What counts as a line when shortening for a pipe, which has no width. */
const PIPED_LINE = 160;
const DIFF_COLOURS: Readonly<Record<string, Colour>> = { "+": "green", "-": "red", "@": "cyan" };

/** Text always stands right of the labels, so that no line of it can pass for an entry of its own. */
export function layOut(row: Row, { columns, full }: Layout): string[] {
  const guides = "│ ".repeat(row.depth ?? 0);
  const room = Math.max(NARROWEST_TEXT, columns - LABEL_COLUMNS - guides.length - 3);
  const { shown, hidden } = shorten(row.text.trimEnd(), full ? undefined : row.lines, Math.min(room, PIPED_LINE));
  const lines = safeText(shown)
    .split("\n")
    .flatMap((line) => {
      const colour = row.diff ? DIFF_COLOURS[line.charAt(0)] : row.textColour;
      return wrap(line, room).map((part) => paint(colour, part));
    });
  if (hidden > 0 && row.lines === 1) lines.push(`${lines.pop()}…`);
  else if (hidden > 0) lines.push(paint("dim", `… ${counted(hidden, "more character")}`));
  const label = paint(row.colour ?? "dim", row.label.padEnd(LABEL_COLUMNS));
  return lines.map((line, at) =>
    `  ${at === 0 ? label : " ".repeat(LABEL_COLUMNS)}${paint("dim", guides)}${line}`.trimEnd(),
  );
}

/** A line at the margin, such as a step's. */
export function heading(colour: Colour, title: string, details: string, { columns }: Layout): string[] {
  const text = safeText(details ? `${title} · ${details}` : title).replace(/\s*\n\s*/g, " ");
  return wrap(text, Math.max(NARROWEST_TEXT, columns - 3)).map((line, at) => {
    if (at > 0) return `  ${paint("dim", line)}`;
    return paint(colour, line.slice(0, title.length)) + paint("dim", line.slice(title.length));
  });
}

function shorten(text: string, lines: number | undefined, lineLength: number): { shown: string; hidden: number } {
  if (lines === undefined) return { shown: text, hidden: 0 };
  const shown = sliceText(text, 0, lines * lineLength)
    .split("\n", lines)
    .join("\n");
  const hidden = text.length - shown.length;
  // The notice would take as much room as what it stands for.
  return hidden <= NARROWEST_TEXT && !text.includes("\n", shown.length + 1)
    ? { shown: text, hidden: 0 }
    : { shown, hidden };
}
