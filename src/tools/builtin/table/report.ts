import { counted } from "../files/text.ts";
import { roundedText } from "../fraction.ts";
import { amountText, compare, ZERO } from "./amount.ts";
import type { Column, Figures, Sighting, Tally } from "./tally.ts";

const MAX_GROUPS_SHOWN = 100;
const MEAN_PLACES = 6;
/** Numbers that name things. Their sum is seldom what was asked for, so they come last. */
const LABEL = /(?:^|[\s_-])(?:id|no\.?|#|year|zip|code)$|(?:序号|编号|单号|年份|邮编)$/i;

export function cited({ times, row, text }: Sighting): string {
  return `row ${row}, ${JSON.stringify(text)}${times > 1 ? `, and ${times - 1} more` : ""}`;
}

function figuresLine(name: string, figures: Figures | undefined): string {
  if (!figures) return `${name}: no numbers`;
  const { count, sum, min, max } = figures;
  const mean = roundedText({ top: sum.units, bottom: BigInt(count) * 10n ** BigInt(sum.places) }, MEAN_PLACES);
  const meanText = `${mean.text}${mean.exact ? "" : " (rounded)"}`;
  return `${name}: sum ${amountText(sum)}, mean ${meanText}, min ${amountText(min)}, max ${amountText(max)}, count ${count}`;
}

function columnNotes({ index, name, notNumbers, units, marks }: Column, { all }: Tally): string[] {
  const empty = all.rows - (all.figures[index]?.count ?? 0) - (notNumbers?.times ?? 0);
  return [
    notNumbers && `${name}: left out ${counted(notNumbers.times, "cell")} with no number (${cited(notNumbers)}).`,
    empty > 0 && `${name}: left out ${counted(empty, "empty cell")}.`,
    units.size > 1 && `${name} mixes ${[...units].join(" and ")}; they were added without conversion.`,
    units.size === 1 && units.has("%") && `${name} is in percent.`,
    marks["."] && marks[","] && `${name} mixes decimal points and commas (${cited(marks[","])}).`,
  ].filter((note) => typeof note === "string");
}

function groupLines(tally: Tally, shown: readonly Column[]): string[] {
  if (tally.groupColumn === undefined) return [];
  const lead = shown[0]?.index ?? -1;
  const groups = [...tally.groups].sort(
    ([, a], [, b]) => compare(b.figures[lead]?.sum ?? ZERO, a.figures[lead]?.sum ?? ZERO) || b.rows - a.rows,
  );
  const cut = groups.length > MAX_GROUPS_SHOWN ? `, the largest ${MAX_GROUPS_SHOWN} shown` : "";
  return [
    `by ${tally.columns[tally.groupColumn]?.name} (${counted(groups.length, "group")}${cut}):`,
    ...groups
      .slice(0, MAX_GROUPS_SHOWN)
      .flatMap(([key, { rows, figures }]) => [
        `${key.replace(/\s+/g, " ") || "(empty)"}: ${counted(rows, "row")}`,
        ...shown.map(({ name, index }) => `  ${figuresLine(name, figures[index])}`),
      ]),
  ];
}

/** Figures first and in plain lines, so that the smallest model can copy one out. */
export function report(tally: Tally, columns: readonly Column[], notes: readonly string[]): string {
  const shown = columns.toSorted((a, b) => Number(LABEL.test(a.name)) - Number(LABEL.test(b.name)));
  const { all, rowsBeforeFilter } = tally;
  const others = tally.columns
    .filter((column) => !shown.includes(column))
    .map(({ name, numbers, words }) =>
      numbers && words ? `${name} (${counted(numbers, "number")} among text)` : name,
    );
  return [
    ...shown.map(({ name, index }) => figuresLine(name, all.figures[index])),
    `rows: ${all.rows}${all.rows === rowsBeforeFilter ? "" : ` of ${rowsBeforeFilter}`}`,
    ...(others.length > 0 ? [`other columns: ${others.join(", ")}`] : []),
    ...groupLines(tally, shown),
    ...[
      ...notes,
      ...[...tally.oddRows].map(([kind, sighting]) => `${kind} (${cited(sighting)}).`),
      ...shown.flatMap((column) => columnNotes(column, tally)),
    ].map((note) => `note: ${note}`),
  ].join("\n");
}
