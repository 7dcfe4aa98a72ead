import { foldAll, isOver, pendingOf, type RunState, type Store, UsageError } from "../core/index.ts";
import { type Blueprint, checkedLimits } from "./config.ts";
import { type BoundDecision, checkedDecisions } from "./decisions.ts";
import { reach } from "./deliver.ts";
import type { SettleOptions } from "./options.ts";
import { requireOwnAgent } from "./ownership.ts";
import { findOwnRun, requireLatest } from "./run.ts";

/** Journals decisions and new limits without driving. A live driver takes the decisions through its inbox. */
export async function settleRun(agent: Blueprint, store: Store, runId: string, options: SettleOptions): Promise<void> {
  const { threadId } = await findOwnRun(store, runId);
  const limits = checkedLimits(options.limits);
  const load = async (): Promise<RunState | undefined> => foldAll(await store.readThread(threadId)).run;
  const run = await load();
  requireLatest(run?.runId, runId);
  if (!run || isOver(run)) throw new UsageError(`The run ${runId} is over.`, "conflict");
  requireOwnAgent(agent, run, {});
  const decisions = await checkedDecisions(agent, run, options);
  await agent.requirePrices(limits);
  const unanswered = (now: RunState | undefined): BoundDecision[] => {
    const pending = now?.runId === runId ? pendingOf(now) : [];
    return decisions.filter(({ callId, request }) =>
      pending.some((each) => each.id === callId && each.request === request),
    );
  };
  await reach(
    store,
    { runId, threadId },
    {
      inPerson: async (journal) => {
        const now = journal.state.run;
        const open = unanswered(now);
        if (now?.runId !== runId || isOver(now) || (decisions.length > 0 && open.length === 0)) return;
        journal.record({ type: "run.resumed", queued: true, limits: options.limits && limits });
        for (const { callId, decision, by } of open) journal.record({ type: "decision.made", callId, decision, by });
        await journal.flush();
      },
      messages: decisions,
      isDone: async () => {
        const now = await load();
        // Only decisions can go by the inbox. New limits, and a bare resume, wait for the driver to let go.
        return !options.limits && (decisions.length > 0 ? unanswered(now).length === 0 : !now?.ending);
      },
      listener: agent.options.onEvent,
    },
  );
}
