import { withMasks } from "../../adapters/agent-as-tool.ts";
import type { Pending } from "../../core/index.ts";
import { deadline } from "../terminal/text.ts";
import { sourceText } from "./describe.ts";
import { heading, type Layout, layOut, type Row } from "./rows.ts";

const TITLES = {
  approval: "needs approval",
  question: "asks you",
  input: "waits for input",
  code_changed: "has changed since this call began",
  unknown_outcome: "may or may not have taken effect",
};
const LINES_BESIDE_A_PREVIEW = 4;

export function titleOf({ id, type, tool }: Pending): string {
  return `${id} ${type === "question" ? "The agent" : tool} ${TITLES[type]}`;
}

/** All that a person needs to settle one request. Only what a preview repeats is ever shortened. */
export function pendingLines(pending: Pending, layout: Layout): string[] {
  return [
    "",
    ...heading("yellow", titleOf(pending), "", layout),
    ...rowsOf(pending).flatMap((row) => layOut(revealed({ ...row, text: withMasks(row.text, pending) }), layout)),
  ];
}

function rowsOf(pending: Pending): Row[] {
  if (pending.type === "question") return [{ label: "question", text: pending.question }];
  const hasPreview = pending.type === "approval" && pending.preview !== undefined;
  const rows: Row[] = [
    pending.type === "input" ? { label: "input", text: pending.name } : { label: "why", text: pending.why },
    ...Object.entries(pending.input).map(([name, value], at) => ({
      label: at === 0 ? "arguments" : "",
      // Quoted, so that a line break in one value cannot pass for another argument.
      text: `${name}: ${JSON.stringify(value)}`,
      lines: hasPreview ? LINES_BESIDE_A_PREVIEW : undefined,
    })),
  ];
  if ("expiresAt" in pending && pending.expiresAt !== undefined) {
    const label = pending.expiresAt > Date.now() ? "lapses" : "lapsed";
    rows.push({ label, colour: "yellow", text: deadline(pending.expiresAt, Date.now()) });
  }
  if (pending.type === "input") {
    const { $schema: _dialect, ...schema } = pending.schema ?? {};
    if (pending.schema) rows.push({ label: "schema", text: JSON.stringify(schema) });
    if (pending.problem) rows.push({ label: "refused", colour: "red", text: pending.problem });
  }
  if (pending.type !== "approval") return rows;
  const { validated, address, preview, taintedBy = [], taintedValues = [] } = pending;
  if (validated !== undefined) rows.push({ label: "runs with", text: JSON.stringify(validated) });
  if (address) rows.push({ label: "address", text: address });
  if (preview) rows.push({ label: "preview", text: preview, diff: true });
  if (taintedBy.length > 0)
    rows.push({ label: "tainted by", colour: "red", text: taintedBy.map(sourceText).join(", ") });
  for (const { path, value, source } of taintedValues) {
    const text = `${path} came from ${sourceText(source)}: ${JSON.stringify(value)}`;
    rows.push({ label: "untrusted", colour: "red", text, lines: 2 });
  }
  return rows;
}

/** Characters without a shape could carry data out in a call that looks harmless. */
function revealed(row: Row): Row {
  const spell = (character: string): string => `\\u{${character.codePointAt(0)?.toString(16)}}`;
  return { ...row, text: row.text.replace(/\p{Default_Ignorable_Code_Point}/gu, spell) };
}
