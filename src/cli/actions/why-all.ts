import { costOf, counted, formatCost, grouped, totalTokens, type Usage, UsageError } from "../../core/index.ts";
import { diagnoseAll, type FindingGroup, type Survey } from "../../inspect/diagnosis/survey.ts";
import { withStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import { shellCommand, withoutPassword } from "../resume-command.ts";
import { table } from "../terminal/layout.ts";
import { columnsOf, notice, print, printJson } from "../terminal/output.ts";
import { dotted, safeLine } from "../terminal/text.ts";
import { momentOf } from "./prune.ts";
import { LABELS, paragraph, type WhyFlags, why } from "./why.ts";

interface SurveyFlags extends WhyFlags {
  readonly all?: boolean;
  readonly limit?: number;
  readonly since?: string;
  readonly user?: string;
  readonly label?: string;
}

const BARS = "▁▂▃▄▅▆▇█";
const GROUPS_SHOWN = 30;
const EXAMPLES_SHOWN = 3;

export async function whyRunOrAll(idOrPrefix: string | undefined, flags: SurveyFlags): Promise<number> {
  const { all = false, limit, since, user: userId, label } = flags;
  if (all === (idOrPrefix !== undefined)) throw new UsageError("Name a run, or pass --all for recent runs.");
  if (idOrPrefix !== undefined) {
    if ((limit ?? since ?? userId ?? label) === undefined) return why(idOrPrefix, flags);
    throw new UsageError("--limit, --since, --user and --label go with --all.");
  }
  const options = {
    limit,
    userId,
    label,
    since: since === undefined ? undefined : momentOf(since, "--since").getTime(),
  };
  const survey = await withStore(flags, (store) => diagnoseAll(store, options));
  if (survey.unreadable.length > 0)
    notice(`${counted(survey.unreadable.length, "run")} could not be read, such as ${survey.unreadable[0]}.`);
  if (flags.json) printJson(survey);
  else print(surveyLines(survey, flags).join("\n"));
  return EXIT.completed;
}

function surveyLines({ runs, flagged, usage, periods, groups }: Survey, { db, agent }: WhyFlags): string[] {
  if (runs === 0) return ["There is no run that has ended."];
  const day = new Date(periods[0]?.from ?? 0).toLocaleDateString("sv");
  const heading = dotted(
    `${counted(runs, "run")} since ${day}`,
    `${grouped(flagged)} with a cause or something to check`,
    spent(usage),
  );
  if (groups.length === 0) return [heading, "No check found anything, which is no proof that the answers are right."];
  const rows = groups
    .slice(0, GROUPS_SHOWN)
    .map((group) => [
      LABELS[group.severity],
      group.code.replaceAll("_", " "),
      safeLine(group.subject ?? ""),
      grouped(group.runs),
      `${((group.runs / runs) * 100).toFixed(1)}%`,
      spent(group.usage),
      `${sparkline(group, periods)} ${group.trend === "steady" ? "" : group.trend}`,
      safeLine(group.examples[0]?.runId ?? ""),
    ]);
  const where = [...(db ? ["--db", withoutPassword(db)] : []), ...(agent ? ["--agent", agent] : [])];
  const examples = groups.slice(0, EXAMPLES_SHOWN).flatMap(({ examples }) => examples.slice(0, 1));
  return [
    heading,
    "",
    ...table(
      [["", "Finding", "About", "Runs", "Share", "They used", "Trend", "Example"], ...rows],
      columnsOf(process.stdout),
    ),
    ...(groups.length > GROUPS_SHOWN ? [`And ${grouped(groups.length - GROUPS_SHOWN)} more, which --json lists.`] : []),
    ...examples.flatMap(({ runId, finding }) => [
      "",
      ...paragraph("", finding.message),
      `  ${safeLine(shellCommand(["glassloop", "why", runId, ...where]))}`,
    ]),
  ];
}

function spent(usage: Usage): string {
  return (costOf(usage) > 0 && formatCost(usage)) || counted(totalTokens(usage), "token");
}

/** The share of each period's runs, so that a busy hour does not look like a bad one. */
function sparkline({ byPeriod }: FindingGroup, periods: Survey["periods"]): string {
  const shares = periods.map(({ runs }, at) => (byPeriod[at] ?? 0) / (runs || 1));
  const top = Math.max(...shares);
  return shares.map((share) => (share === 0 ? "·" : BARS[Math.ceil((share / top) * BARS.length) - 1])).join("");
}
