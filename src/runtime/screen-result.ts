import {
  type CallState,
  failure,
  messageOf,
  type Observation,
  observationText,
  READ_RESULT_TOOL,
  type ToolOutcome,
  type ToolResult,
} from "../core/index.ts";
import { flagInstructions } from "../safety/index.ts";
import { hookContext, type Session } from "./session.ts";

/** The one gate between a tool's output and the journal: the hook, redaction, flagging and the size shown. */
export async function screenResult(session: Session, call: CallState, outcome: ToolOutcome): Promise<ToolResult> {
  const { agent, redactor, secrets, journal } = session;
  const raw = await afterHook(session, call, outcome.observation);
  const { value, counts } = await secrets.redact(redactor, [raw.ok ? raw.data : raw.error, raw.hint ?? ""] as const);
  const [content, hint] = value;
  const redacted = raw.ok ? { ...raw, data: content } : { ...raw, error: String(content) };
  const observation: Observation = hint ? { ...redacted, hint } : redacted;
  const text = observationText(observation);
  const flagged = outcome.untrusted ? flagInstructions(text) : [];
  const callsInStep = journal.thread.run.steps?.last.calls.length ?? 1;
  return {
    callId: call.call.id,
    observation,
    untrusted: outcome.untrusted || undefined,
    returnDirect: outcome.returnDirect,
    shownChars: call.tool === READ_RESULT_TOOL ? undefined : agent.charsToShow(text, callsInStep),
    flagged: flagged.length > 0 ? flagged : undefined,
    redacted: counts,
  };
}

async function afterHook(
  session: Session,
  { call, tool, input }: CallState,
  observation: Observation,
): Promise<Observation> {
  const { afterTool } = session.agent.options.hooks ?? {};
  if (!afterTool) return observation;
  try {
    const changed = await afterTool(structuredClone({ id: call.id, tool, input, observation }), hookContext(session));
    return changed && observation.ok
      ? { ...observation, data: JSON.parse(JSON.stringify(changed.data ?? null)) }
      : observation;
  } catch (error) {
    // The hook may be there to hold something back, so its failure must not let the result through.
    return failure(tool, "invalid_output", `${tool} ran, but its result was withheld: ${messageOf(error)}`);
  }
}
