import { withMasks } from "../adapters/agent-as-tool.ts";
import type { RunResult } from "../core/index.ts";
import type { OutputFlags } from "./flags.ts";
import { columnsOf, note, notice, print, printJson } from "./terminal/output.ts";
import { deadline } from "./terminal/text.ts";
import { pendingLines } from "./trace/pending.ts";

/** What follows the trace: the answer or the result on standard output, and what is pending on standard error. */
export function printOutcome(
  result: RunResult<unknown>,
  { json, quiet, full }: OutputFlags,
  pending = result.pending,
): void {
  const { status, reason, output, warnings, cutOff, wakeAt } = result;
  if (quiet) for (const { message } of warnings) notice(`warning: ${message}`);
  if (quiet && reason && reason.code !== "sleep") notice(`${status}: ${reason.message}`);
  if (quiet && wakeAt !== undefined) notice(`${status}: it wakes at ${deadline(wakeAt, Date.now())}.`);
  if (quiet && !json && cutOff) notice(`cut off: ${cutOff}`);
  if (!quiet && process.stdout.isTTY && (json || output !== undefined)) note([""]);
  if (json) printJson(result);
  else if (typeof output === "string") print(withMasks(output, result).trimEnd());
  else if (output !== undefined) printJson(output);
  if (status !== "waiting") return;
  for (const each of pending) note(pendingLines(each, { columns: columnsOf(process.stderr), full }));
}
