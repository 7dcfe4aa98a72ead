import { counted, type JournalEvent, type RunSummary, type Store } from "../../core/index.ts";
import { isBusy } from "../../runtime/journal.ts";
import { importAgent } from "../agent-file.ts";
import { withStore } from "../database.ts";
import { driveRun } from "../drive.ts";
import { BUILT_IN_AGENT } from "../earlier-run.ts";
import { EXIT, worstOf } from "../exit.ts";
import { type AgentFlags, limitsOf, type OutputFlags } from "../flags.ts";
import { loadAgent } from "../load-agent.ts";
import { reportError } from "../process.ts";
import { notice } from "../terminal/output.ts";

type Flags = AgentFlags & OutputFlags;

/** Carries on, one after another, this agent's runs whose time has come. With none it prints nothing, as cron likes. */
export function resumeDue(flags: Flags): Promise<number> {
  return withStore(flags, async (store) => {
    const own = flags.agent === undefined ? undefined : await importAgent(flags.agent);
    const all = { userId: flags.user, limit: Number.MAX_SAFE_INTEGER };
    const agent = own?.name ?? BUILT_IN_AGENT;
    const due = [...(await store.listRuns({ ...all, dueBy: Date.now() }))];
    // Last, so that a run which kills its process holds up no other.
    for (const run of await store.listRuns({ ...all, agent, status: "running", topLevel: true })) {
      if (!run.queued && wasWoken(await store.readRun(run.runId))) due.push(run);
    }
    const statuses: number[] = [];
    let others = 0;
    for (const run of due) {
      const status =
        run.agent === agent
          ? await wake(store, run, flags).catch((error) =>
              isBusy(error) ? EXIT.completed : reportError(error, run.runId),
            )
          : undefined;
      if (status === undefined) others++;
      else statuses.push(status);
      if (status === EXIT.cancelled) break;
    }
    await own?.options.memory?.close();
    if (others > 0 && !flags.quiet) notice(`Left for another --agent: ${counted(others, "due run")}.`);
    return worstOf(statuses);
  });
}

/** Such a run is running still, or its job was killed. The claim on its thread tells which. */
function wasWoken(events: readonly JournalEvent[]): boolean {
  const at = events.findLastIndex(({ type }) => type === "run.finished");
  const [ending, next] = [events[at], events.slice(at + 1).find(({ type }) => type === "run.resumed")];
  return ending?.type === "run.finished" && (ending.wakeAt ?? Infinity) <= (next?.at ?? 0);
}

/** Undefined if the run turns out to be another agent's. */
async function wake(store: Store, run: RunSummary, flags: Flags): Promise<number | undefined> {
  // Each run has its own models and root, so each gets its own agent.
  const { agent, limits, close } = await loadAgent(flags, {
    allowFallback: false,
    store,
    carryOn: run.runId,
    again: true,
  });
  try {
    if (!(await agent.owns(run))) return undefined;
    // The job of an earlier minute may have got to it meanwhile.
    const now = await store.getRun(run.runId);
    if (now?.status !== run.status || now.wakeAt !== run.wakeAt) return EXIT.completed;
    const job = { resume: run.runId, limits: limitsOf(flags, limits) };
    const { result, exitStatus } = await driveRun(agent, job, { ...flags, ask: false });
    return result.reason?.code === "sleep" ? EXIT.completed : exitStatus;
  } finally {
    await close();
  }
}
