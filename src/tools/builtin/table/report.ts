import { counted } from "../../../core/index.ts";
import { roundedText } from "../fraction.ts";
import { amountText } from "./amount.ts";
import type { Column } from "./column.ts";
import { cited } from "./occurrence.ts";
import { RANKINGS, ranked } from "./ranking.ts";
import type { Figures, Group, Plan, Summed, Tally } from "./tally.ts";

export interface Paging {
  readonly sort_by?: string;
  readonly offset?: number;
}

/** One reading's part of the result. */
export interface Section {
  readonly tally: Tally;
  readonly figures: readonly string[];
  readonly groups: readonly string[];
  readonly hint?: string;
}

export const PAGE_GROUPS = 100;
const MEAN_PLACES = 6;
const VALUES_SHOWN = 10;

function figuresText({ count, sum, min, max }: Figures): string {
  const mean = roundedText({ top: sum.units, bottom: BigInt(count) * 10n ** BigInt(sum.places) }, MEAN_PLACES);
  const meanText = `${mean.text}${mean.exact ? "" : " (rounded)"}`;
  return `sum ${amountText(sum)}, mean ${meanText}, min ${amountText(min)}, max ${amountText(max)}, count ${count}`;
}

/** Whatever a figure depends on stands before it, in the same line. */
function figureLines({ column, series, unreadable }: Summed, { figures }: Group): string[] {
  const doubted = { codes: "codes", dates: "dates", "amounts or dates": "dates", amounts: "", text: "" }[column.kind];
  const provisos = [
    doubted && `if amounts and not ${doubted}`,
    unreadable && `without ${counted(unreadable.times, "unreadable cell")}`,
  ].filter(Boolean);
  const proviso = provisos.length > 0 ? ` (${provisos.join("; ")})` : "";
  const lines = [...series].flatMap(([unit, at]) =>
    figures[at] ? [`${column.name}${unit && ` in ${unit}`}${proviso}: ${figuresText(figures[at])}`] : [],
  );
  return lines.length > 0 ? lines : [`${column.name}: no numbers`];
}

/** `labelled` puts the heading before each group's value, for redaction to know it by. */
export function sectionOf(
  tally: Tally,
  { groupBy }: Plan,
  { sort_by, offset = 0 }: Paging,
  labelled: boolean,
  most: number,
): Section {
  const figures = tally.summed.flatMap((summed) => figureLines(summed, tally.all));
  if (!groupBy) return { tally, figures, groups: [] };
  const { groups, rule } = ranked(tally, groupBy, sort_by);
  const page = groups.slice(offset, offset + most);
  const end = offset + page.length;
  const part = page.length === groups.length ? "" : page.length > 0 ? `; ${offset + 1} to ${end} shown` : "; no more";
  return {
    tally,
    figures,
    groups: [
      `by ${groupBy.name} (${counted(groups.length, "group")}, ranked by ${rule}${part}):`,
      ...page.flatMap(([key, group]) => [
        `${labelled ? `${groupBy.name} ` : ""}${key.replace(/\s+/g, " ") || "(empty)"}: ${counted(group.rows, "row")}`,
        ...tally.summed.flatMap((summed) => figureLines(summed, group)).map((line) => `  ${line}`),
      ]),
    ],
    hint:
      end < groups.length ? `More groups start at "offset": ${end}. For another order, pass ${RANKINGS}.` : undefined,
  };
}

function columnNotes({ column: { name, units, marks }, series, empty, words, unreadable }: Summed): string[] {
  const notNumbers = [words, unreadable].filter((each) => each !== undefined).sort((a, b) => a.row - b.row);
  const times = (words?.times ?? 0) + (unreadable?.times ?? 0);
  return [
    notNumbers[0] &&
      `${name}: left out ${counted(times, "cell")} with no number (${cited({ ...notNumbers[0], times })}).`,
    empty > 0 && `${name}: left out ${counted(empty, "empty cell")}.`,
    series.size > 1 && `${name} mixes ${[...series.keys()].join(" and ")}, which cannot be added together.`,
    series.has("") && units.has("%") && `${name} is in percent.`,
    marks["."] && marks[","] && `${name} mixes decimal points and commas (${cited(marks[","])}).`,
  ].filter((note) => typeof note === "string");
}

function described({ name, kind, numbers }: Column): string {
  if (kind === "codes" || kind === "dates") return `${name} (${kind}, not summed)`;
  return kind === "text" && numbers > 0 ? `${name} (${counted(numbers, "number")} among text)` : name;
}

/** When no row matches, the value was most often spelt another way. */
function valueNotes({ filters }: Plan): string[] {
  return [...new Set(filters.flat(2).map(({ column }) => column))]
    .filter(({ labels }) => labels.size > 0)
    .map(({ name, labels }) => {
      const some = [...labels].slice(0, VALUES_SHOWN).map((label) => JSON.stringify(label.slice(0, 40).toWellFormed()));
      return `${name} holds ${some.join(", ")}${labels.size > VALUES_SHOWN ? " and more" : ""}.`;
    });
}

/** Figures first and in plain lines, so that the smallest model can copy one out. */
export function report(
  plan: Plan,
  readings: readonly { conditions: readonly string[]; result: Section }[],
  notes: readonly string[],
): string {
  const others = plan.columns.filter((column) => !plan.summed.includes(column)).map(described);
  const othersLine = others.length > 0 ? [`other columns: ${others.join(", ")}`] : [];
  const bodies = readings.flatMap(({ conditions, result: { tally, figures, groups } }) => {
    const { all, rowsBeforeFilter } = tally;
    const rows = `rows: ${all.rows}${all.rows === rowsBeforeFilter ? "" : ` of ${rowsBeforeFilter}`}`;
    return readings.length === 1
      ? [...figures, rows, ...othersLine, ...groups]
      : [`If ${conditions.join(", and ")}:`, ...[...figures, rows, ...groups].map((line) => `  ${line}`)];
  });
  const allNotes = readings
    .slice(0, 1)
    .flatMap(({ result: { tally } }) => [
      ...notes,
      ...tally.odd.notes(),
      ...tally.summed.flatMap(columnNotes),
      ...(tally.all.rows === 0 ? valueNotes(plan) : []),
    ]);
  return [...bodies, ...(readings.length > 1 ? othersLine : []), ...allNotes.map((note) => `note: ${note}`)].join("\n");
}
