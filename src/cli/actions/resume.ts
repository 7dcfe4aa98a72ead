import { isOver, pendingOf, type RunState, UsageError } from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import { findRun, openStore } from "../database.ts";
import { type DecisionFlags, decisionsOf } from "../decision-flags.ts";
import { driveRun, requestsOf } from "../drive.ts";
import { EXIT } from "../exit.ts";
import { type AgentFlags, limitsOf, type OutputFlags, type StartFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { printOutcome } from "../outcome.ts";
import { notice } from "../terminal/output.ts";
import { readTranscript } from "../transcript.ts";

type ResumeFlags = AgentFlags &
  OutputFlags &
  DecisionFlags &
  Pick<StartFlags, "thread" | "handOver"> & { readonly due?: boolean };

const FOR_ONE_RUN = "approve deny reason edit remember answer input inputFile happened retry thread handOver";

export async function resume(idOrPrefix: string | undefined, flags: ResumeFlags): Promise<number> {
  if (!flags.due && idOrPrefix !== undefined) return resumeOne(idOrPrefix, flags);
  if (!flags.due) throw new UsageError("Name the run, or pass --due. `glassloop runs` lists the runs.");
  if (idOrPrefix !== undefined || FOR_ONE_RUN.split(" ").some((name) => name in flags)) {
    throw new UsageError("--due takes no run, thread or decision: it carries on all the runs whose time has come.");
  }
  return (await import("./resume-due.ts")).resumeDue(flags);
}

async function resumeOne(idOrPrefix: string, flags: ResumeFlags): Promise<number> {
  const store = await openStore(flags);
  try {
    const { runId, threadId } = await findRun(store, idOrPrefix);
    if ((flags.thread ?? threadId) !== threadId) {
      throw new UsageError(`The run ${runId} is in the thread ${threadId}, not ${flags.thread}.`);
    }
    const { thread, result } = await readTranscript(store, { threadId, runId });
    const { run } = thread;
    if (run && result && isOver(run)) {
      notice(`The run ${runId} was ${result.status} already, so nothing was done.`);
      printOutcome(result, flags);
      return EXIT[result.status];
    }
    const pending = run ? pendingOf(run) : [];
    const decisions = await decisionsOf(flags, pending);
    const denied = Object.keys(decisions).filter((id) => decisions[id]?.type === "deny");
    const { agent, close } = await loadAgent(flags, { allowFallback: true, store, carryOn: runId, denied });
    try {
      checkForksModel(agent, run, flags);
      const job = {
        resume: runId,
        decisions,
        requests: requestsOf(pending),
        limits: limitsOf(flags, run?.limits),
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

/** The runtime would go on with the fork's own model, whatever the flags say. */
function checkForksModel({ models }: Agent<unknown>, run: RunState | undefined, flags: AgentFlags): void {
  const own = run?.overrides?.model;
  if (!run || own === undefined || !(flags.model ?? flags.baseUrl) || models[0]?.id === own) return;
  const advice = `To try ${models[0]?.id}, fork it: glassloop fork ${run.runId} --at STEP, with these flags.`;
  throw new UsageError(`This fork was made with ${own}, and keeps it to its end. ${advice}`, "conflict");
}
