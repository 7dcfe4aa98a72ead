import { foldAll, isOver, pendingOf, resultOf } from "../../core/index.ts";
import { EXIT } from "../action.ts";
import { findRun, openStore } from "../database.ts";
import { type DecisionFlags, decisionsOf } from "../decision-flags.ts";
import { driveRun } from "../drive.ts";
import { type AgentFlags, limitsOf, type OutputFlags } from "../flags.ts";
import { agentToDrive } from "../forked-agent.ts";
import { loadAgent } from "../load-agent.ts";
import { printOutcome } from "../outcome.ts";
import { notice } from "../terminal/output.ts";

export async function resume(idOrPrefix: string, flags: AgentFlags & OutputFlags & DecisionFlags): Promise<number> {
  const store = await openStore(flags);
  try {
    const { runId } = await findRun(store, idOrPrefix);
    const { run } = foldAll(await store.readRun(runId));
    if (run && isOver(run)) {
      const result = resultOf(run);
      notice(`The run ${runId} was ${result.status} already, so nothing was done.`);
      printOutcome(result, flags);
      return EXIT[result.status];
    }
    const decisions = decisionsOf(flags, run ? pendingOf(run) : []);
    const denied = Object.keys(decisions).filter((id) => decisions[id]?.type === "deny");
    const { agent, close } = await loadAgent(flags, { allowFallback: true, store, carryOn: runId, denied });
    try {
      const driver = await agentToDrive(agent, runId, flags);
      return (await driveRun(driver, { resume: runId, decisions, limits: limitsOf(flags) }, flags)).exitStatus;
    } finally {
      await close();
    }
  } finally {
    await store.close();
  }
}
