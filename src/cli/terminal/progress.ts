import { grouped } from "../../core/text.ts";
import { clip } from "./layout.ts";
import { canRedraw, columnsOf, note, showTransient } from "./output.ts";
import { dotted, safeLine } from "./text.ts";

export interface Progress {
  readonly label: string;
  readonly done: number;
  readonly total: number;
  /** What else changes as the work goes on. */
  readonly detail?: string;
}

const BAR_COLUMNS = 20;
const REDRAW_MS = 80;

/** A bar on a terminal, and elsewhere a line for each quarter. Whatever is printed next takes the bar's place. */
export function progressBar(unit: "bytes" | "items"): (progress: Progress) => void {
  const amount = (count: number): string => grouped(unit === "bytes" ? Math.round(count / 1e6) : count);
  let drawn: { at: number; detail?: string } = { at: 0 };
  let reported = "";
  return ({ label, done, total, detail }) => {
    const share = total > 0 ? Math.min(1, done / total) : 0;
    const figures = `${Math.floor(share * 100)}% ${amount(done)}/${amount(total)}${unit === "bytes" ? " MB" : ""}`;
    if (!canRedraw()) {
      const quarter = `${label} ${Math.floor(share * 4)}`;
      if (quarter !== reported && share >= 0.25) note(safeLine(dotted(`${label}: ${figures}`, detail)));
      reported = quarter;
    } else if (share === 1 || detail !== drawn.detail || Date.now() - drawn.at >= REDRAW_MS) {
      drawn = { at: Date.now(), detail };
      const bar = "█".repeat(Math.round(share * BAR_COLUMNS)).padEnd(BAR_COLUMNS, "░");
      showTransient([clip(`${bar} ${figures}  ${safeLine(dotted(label, detail))}`, columnsOf(process.stderr) - 1)]);
    }
  };
}
