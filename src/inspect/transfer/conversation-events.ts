import {
  type AgentConfig,
  DEFAULT_LIMITS,
  type Ending,
  type EventData,
  type JournalEvent,
  type NewEvent,
  observationText,
  type ToolSpec,
  textOf,
} from "../../core/index.ts";
import { UNNAMED } from "../../runtime/agent-id.ts";
import type { Conversation, Reply, Turn } from "../../runtime/history/read.ts";
import { historyEvents } from "../../runtime/history/record.ts";
import { flagInstructions } from "../../safety/index.ts";
import { FRAME_TOKENS } from "../../window/count.ts";
import { estimateRequest, estimateTokens } from "../../window/index.ts";

/** Why an imported run is `stopped`. */
export const LOG_ENDED = "log_ended";

export interface Origin {
  readonly threadId: string;
  runIdAt(position: number): string;
  /** The definitions that the log holds. */
  readonly tools: readonly ToolSpec[];
  readonly start: Omit<EventData["run.started"], "agent" | "input" | "limits">;
}

/** The journal that a conversation would have had here: a run for each of the user's messages, a step for each reply. */
export function conversationEvents({ turns, warnings }: Conversation, origin: Origin): JournalEvent[] {
  const starts = turns.flatMap(({ role }, index) => (role === "user" ? index : []));
  const opening = turns.slice(0, starts[0]);
  const instructions = textOf(opening.flatMap((turn) => (turn.role === "system" ? turn.parts : [])));
  // No model is named, because no provider has had the thread from us, and a fork may take it to any.
  const config: AgentConfig = {
    name: UNNAMED,
    instructions,
    tools: toolsOf(turns, origin),
    models: [],
    protocol: "auto",
  };
  const warningsAt = new Map<number, NewEvent[]>();
  for (const { turn, ...reason } of warnings) {
    const at = Math.max(turn, starts[0] ?? 0);
    warningsAt.set(at, [...(warningsAt.get(at) ?? []).slice(0, 9), { type: "warning.raised", ...reason }]);
  }

  const events: JournalEvent[] = [];
  const now = Date.now();
  let tokens = estimateRequest({ instructions, tools: origin.tools, messages: [] });
  for (const [position, start] of starts.entries()) {
    // A log has no times, and lists need the runs in order.
    const stamp = { threadId: origin.threadId, runId: origin.runIdAt(position), at: now - starts.length + position };
    const add = (more: readonly NewEvent[] = []): void => {
      for (const event of more) events.push({ ...event, ...stamp, seq: events.length + 1 });
    };
    const own = turns.slice(start, starts[position + 1]);
    const replies = own.filter((turn) => turn.role === "assistant");
    // So that a fork at any step has as many left as a new run.
    const limits = { ...DEFAULT_LIMITS, steps: DEFAULT_LIMITS.steps + replies.length };
    let step = 0;
    for (const [offset, turn] of own.entries()) {
      if (turn.role === "assistant") add(stepEvents(++step, turn, tokens));
      else if (turn.role === "system") add([{ type: "note.added", text: textOf(turn.parts) }]);
      else add([{ type: "run.started", ...origin.start, agent: UNNAMED, input: turn.parts, limits }]);
      if (events.length === 1) {
        add([{ type: "agent.configured", config }]);
        add(historyEvents(opening.filter(({ role }) => role === "assistant")));
      }
      add(warningsAt.get(start + offset));
      tokens += tokensOf(turn);
    }
    add([{ type: "run.finished", ...endingOf(replies.at(-1)) }]);
  }
  return events;
}

/** A log does not say what a tool does, so each counts as a write. */
export function importedTool(name: string, description = "", inputSchema: ToolSpec["inputSchema"] = {}): ToolSpec {
  return { name, description, inputSchema, effect: "write", approval: "always" };
}

function toolsOf(turns: readonly Turn[], { tools }: Origin): readonly ToolSpec[] {
  if (tools.length > 0) return tools;
  const called = turns.flatMap((turn) => (turn.role === "assistant" ? turn.calls.map(({ tool }) => tool) : []));
  return Array.from(new Set(called), (name) => importedTool(name));
}

function stepEvents(step: number, reply: Reply, inputTokens: number): NewEvent[] {
  const { text, reasoning } = reply;
  const calls = reply.calls.map(({ observation: _, ...call }) => call);
  const usage = { inputTokens, outputTokens: estimateTokens(writtenIn(reply) + (reasoning ?? "")), estimated: true };
  const results = reply.calls.map(({ observation }, index): NewEvent => {
    const flagged = flagInstructions(observationText(observation));
    const result = { observation, untrusted: true, ...(flagged.length > 0 && { flagged }) };
    return { type: "tool.finished", callId: `${step}.${index + 1}`, ...result };
  });
  return [{ type: "step.started", step }, { type: "model.replied", text, reasoning, calls, usage }, ...results];
}

function writtenIn({ text, calls }: Reply): string {
  return text + calls.map(({ tool, input }) => tool + JSON.stringify(input)).join("");
}

function tokensOf(turn: Turn): number {
  const said =
    turn.role === "assistant"
      ? [writtenIn(turn), ...turn.calls.map(({ observation }) => observationText(observation))]
      : [textOf(turn.parts)];
  return said.reduce((sum, text) => sum + FRAME_TOKENS + estimateTokens(text), 0);
}

function endingOf(last: Reply | undefined): Ending {
  if (last?.text && last.calls.length === 0) return { status: "completed", output: last.text };
  return { status: "stopped", reason: { code: LOG_ENDED, message: "The log holds no answer to this message." } };
}
