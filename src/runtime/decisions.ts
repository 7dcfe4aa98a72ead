import {
  type Decision,
  decisionProblem,
  findCall,
  type InboxMessage,
  type JournalEvent,
  type NewEvent,
  type Pending,
  pendingOf,
  type RunState,
  sameJson,
  UsageError,
} from "../core/index.ts";
import { placeholdersIn } from "../safety/index.ts";
import { validatorOf } from "../tools/schema.ts";
import type { ResolvedAgent } from "./config.ts";
import { storable } from "./input.ts";
import type { SettleOptions } from "./options.ts";
import type { Session } from "./session.ts";

export type BoundDecision = Extract<InboxMessage, { type: "decision" }>;

/**
 * Binds each decision to the request that it answers. One bad decision refuses them all, and the run still waits.
 * Input that `events` show to have been given already is left out, since webhooks are sent again.
 */
export async function checkedDecisions(
  agent: ResolvedAgent,
  run: RunState,
  events: readonly JournalEvent[],
  { decisions = {}, requests, by }: SettleOptions,
): Promise<BoundDecision[]> {
  const pending = pendingOf(run);
  const bound: BoundDecision[] = [];
  for (const [callId, decision] of Object.entries(storable(agent, decisions, "A decision"))) {
    const asked = pending.find(({ id }) => id === callId);
    if (!asked && events.some((event) => event.runId === run.runId && isSameInput(event, callId, decision))) continue;
    if (!asked) {
      const open =
        pending.length > 0 ? `It waits for ${pending.map(({ id }) => id).join(", ")}.` : "It waits for nothing.";
      throw new UsageError(`The run ${run.runId} has no pending call ${callId}. ${open}`, "conflict");
    }
    if ((requests?.[callId] ?? asked.request) !== asked.request) {
      throw new UsageError(`The call ${callId} has asked again since. Look at it once more.`, "conflict");
    }
    if ("expiresAt" in asked && asked.expiresAt !== undefined && asked.expiresAt <= Date.now()) {
      const when = new Date(asked.expiresAt).toISOString();
      throw new UsageError(`The request ${callId} lapsed at ${when}. Resume the run to let it go on.`, "conflict");
    }
    const problem = decisionProblem(asked, decision) ?? (await misfit(agent, run, asked, decision));
    if (problem) throw new UsageError(problem, "invalid", { facts: { problem: "decision" } });
    bound.push({ type: "decision", runId: run.runId, callId, request: asked.request, decision, by });
  }
  return bound;
}

/** The journal has input redacted, and then only its having been given can be compared. */
export function isSameInput(event: JournalEvent, callId: string, decision: Decision): boolean {
  if (event.type !== "decision.made" || event.callId !== callId) return false;
  if (event.decision.type !== "input" || decision?.type !== "input") return false;
  return sameJson(event.decision.data, decision.data) || placeholdersIn(event.decision.data).length > 0;
}

/** How the data of a decision fails its schema, as far as that can be told without running the call. */
async function misfit(
  agent: ResolvedAgent,
  run: RunState,
  asked: Pending,
  decision: Decision,
): Promise<string | undefined> {
  if (decision.type === "input" && asked.type === "input" && asked.schema) {
    const checked = await validatorOf(asked.schema)(structuredClone(decision.data));
    return checked.ok ? undefined : `The input does not fit ${asked.name}: ${checked.problem}`;
  }
  // A sub-agent's arguments, and those that hold placeholders, are validated when the call is checked again.
  if (decision.type !== "approve" || !decision.input || !findCall(run, asked.id)) return undefined;
  if (placeholdersIn(decision.input).length > 0) return undefined;
  const checked = await agent.toolbox.get(asked.tool)?.validate(structuredClone(decision.input));
  return checked?.ok === false ? `The edited arguments do not fit ${asked.tool}: ${checked.problem}` : undefined;
}

/** Input is a stranger's text, so it is redacted like a tool's result before it is stored. */
export async function decisionEvent(
  session: Pick<Session, "secrets" | "redactor">,
  { callId, decision, by }: BoundDecision,
): Promise<NewEvent<"decision.made">> {
  if (decision.type !== "input") return { type: "decision.made", callId, decision, by };
  const { value: data } = await session.secrets.redact(session.redactor, decision.data);
  return { type: "decision.made", callId, decision: { type: "input", data }, by };
}
