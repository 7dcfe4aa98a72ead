import { isOver, pendingOf, Transcript, UsageError } from "../../core/index.ts";
import { findRun, openStore } from "../database.ts";
import { type DecisionFlags, decisionsOf } from "../decision-flags.ts";
import { driveRun, requestsOf } from "../drive.ts";
import { EXIT } from "../exit.ts";
import { type AgentFlags, limitsOf, type OutputFlags, type StartFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { printOutcome } from "../outcome.ts";
import { notice } from "../terminal/output.ts";

type ResumeFlags = AgentFlags & OutputFlags & DecisionFlags & Pick<StartFlags, "thread" | "handOver">;

export async function resume(idOrPrefix: string, flags: ResumeFlags): Promise<number> {
  const store = await openStore(flags);
  try {
    const { runId, threadId } = await findRun(store, idOrPrefix);
    if ((flags.thread ?? threadId) !== threadId) {
      throw new UsageError(`The run ${runId} is in the thread ${threadId}, not ${flags.thread}.`);
    }
    const { thread, result } = new Transcript(await store.readRun(runId));
    const { run } = thread;
    if (run && result && isOver(run)) {
      notice(`The run ${runId} was ${result.status} already, so nothing was done.`);
      printOutcome(result, flags);
      return EXIT[result.status];
    }
    const pending = run ? pendingOf(run) : [];
    const decisions = decisionsOf(flags, pending);
    const denied = Object.keys(decisions).filter((id) => decisions[id]?.type === "deny");
    const { agent, close } = await loadAgent(flags, { allowFallback: true, store, carryOn: runId, denied });
    try {
      const job = {
        resume: runId,
        decisions,
        requests: requestsOf(pending),
        limits: limitsOf(flags),
        handOver: flags.handOver,
      };
      return (await driveRun(agent, job, flags)).exitStatus;
    } finally {
      await close();
    }
  } finally {
    await store.close();
  }
}
