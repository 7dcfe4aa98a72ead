import { decisionProblem, type InboxMessage, pendingOf, type RunState, UsageError } from "../core/index.ts";
import { placeholdersIn } from "../safety/index.ts";
import type { Blueprint } from "./config.ts";
import { storable } from "./input.ts";
import type { SettleOptions } from "./options.ts";

export type BoundDecision = Extract<InboxMessage, { type: "decision" }>;

/** Binds each decision to the request that it answers. One bad decision refuses them all, and the run still waits. */
export async function checkedDecisions(
  agent: Blueprint,
  run: RunState,
  { decisions = {}, requests, by }: SettleOptions,
): Promise<BoundDecision[]> {
  const pending = pendingOf(run);
  const bound: BoundDecision[] = [];
  for (const [callId, decision] of Object.entries(storable(agent, decisions, "A decision"))) {
    const asked = pending.find(({ id }) => id === callId);
    if (!asked) {
      const open =
        pending.length > 0 ? `It waits for ${pending.map(({ id }) => id).join(", ")}.` : "It waits for nothing.";
      throw new UsageError(`The run ${run.runId} has no pending call ${callId}. ${open}`, "conflict");
    }
    if ((requests?.[callId] ?? asked.request) !== asked.request) {
      throw new UsageError(`The call ${callId} has asked again since. Look at it once more.`, "conflict");
    }
    const problem = decisionProblem(asked, decision);
    if (problem) throw new UsageError(problem);
    // A sub-agent's arguments, and those that hold placeholders, are validated when the call is checked again.
    if (
      decision.type === "approve" &&
      decision.input &&
      !callId.includes("/") &&
      !placeholdersIn(decision.input).length
    ) {
      const checked = await agent.toolbox.get(asked.tool)?.validate(structuredClone(decision.input));
      if (checked?.ok === false)
        throw new UsageError(`The edited arguments do not fit ${asked.tool}: ${checked.problem}`);
    }
    bound.push({ type: "decision", runId: run.runId, callId, request: asked.request, decision, by });
  }
  return bound;
}
