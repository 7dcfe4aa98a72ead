import {
  type CallState,
  cloneJson,
  failure,
  type Json,
  messageOf,
  type Observation,
  observationText,
  READ_RESULT_TOOL,
  sliceText,
  type ToolOutcome,
  type ToolResult,
} from "../../core/index.ts";
import { flagInstructions } from "../../safety/index.ts";
import { toJson } from "../../tools/to-json.ts";
import { checkedChange } from "../known-options.ts";
import { redactText, runContext, type Session, warn } from "../session.ts";

const STACK_LINES = 60;
const STACK_LINE_CHARS = 300;

/** The one gate between a tool's output and the journal: the hook, redaction, flagging and the size shown. */
export async function screenResult(session: Session, call: CallState, outcome: ToolOutcome): Promise<ToolResult> {
  const { agent, redactor, secrets, journal } = session;
  const raw = await afterHook(session, call, outcome.observation);
  const attached = (raw.ok && raw.attachments) || [];
  const said = [raw.ok ? raw.data : raw.error, raw.hint ?? "", ...attached.map(({ name }) => name)] as const;
  // A stored result has been redacted whole. A page of it that starts in mid-line could match what the whole did not.
  const isStored = call.tool === READ_RESULT_TOOL && raw === outcome.observation;
  const { value, counts } = isStored ? { value: said, counts: undefined } : await secrets.redact(redactor, said);
  const [content, hint, ...names] = value;
  const attachments = attached.map((each, index) => ({ ...each, name: names[index] ?? "" }));
  const redacted = raw.ok
    ? { ...raw, data: content, ...(attached.length > 0 && { attachments }) }
    : { ...raw, error: String(content) };
  const observation: Observation = hint ? { ...redacted, hint } : redacted;
  // A child's result goes to code, which neither follows instructions nor has a window.
  const text = call.parentId === undefined ? observationText(observation) : "";
  const flagged = outcome.untrusted ? flagInstructions(text) : [];
  const isShown = call.tool !== READ_RESULT_TOOL && call.parentId === undefined;
  return {
    callId: call.call.id,
    observation,
    untrusted: outcome.untrusted || undefined,
    returnDirect: outcome.returnDirect,
    shownChars: isShown ? agent.charsToShow(text, journal.thread) : undefined,
    display: raw.ok && !call.kind ? await displayOf(session, call.tool, raw.data) : undefined,
    flagged: flagged.length > 0 ? flagged : undefined,
    redacted: counts,
    stack: await screenStack(session, outcome),
  };
}

/** Cut only after redaction, or the cut could leave half a key that no rule knows. */
export async function screenStack(session: Session, { stack }: ToolOutcome): Promise<string | undefined> {
  if (stack === undefined) return undefined;
  const lines = (await redactText(session, stack)).split("\n");
  const frames = lines.map((line) => sliceText(line, 0, STACK_LINE_CHARS));
  const half = STACK_LINES / 2;
  return (frames.length > STACK_LINES ? [...frames.slice(0, half), "…", ...frames.slice(-half)] : frames).join("\n");
}

/** A `show` that throws shows nothing, and costs the model nothing. */
async function displayOf(session: Session, tool: string, data: Json): Promise<Json | undefined> {
  const { show, spec } = session.agent.toolbox.get(tool) ?? {};
  // A dry run's result is the preview, which is only for those who may approve.
  const isPreview = session.journal.thread.run.policy.dryRun && spec?.effect === "write";
  if (!show || isPreview) return undefined;
  let display: Json;
  try {
    const shown = await show(cloneJson(data));
    if (shown === undefined) return undefined;
    display = toJson(shown);
  } catch (error) {
    const message = await redactText(session, `The show function of ${tool} failed: ${messageOf(error)}`);
    warn(session, { code: "show_failed", message });
    return undefined;
  }
  return (await session.secrets.redact(session.redactor, display)).value;
}

async function afterHook(
  session: Session,
  { call, tool, input, kind }: CallState,
  observation: Observation,
): Promise<Observation> {
  const { afterTool } = session.agent.options.hooks ?? {};
  if (!afterTool || kind) return observation;
  try {
    const subject = structuredClone({ id: call.id, tool, input, observation });
    const changed = checkedChange("afterTool", await afterTool(subject, runContext(session)));
    return changed && observation.ok ? { ...observation, data: toJson(changed.data) } : observation;
  } catch (error) {
    // The hook may be there to hold something back, so its failure must not let the result through.
    return failure(tool, "invalid_output", `${tool} ran, but its result was withheld: ${messageOf(error)}`);
  }
}
