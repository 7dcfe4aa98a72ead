import { foldAll, isOver, pendingOf, type RunState, type RunSummary, type Store, UsageError } from "../core/index.ts";
import { checkedLimits, type ResolvedAgent } from "./config.ts";
import { type BoundDecision, checkedDecisions, decisionEvent } from "./decisions.ts";
import { deliver } from "./deliver.ts";
import { isBusy, withJournal } from "./journal.ts";
import type { SettleOptions } from "./options.ts";
import { requireOwnAgent } from "./ownership.ts";
import { findOwnRun, requireLatest } from "./run.ts";
import { Secrets } from "./secrets.ts";

/** Journals decisions and new limits without driving. A live driver takes the decisions through its inbox. */
export async function settleRun(
  agent: ResolvedAgent,
  store: Store,
  runId: string,
  options: SettleOptions,
): Promise<void> {
  const { threadId } = await findOwnRun(store, runId);
  const limits = checkedLimits(options.limits);
  const { events, from } = await store.readTail(threadId);
  const thread = foldAll(events, from);
  const { run } = thread;
  requireLatest(run?.runId, runId);
  if (!run) return;
  requireOwnAgent(agent, run, {});
  const decisions = await checkedDecisions(agent.handedTo(thread.config?.name ?? "") ?? agent, run, events, options);
  const areRepeats = decisions.length === 0 && Object.keys(options.decisions ?? {}).length > 0;
  if (areRepeats && !options.limits) return;
  if (isOver(run)) throw new UsageError(`The run ${runId} is over.`, "conflict");
  await agent.requirePrices(limits);
  const unanswered = (now: RunState | undefined): BoundDecision[] => {
    const pending = now?.runId === runId ? pendingOf(now) : [];
    return decisions.filter(({ callId, request }) =>
      pending.some((each) => each.id === callId && each.request === request),
    );
  };
  await deliver(
    store,
    { runId, threadId },
    {
      write: async (journal) => {
        const now = journal.state.run;
        const open = unanswered(now);
        if (now?.runId !== runId || isOver(now) || (decisions.length > 0 && open.length === 0)) return;
        const screening = {
          secrets: new Secrets(journal),
          // On use, because it needs the models, and a server that only settles may lack their keys.
          get redactor() {
            return agent.activeOn(journal.state, now).redactor;
          },
        };
        const made = await Promise.all(open.map((decision) => decisionEvent(screening, decision)));
        journal.record({ type: "run.resumed", queued: true, limits: options.limits && limits });
        for (const event of made) journal.record(event);
        await journal.flush();
      },
      messages: decisions,
      isDone: async () => {
        const now = foldAll(await store.readThread(threadId, { after: thread.seq }), thread).run;
        // Only decisions can go by the inbox. New limits, and a bare resume, wait for the driver to let go.
        return !options.limits && (decisions.length > 0 ? unanswered(now).length === 0 : !now?.ending);
      },
      listener: agent.options.onEvent,
    },
  );
}

/** The claim is what makes a timer fire once, however many servers find it due. */
export async function wakeRun(agent: ResolvedAgent, store: Store, { runId, threadId }: RunSummary): Promise<boolean> {
  return withJournal(store, threadId, { listeners: [agent.options.onEvent] }, async (journal) => {
    const { run } = journal.state;
    if (run?.runId !== runId || (run.ending?.wakeAt ?? Infinity) > Date.now()) return false;
    journal.record({ type: "run.resumed", queued: true });
    await journal.flush();
    return true;
  }).catch((error) => (isBusy(error) ? false : Promise.reject(error)));
}
