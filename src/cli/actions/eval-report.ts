import { addUsage, counted, formatCost, grouped, hasCost, NO_USAGE, totalTokens } from "../../core/index.ts";
import { listed } from "../../core/text.ts";
import type { Estimate } from "../../evals/intervals.ts";
import type { Trial } from "../../evals/results.ts";
import type { ByTag, Comparison, Score } from "../../evals/summary.ts";
import type { Findings, Verdict } from "../../evals/verdict.ts";
import type { StoreFlags } from "../flags.ts";
import { shellCommand, withoutPassword } from "../resume-command.ts";
import { clip, table } from "../terminal/layout.ts";
import { dotted, duration, safeLine } from "../terminal/text.ts";

const FAILURES_SHOWN = 20;
const LINE_COLUMNS = 200;

/** Failures first, so that the table is what stays on the screen. */
export function reportLines(report: Findings & Verdict & { readonly file: string }, flags: StoreFlags): string[] {
  const { trials, summary, comparison, passed, reasons, file } = report;
  return [
    ...failureLines(trials, flags),
    ...scoreLines(summary),
    ...gradingLines(trials),
    ...(comparison ? ["", ...comparisonLines(comparison)] : []),
    "",
    `${passed ? "Passed" : `Failed: ${listed(reasons)}`}. The results are in ${file}`,
  ];
}

function failureLines(trials: readonly Trial[], { db, agent }: StoreFlags): string[] {
  const failed = new Map<string, Trial[]>();
  for (const trial of trials.filter(({ passed }) => !passed)) {
    if (!failed.get(trial.case)?.push(trial)) failed.set(trial.case, [trial]);
  }
  const where = [...(agent ? ["--agent", agent] : []), ...(db ? ["--db", withoutPassword(db)] : [])];
  const lines = [...failed].slice(0, FAILURES_SHOWN).flatMap(([id, own]) => {
    const { faults = [], answer, runId, unrecorded = [] } = own[0] ?? {};
    const tries = trials.filter((trial) => trial.case === id).length;
    const said =
      answer === undefined ? [] : [`  answer: ${typeof answer === "string" ? answer : JSON.stringify(answer)}`];
    return [
      `✗ ${oneLine(id)}${tries > 1 ? ` (${own.length} of ${tries} failed)` : ""}`,
      ...[...faults, ...unrecorded.slice(0, 3).map((call) => `  no recorded result: ${call}`), ...said].map(
        (line) => `  ${oneLine(line)}`,
      ),
      ...(runId ? [`  ${shellCommand(["glassloop", "show", runId, ...where])}`] : []),
      "",
    ];
  });
  const unshown = failed.size - FAILURES_SHOWN;
  return unshown > 0 ? [...lines, `${counted(unshown, "more case")} failed. --json lists them all.`, ""] : lines;
}

function scoreLines(summary: ByTag<Score>): string[] {
  const repeated = summary.all.trials > summary.all.cases;
  const priced = hasCost(summary.all.usage);
  const head = [
    "",
    "Cases",
    "Passed",
    "Rate",
    "95% interval",
    repeated && "Flaky",
    "Median",
    "Tokens",
    priced && "Cost",
  ];
  const rows = rowsOf(summary).map(([name, { cases, trials, passed, rate, flaky, medianMs, usage }]) => [
    name,
    grouped(cases),
    `${passed}/${trials}`,
    percent(rate.value),
    `${percent(rate.low)} to ${percent(rate.high)}`,
    repeated && grouped(flaky),
    duration(medianMs),
    grouped(totalTokens(usage)),
    priced && (formatCost(usage) ?? ""),
  ]);
  return table([head, ...rows].map((row) => row.filter((cell) => cell !== false)));
}

function gradingLines(trials: readonly Trial[]): string[] {
  const names = new Set(trials.flatMap(({ scores = {} }) => Object.keys(scores)));
  const means = Array.from(names, (name) => {
    const given = trials.flatMap(({ scores }) => scores?.[name] ?? []);
    return `${oneLine(name)} ${(given.reduce((sum, score) => sum + score, 0) / given.length).toFixed(2)}`;
  });
  const judge = trials.reduce((total, { judgeUsage }) => addUsage(total, judgeUsage), NO_USAGE);
  const missed = trials.filter(({ unrecorded }) => unrecorded).length;
  return [
    means.length > 0 && `Mean scores: ${means.join(", ")}`,
    totalTokens(judge) > 0 && dotted(`The judge used ${counted(totalTokens(judge), "token")}`, formatCost(judge)),
    missed > 0 && `${counted(missed, "trial")} made calls that have no recorded result.`,
  ].filter((line) => typeof line === "string");
}

function comparisonLines(comparison: Comparison): string[] {
  const head = ["", "Cases", "Before", "After", "Points", "95% interval", "Better", "Worse"];
  const rows = rowsOf(comparison).map(([name, { cases, before, after, difference, better, worse }]) => [
    name,
    grouped(cases),
    percent(before.value),
    percent(after.value),
    points(difference.value),
    `${points(difference.low)} to ${points(difference.high)}`,
    grouped(better.length),
    grouped(worse.length),
  ]);
  const named = (label: string, ids: readonly string[]): string[] =>
    ids.length > 0 ? [`${label}: ${listed(ids.map(oneLine), 12)}`] : [];
  return [
    ...table([head, ...rows]),
    ...named("Worse", comparison.all.worse),
    ...named("Not compared, being new, gone or edited", comparison.unpaired),
    meaningOf(comparison.all.difference),
  ];
}

function meaningOf({ low, high }: Estimate): string {
  if (low > 0) return "Better than before, beyond chance.";
  return high < 0 ? "Worse than before, beyond chance." : "These cases cannot tell the two apart.";
}

function rowsOf<Figures>({ all, tags }: ByTag<Figures>): [string, Figures][] {
  return [...tags.map((each): [string, Figures] => [oneLine(each.tag), each]), ["All", all]];
}

function oneLine(text: string): string {
  return clip(safeLine(text), LINE_COLUMNS);
}

/** Never rounds up to 100% or down to 0%. */
function percent(share: number): string {
  return `${share === 0 || share === 1 ? share * 100 : Math.min(99, Math.max(1, Math.round(share * 100)))}%`;
}

function points(difference: number): string {
  const rounded = Math.round(difference * 100);
  return rounded > 0 ? `+${rounded}` : String(rounded);
}
