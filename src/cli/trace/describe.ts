import {
  type CallState,
  costOf,
  counted,
  type Decision,
  findCall,
  formatCost,
  grouped,
  isOpen,
  type JournalEvent,
  listed,
  observationText,
  type Part,
  type RunState,
  type TaintSource,
  type ToolResult,
  type Usage,
} from "../../core/index.ts";
import { dotted, duration } from "../terminal/text.ts";
import type { Row } from "./rows.ts";

const COMPACTIONS = { mask: "hid old results", summary: "summarised old turns", slide: "dropped old turns" } as const;
/** Extra requests that raise a warning in the same words. */
const ALSO_WARNED = ["request_amended", "output_limit_lowered"];

/** The rows for one event. `run` is the state after it. */
export function rowsOf(event: JournalEvent, run: RunState): Row[] {
  switch (event.type) {
    case "run.started":
      return event.input.map(inputRow);
    case "history.ended":
      return [aside("history", `${counted(event.messages, "earlier message")} came before this task`)];
    case "run.forked":
      return [{ label: "forked", text: `from step ${event.step} of ${event.from}` }];
    case "message.received": {
      const steered = (row: Row): Row => ({ ...row, label: "steered", colour: "blue" });
      const by = event.by ? [aside("", `(by ${event.by})`)] : [];
      return [...event.input.map(inputRow).map((row) => (row.label === "task" ? steered(row) : row)), ...by];
    }
    case "agent.handedOff":
      return [{ label: "handoff", colour: "blue", text: `from ${event.from} to ${event.to}` }];
    case "memory.recalled":
      return event.memories.map(({ id, text }) => ({
        label: "recalled",
        colour: "magenta",
        text: `${id} ${text}`,
        lines: 2,
      }));
    case "examples.chosen":
      return event.examples.length === 0 ? [] : [aside("examples", `${event.examples.length} shown to the model`)];
    case "context.compacted": {
      const sizes = `${grouped(event.tokensBefore)} → ${grouped(event.tokensAfter)} tokens`;
      const text = `${dotted(COMPACTIONS[event.strategy], sizes)}\n${event.summary ?? ""}`;
      return [{ label: "compacted", colour: "magenta", text, lines: 4 }];
    }
    case "model.failed":
      return event.retryInMs === undefined
        ? []
        : [warning("retry", `in ${duration(event.retryInMs)}: ${event.reason.message}`)];
    case "model.replied":
      return replyRows(event, run);
    case "model.interrupted":
      return event.text.trim() ? [{ label: "cut off", colour: "yellow", text: event.text.trim() }] : [];
    case "aside.finished":
      return asideRows(event);
    case "images.omitted":
      return [warning("warning", `${counted(event.images.length, "image")} left out, as the provider refused`)];
    case "protocol.switched":
      return [warning("protocol", `${event.model} moves to ${event.protocol}: ${event.why}`)];
    case "output.checked":
      return "problem" in event ? [warning("output", `does not fit the schema: ${event.problem}`)] : [];
    case "hint.added":
    case "note.added":
      return [aside("note", event.text)];
    case "loop.noticed":
      return [warning("loop", event.message)];
    case "warning.raised":
      return [{ ...warning("warning", event.message), lines: undefined }];
    case "tool.checked":
      if (!event.verdict.ok || !event.verdict.input) return [];
      return [warning("changed", `${event.callId} by a hook, to ${JSON.stringify(event.verdict.input)}`)];
    case "tool.retried":
      return [warning("retry", `${event.callId} in ${duration(event.retryInMs)}: ${event.error}`)];
    case "tool.replaced":
      return [warning("fallback", `${event.callId} passes to ${event.tool}: ${event.error}`)];
    case "tool.started":
      return rerunRows(findCall(run, event.callId));
    case "tool.suspended": {
      const open = findCall(run, event.callId)?.children.filter(isOpen) ?? [];
      if (open.length === 0) return [];
      return [aside("suspended", `${event.callId} waits for ${listed(open.map(({ call }) => call.id))}`)];
    }
    case "tool.diverged":
      return [warning("diverged", `${event.callId} ${event.why}`)];
    case "input.requested": {
      const refusal = event.problem && `the last was refused: ${event.problem}`;
      return [warning("input", dotted(`${event.callId} waits for ${event.name}`, refusal, lapseText(event)))];
    }
    case "tool.finished": {
      const { startedAt, subagent, kind, children = [] } = findCall(run, event.callId) ?? {};
      if (kind === "sleep" && event.observation.ok) return [aside("woke", event.callId)];
      // A call with children may have started many times, and the last says little of how long it took.
      const isTimed = startedAt !== undefined && !subagent && children.length === 0;
      return resultRows(event, isTimed && duration(event.at - startedAt));
    }
    case "tool.reported":
      return resultRows(event, "came late");
    case "approval.requested":
      return [warning("approval", dotted(`${event.callId} ${event.why}`, lapseText(event)))];
    case "approval.granted":
      return [{ label: "decision", colour: "blue", text: `${event.callId} approved by the rule ${event.rule}` }];
    case "outcome.lost":
      return [warning("unknown", `${event.callId} ${event.why}`)];
    case "decision.made": {
      const text = `${event.callId} ${decisionText(event.decision)}${event.by ? ` (by ${event.by})` : ""}`;
      return [{ label: "decision", colour: "blue", text, lines: 4 }];
    }
    default:
      return [];
  }
}

export function usageText(usage: Usage): string {
  const about = usage.estimated ? "~" : "";
  const cached = usage.cachedTokens ? ` (${grouped(usage.cachedTokens)} cached)` : "";
  const tokens = `${about}${grouped(usage.inputTokens)} tokens in${cached}, ${about}${grouped(usage.outputTokens)} out`;
  return dotted(usage.inputTokens + usage.outputTokens > 0 && tokens, costText(usage));
}

export function costText(usage: Usage): string | undefined {
  return costOf(usage) > 0 ? formatCost(usage) : undefined;
}

export function sourceText({ kind, name, callId }: TaintSource): string {
  if (kind === "tool") return callId ? `${name} (${callId})` : name;
  return kind === "memory" ? `the memory ${name}` : name;
}

export function warning(label: string, text: string): Row {
  return { label, text, colour: "yellow", lines: 4 };
}

function aside(label: string, text: string): Row {
  return { label, text, textColour: "dim", lines: 4 };
}

function lapseText({ expiresAt, at }: { readonly expiresAt?: number; readonly at: number }): string | undefined {
  return expiresAt === undefined ? undefined : `lapses in ${duration(Math.max(0, expiresAt - at))}`;
}

function rerunRows(call: CallState | undefined): Row[] {
  const earlier = call?.children.slice(call.firstChild) ?? [];
  if (!call || earlier.length === 0) return [];
  const kept = earlier.filter((child) => !isOpen(child) && child.kind !== "once").length;
  const answered = kept > 0 ? `, with ${counted(kept, "call")} answered from the journal` : "";
  return [aside("again", `${call.call.id} ${call.tool} runs from its start${answered}`)];
}

/** A reason whose code is the purpose says why the request was sent, not that it failed. */
function asideRows({ purpose, reason }: JournalEvent<"aside.finished">): Row[] {
  if (!reason || ALSO_WARNED.includes(reason.code)) return [];
  if (reason.code === purpose) return [aside("note", reason.message)];
  return [warning("warning", `the ${purpose} request failed: ${reason.message}`)];
}

function inputRow(part: Part): Row {
  if (part.type === "image") return aside("image", part.source ?? (part.url.startsWith("data:") ? "inline" : part.url));
  if (part.untrusted) return aside("attached", dotted(part.source, counted(part.text.length, "character")));
  return { label: "task", text: part.text, lines: 6 };
}

function replyRows(
  { reasoning, text, calls, repairs = [], fault }: JournalEvent<"model.replied">,
  run: RunState,
): Row[] {
  const rows: Row[] = [];
  if (reasoning?.trim()) rows.push(aside("thinking", reasoning.trim()));
  // Without calls the text is the answer, which goes to standard output.
  if (text.trim() && (calls.length > 0 || fault)) rows.push({ label: "thought", text: text.trim(), lines: 8 });
  for (const { message } of repairs) rows.push(warning("repair", message));
  if (fault) rows.push(warning("unusable", fault.message));
  for (const { call } of run.step?.calls ?? []) {
    rows.push({
      label: "action",
      colour: "cyan",
      text: `${call.id} ${call.tool} ${JSON.stringify(call.input)}`,
      lines: 4,
    });
  }
  return rows;
}

function resultRows(
  { callId, observation, rehearsed, redacted = {}, flagged = [] }: ToolResult,
  timing: string | false,
): Row[] {
  const said = observation.ok ? observationText(observation) : observation.error;
  const lead = `${callId} ${observation.ok ? "✓" : "✗"}${timing ? ` (${timing})` : ""}`;
  const rows: Row[] = [
    rehearsed
      ? { label: "dry run", colour: "yellow", text: `${callId} nothing was written\n${said}`, diff: true }
      : { label: "observation", colour: observation.ok ? "green" : "red", text: `${lead} ${said}`, lines: 4 },
  ];
  for (const { name, mediaType, data } of (observation.ok && observation.attachments) || []) {
    const size = counted(Buffer.byteLength(data, "base64"), "byte");
    rows.push({ label: "attachment", colour: "magenta", text: dotted(name, mediaType, size), lines: 2 });
  }
  if (observation.hint && !rehearsed) rows.push(aside("hint", observation.hint));
  const kinds = Object.entries(redacted).map(([kind, count]) => `${count} × ${kind}`);
  if (kinds.length > 0) rows.push({ label: "redacted", colour: "magenta", text: kinds.join(", ") });
  for (const passage of flagged)
    rows.push({ label: "flagged", colour: "red", text: `reads like an instruction: ${passage}`, lines: 2 });
  return rows;
}

function decisionText(decision: Decision): string {
  switch (decision.type) {
    case "approve": {
      const edit = decision.input ? ` as ${JSON.stringify(decision.input)}` : "";
      return `approved${edit}${decision.remember ? `, and the ${decision.remember} is allowed for this thread` : ""}`;
    }
    case "deny":
      return decision.reason ? `denied: ${decision.reason}` : "denied";
    case "input":
      return `gave ${JSON.stringify(decision.data)}`;
    case "answer":
      return `answered: ${decision.text}`;
    case "happened":
      return "it did happen";
    case "retry":
      return "run it again";
  }
}
