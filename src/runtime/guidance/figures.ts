import { synonymsOf } from "./synonyms.ts";
import { termsOf } from "./terms.ts";

/** Such as "price: sum 12, mean 4, count 3". */
const FIGURES = /^([^:\n]+): (sum -?\d.*, count \d+)$/gm;
const ROWS = /^rows: \d+$/m;
const COUNTING = /\b(?:how many|count|number of)\b/i;

/** The first that a task has decides, since "the highest total" and "the total number of rows" ask for no sum. */
const CUES: readonly (readonly [figure: string, cue: RegExp])[] = [
  ["mean", /\b(?:mean|average|avg|typical)\b|平均/i],
  ["min", /\b(?:min|minimum|least|worst|(?:low|small|few|short|light|slow|cold|cheap|young|earli)est)\b|最[低小少短]/i],
  [
    "max",
    /\b(?:max|maximum|most|top|peak|best|(?:high|larg|bigg|great|long|heavi|tall|fast|hott|warm|old|prici|busi|deep|wid)est)\b|最/i,
  ],
  ["rows", /\b(?:rows|entries|records|lines)\b|多少[行条]/i],
  ["sum", /\b(?:sum|total|add|altogether|overall|combined|in all)\b|[总合共]/i],
];

export function namesFigure(task: string): boolean {
  return CUES.some(([, cue]) => cue.test(task));
}

/** Of what `analyze_table` reports, the one figure that the task asks for. Undefined for any other result. */
export function figureFor(task: string, result: string): string | undefined {
  const columns = Array.from(result.matchAll(FIGURES), ([, name = "", figures = ""]) => ({ name, figures }));
  const asked = termsOf(task);
  const related = new Set([...asked].flatMap(synonymsOf));
  const likeness = ({ name }: { name: string }): number =>
    [...termsOf(name)].reduce((sum, term) => sum + (asked.has(term) ? 2 : Number(related.has(term))), 0);
  const [column] = columns.toSorted((left, right) => likeness(right) - likeness(left));
  // How many of a column's own things is their sum. How many of anything else is the number of rows.
  const countsRows = COUNTING.test(task) && !(column && likeness(column) > 0);
  const wanted = CUES.find(([, cue]) => cue.test(task))?.[0] ?? (countsRows ? "rows" : "sum");
  if (wanted === "rows") return ROWS.exec(result)?.[0];
  const figure = column?.figures.split(", ").find((each) => each.startsWith(wanted));
  return figure && `${column?.name}: ${figure}`;
}
