import { costOf, counted, formatCost, grouped, type Store, totalTokens, UsageError } from "../../core/index.ts";
import { diagnose } from "../../inspect/diagnosis/diagnose.ts";
import type { Opinion } from "../../inspect/diagnosis/opinion.ts";
import type { Check, Diagnosis, Finding, InputShare, TimeSpent, TokensSpent } from "../../inspect/diagnosis/types.ts";
import { findRun, withStore } from "../database.ts";
import { EXIT } from "../exit.ts";
import type { AgentFlags, StoreFlags } from "../flags.ts";
import { shellCommand, withoutPassword } from "../resume-command.ts";
import { table, wrap } from "../terminal/layout.ts";
import { columnsOf, print, printJson } from "../terminal/output.ts";
import { dotted, duration, safeLine } from "../terminal/text.ts";

export const LABELS = { cause: "Cause", warning: "Check", note: "Note" } as const;
const PARTS: Readonly<Record<InputShare["part"], string>> = {
  instructions: "instructions",
  definitions: "tool definitions",
  messages: "task and notes",
  replies: "earlier replies",
  results: "results of",
};
const CHECKS: Readonly<Record<Check, string>> = {
  replies: "unusable replies and failed requests",
  calls: "failed and refused calls",
  results: "cut or suspicious results",
  loops: "loops and limits",
  changes: "changes to the agent",
  arguments: "ids and amounts in writes",
  figures: "the answer's figures",
  claims: "its claims of actions",
  cache: "the provider's cache",
  subagents: "sub-agents' runs",
};
const WIDEST = 110;
const BAR_CELLS = 20;
const MOST_ROWS = 6;

export interface WhyFlags extends StoreFlags, Pick<AgentFlags, "model" | "baseUrl"> {
  readonly json?: boolean;
}

export async function why(idOrPrefix: string, flags: WhyFlags): Promise<number> {
  if (flags.baseUrl && !flags.model) throw new UsageError("--base-url goes with --model.");
  return withStore(flags, async (store) => {
    const { runId, parentRunId } = await findRun(store, idOrPrefix);
    const diagnosis = await diagnose(store, runId);
    // The findings are printed even if the model fails.
    const asked = flags.model && (await askOpinion(store, runId, flags).catch((error: Error) => error));
    const opinion = asked instanceof Error ? undefined : asked;
    const { summary, findings, time, tokens } = diagnosis;
    const sections = [[summary], ...findings.map(findingLines), checkLines(diagnosis), opinionLines(opinion)];
    sections.push(timeLines(time), tokenLines(tokens), nextCommands(diagnosis, flags, parentRunId !== undefined));
    if (flags.json) printJson({ ...diagnosis, opinion });
    else print(sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n"));
    if (asked instanceof Error) throw asked;
    return EXIT.completed;
  });
}

async function askOpinion(store: Store, runId: string, flags: WhyFlags): Promise<Opinion> {
  const { reviewerOf } = await import("../reviewer.ts");
  const { opinionOn } = await import("../../inspect/diagnosis/opinion.ts");
  return opinionOn(store, runId, await reviewerOf(flags));
}

export function paragraph(lead: string, text: string): string[] {
  const columns = columnsOf(process.stdout);
  const width = Number.isFinite(columns) ? Math.min(columns, WIDEST) - 5 : columns;
  return wrap(safeLine(text), width).map((line, index) => (index === 0 ? lead : " ".repeat(lead.length)) + line);
}

function checkLines({ checked, unchecked }: Diagnosis): string[] {
  const named = (checks: readonly Check[]): string[] => checks.map((check) => CHECKS[check]);
  const blind = [...named(unchecked), "whether the answer is right, and keeps to the instructions"];
  return [
    ...paragraph("", `Checked: ${named(checked).join("; ")}.`),
    ...paragraph("", `Not checked: ${blind.join("; ")}.`),
  ];
}

function opinionLines(opinion: Opinion | undefined): string[] {
  if (!opinion) return [];
  const { model, summary, points, usage } = opinion;
  return [
    dotted(
      `Opinion of ${safeLine(model)}, which may be wrong`,
      counted(totalTokens(usage), "token"),
      formatCost(usage),
    ),
    ...paragraph("  ", summary),
    ...points.flatMap(({ step, message, fix }) => [
      ...paragraph("  ", `Step ${step}: ${message}`),
      ...(fix ? paragraph("  → ", fix) : []),
    ]),
  ];
}

function findingLines(finding: Finding): string[] {
  const { severity, step, phase, message, fix } = finding;
  const code = safeLine(finding.code === "warning" ? finding.facts.warningCode : finding.code);
  const heading = dotted(`${LABELS[severity]}: ${code.replaceAll("_", " ")}`, step > 0 && `step ${step}`, phase);
  const stack = ("stack" in finding.facts && finding.facts.stack?.split("\n")) || [];
  return [
    heading,
    ...paragraph("  ", message),
    ...stack.map((line) => `    ${safeLine(line)}`),
    ...(fix ? paragraph("  → ", fix) : []),
  ];
}

function timeLines({ totalMs, modelMs, toolsMs, retriesMs, waitingMs, otherMs, byTool }: TimeSpent): string[] {
  // As for an imported run, whose log has no times.
  if (totalMs === 0) return [];
  const workingMs = totalMs - waitingMs;
  const slowest = byTool.slice(0, 3).filter(({ ms }) => ms > 0);
  const tools = slowest.map(({ tool, calls, ms }) => `${tool}${calls > 1 ? ` ×${calls}` : ""} ${duration(ms)}`);
  const rows: Share[] = [
    ["model", modelMs],
    ["tools", toolsMs, tools.join(", ")],
    ["failed requests", retriesMs],
    ["the rest", otherMs],
  ];
  const waited = waitingMs > 0 && `${duration(waitingMs)} waiting`;
  return [dotted(`Time: ${duration(workingMs)} working`, waited), ...shareLines(rows, workingMs, duration)];
}

function tokenLines({ total, input, byStep, summaries, repairs, subAgents }: TokensSpent): string[] {
  if (totalTokens(total) === 0) return [];
  const rows: Share[] = [
    ...input.slice(0, MOST_ROWS).map(({ part, tool, tokens }): Share => [`${PARTS[part]} ${tool ?? ""}`, tokens]),
    ["other input", input.slice(MOST_ROWS).reduce((sum, { tokens }) => sum + tokens, 0)],
    ["output", byStep.reduce((sum, { outputTokens }) => sum + outputTokens, 0)],
    ["summaries", summaries],
    ["repairs", repairs],
    ["sub-agents", subAgents],
  ];
  const heading = dotted(
    `Tokens: ${total.estimated ? "about " : ""}${grouped(total.inputTokens)} in, ${grouped(total.outputTokens)} out`,
    !!total.cachedTokens && `${percent(total.cachedTokens / total.inputTokens)} of the input cached`,
    !!total.reasoningTokens && counted(total.reasoningTokens, "reasoning token"),
    costOf(total) > 0 && formatCost(total),
  );
  return [heading, ...shareLines(rows, totalTokens(total), grouped)];
}

type Share = readonly [label: string, amount: number, detail?: string];

function shareLines(shares: readonly Share[], whole: number, format: (amount: number) => string): string[] {
  const shown = shares.filter(([, amount]) => amount > 0);
  const widest = Math.max(...shown.map(([, amount]) => format(amount).length));
  const rows = shown.map(([label, amount, detail = ""]) => [
    `  ${safeLine(label)}`,
    `${format(amount).padStart(widest)} ${percent(amount / whole).padStart(4)}`,
    "█".repeat(Math.round((amount / whole) * BAR_CELLS)) || "▏",
    safeLine(detail),
  ]);
  return table(rows, columnsOf(process.stdout));
}

function percent(share: number): string {
  return `${Math.round(share * 100)}%`;
}

/** For the first thing that went wrong, unless the run only needs a person or more time. */
function nextCommands({ runId, findings }: Diagnosis, { db, agent }: StoreFlags, isChild: boolean): string[] {
  const first = findings.find(({ severity, code }) => severity !== "note" && !["waiting", "unfinished"].includes(code));
  if (!first?.step) return [];
  const given = [...(db ? ["--db", withoutPassword(db)] : []), ...(agent ? ["--agent", agent] : [])];
  const command = (...words: string[]): string => `  ${shellCommand(["glassloop", ...words, ...given])}`;
  const step = String(first.step);
  return [
    `To read step ${step} (--request gives what the model was sent):`,
    command("show", runId, "--step", step),
    ...(isChild ? [] : ["To try a change from there:", command("fork", runId, "--at", step)]),
  ];
}
