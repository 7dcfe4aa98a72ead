import { type EarlierMessage, type Json, type JsonObject, type NewEvent, observationText } from "../../core/index.ts";
import { screenParts } from "../input.ts";
import { type Session, warn } from "../session.ts";
import type { Conversation, Reply, Turn } from "./read.ts";

const MOST_WARNINGS = 10;

/** All that an earlier assistant said is redacted with its results, since it read them whole and may repeat them. */
export async function screenTurns(
  session: Pick<Session, "secrets" | "redactor">,
  turns: readonly Turn[],
): Promise<Turn[]> {
  const replies = turns.filter((turn) => turn.role === "assistant");
  // In one pass, so that a value which only a later result gives away is hidden in the earlier ones too.
  const { value } = await session.secrets.redact(session.redactor, replies.map(contentOf));
  const redacted = new Map(replies.map((reply, index) => [reply, withContent(reply, value[index] as Content)]));
  const screened: Turn[] = [];
  for (const turn of turns) {
    if (turn.role === "assistant") screened.push(redacted.get(turn) as Reply);
    else screened.push({ ...turn, parts: await screenParts(session, turn.parts) });
  }
  return screened;
}

/** Lists, because a member's name would be a label to the rules that look for one. */
type Content = [text: string, reasoning: string, calls: [input: JsonObject, problem: string, result: Json][]];

function contentOf({ text, reasoning = "", calls }: Reply): Content {
  const results = calls.map(({ input, problem = "", observation }): Content[2][number] => [
    input,
    problem,
    observation.ok ? observation.data : observation.error,
  ]);
  return [text, reasoning, results];
}

function withContent(reply: Reply, [text, reasoning, results]: Content): Reply {
  const calls = reply.calls.map(({ observation, ...call }, index) => {
    const [input, problem, data] = results[index] as Content[2][number];
    const result = observation.ok ? { ...observation, data } : { ...observation, error: String(data) };
    return { ...call, input, ...(problem && { problem }), observation: result };
  });
  return { role: "assistant", text, ...(reasoning && { reasoning }), calls };
}

/** `charsToShow` gives how much of a long result the model is shown. */
export function historyEvents(turns: readonly Turn[], charsToShow?: (text: string) => number | undefined): NewEvent[] {
  const messages = turns.flatMap((turn): EarlierMessage[] => {
    if (turn.role !== "assistant") return [turn];
    if (!turn.text && turn.calls.length === 0) return [];
    const results = turn.calls.map(({ observation }): EarlierMessage => {
      const shownChars = charsToShow?.(observationText(observation));
      return { role: "tool", observation, shownChars };
    });
    return [{ ...turn, calls: turn.calls.map(({ observation: _, ...call }) => call) }, ...results];
  });
  if (messages.length === 0) return [];
  const added = messages.map((message): NewEvent => ({ type: "history.added", message }));
  return [...added, { type: "history.ended", messages: messages.length }];
}

/** Follows the first run's start, in the same commit. */
export function recordHistory(session: Session, { turns, warnings }: Conversation): void {
  const { agent, journal } = session;
  // An agent with no tools has none with which to read on.
  const canReadOn = journal.thread.config?.tools.length;
  const events = historyEvents(turns, (text) => (canReadOn ? agent.charsToShow(text, journal.thread) : undefined));
  for (const event of events) journal.record(event);
  const distinct = new Map(warnings.map((warning) => [warning.message, warning]));
  for (const warning of [...distinct.values()].slice(0, MOST_WARNINGS)) warn(session, warning);
}
