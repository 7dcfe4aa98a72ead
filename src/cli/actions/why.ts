import { counted, grouped, totalTokens } from "../../core/index.ts";
import { diagnose } from "../../inspect/diagnosis/diagnose.ts";
import type { Diagnosis, Finding, InputShare, TimeSpent, TokensSpent } from "../../inspect/diagnosis/types.ts";
import { findRun, withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { shellCommand, withoutPassword } from "../resume-command.ts";
import { table, wrap } from "../terminal/layout.ts";
import { columnsOf, print, printJson } from "../terminal/output.ts";
import { dotted, duration, safeLine } from "../terminal/text.ts";

const LABELS = { cause: "Cause", warning: "Check", note: "Note" } as const;
const PARTS: Readonly<Record<InputShare["part"], string>> = {
  instructions: "instructions",
  definitions: "tool definitions",
  messages: "task and notes",
  replies: "earlier replies",
  results: "results of",
};
const WIDEST = 110;
const BAR_CELLS = 20;
const MOST_ROWS = 6;

export async function why(idOrPrefix: string, flags: StoreFlags & { readonly json?: boolean }): Promise<void> {
  const { diagnosis, isChild } = await withStore(flags, async (store) => {
    const { runId, parentRunId } = await findRun(store, idOrPrefix);
    return { diagnosis: await diagnose(store, runId), isChild: parentRunId !== undefined };
  });
  if (flags.json) return printJson(diagnosis);
  const { summary, findings, time, tokens } = diagnosis;
  const sections = [[summary], ...findings.map(findingLines), timeLines(time), tokenLines(tokens)];
  sections.push(nextCommands(diagnosis, flags, isChild));
  print(sections.flatMap((lines) => (lines.length > 0 ? lines.join("\n") : [])).join("\n\n"));
}

function findingLines(finding: Finding): string[] {
  const { severity, step, phase, message, fix } = finding;
  const code = safeLine(finding.code === "warning" ? finding.facts.warningCode : finding.code);
  const columns = columnsOf(process.stdout);
  const width = Number.isFinite(columns) ? Math.min(columns, WIDEST) - 5 : columns;
  const paragraph = (lead: string, text: string): string[] =>
    wrap(safeLine(text), width).map((line, index) => (index === 0 ? lead : " ".repeat(lead.length)) + line);
  const heading = dotted(`${LABELS[severity]}: ${code.replaceAll("_", " ")}`, step > 0 && `step ${step}`, phase);
  return [heading, ...paragraph("  ", message), ...(fix ? paragraph("  → ", fix) : [])];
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
    !!total.costUsd && `$${Number(total.costUsd.toPrecision(3))}`,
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
