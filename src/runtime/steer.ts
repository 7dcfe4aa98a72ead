import { foldAll, type Json, type Part, type Store, UsageError } from "../core/index.ts";
import { closeRun } from "./cancel.ts";
import { localTime } from "./clock.ts";
import type { ResolvedAgent } from "./config.ts";
import { deliver } from "./deliver.ts";
import { checkIds, newId, partsOf, screenParts } from "./input.ts";
import type { Journal } from "./journal.ts";
import type { Input, Steered, SteerOptions } from "./options.ts";
import { requireOwnAgent } from "./ownership.ts";
import { carryOn, findOwnRun } from "./run.ts";
import { Secrets } from "./secrets.ts";
import { recordNextRun } from "./start.ts";

/** Gets the user's words into a run's thread, whoever drives it. If its latest run has ended, they start the next. */
export async function steerRun(
  owner: ResolvedAgent,
  store: Store,
  runId: string,
  given: Input,
  { id = newId(), by, locals, queued, timeZone }: SteerOptions,
): Promise<Steered> {
  checkIds({ id });
  localTime(timeZone);
  const { threadId, userId } = await findOwnRun(store, runId);
  const { events, from } = await store.readTail(threadId);
  let thread = foldAll(events, from);
  if (thread.run) requireOwnAgent(owner, thread.run, {});
  // A visitor's thread can pass to the user who signs in, and the visitor's run id must then open nothing.
  if (thread.run?.userId !== userId)
    throw new UsageError(`The thread ${threadId} now belongs to another user.`, "conflict");
  const { redactor } = owner.activeOn(thread, thread.run);
  const input = redactor.scrubJson(partsOf(given) as unknown as Json) as unknown as Part[];

  const write = async (journal: Journal): Promise<void> => {
    const { run, messageIds } = journal.state;
    if (!run) throw new UsageError(`There is no run ${runId} in this store.`, "not_found");
    const hasEnded = run.ending !== undefined && run.ending.status !== "waiting";
    if (!messageIds.includes(id)) {
      const screened = await screenParts({ secrets: new Secrets(journal), redactor }, input);
      if (hasEnded) await closeRun(store, journal, "superseded");
      journal.record({ type: "message.received", id, input: screened, by });
      if (hasEnded) recordNextRun(journal, newId(), { queued, timeZone });
      await journal.flush();
      if (hasEnded && !journal.thread.run.queued) void carryOn(owner, store, journal, { locals });
    }
    thread = journal.state;
  };
  const isDone = async (): Promise<boolean> => {
    thread = foldAll(await store.readThread(threadId, { after: thread.seq }), thread);
    return thread.messageIds.includes(id);
  };
  const messages = [{ type: "message", runId, id, input, by } as const];
  await deliver(
    store,
    { runId: thread.run?.runId ?? runId, threadId },
    { write, messages, isDone, listener: owner.options.onEvent },
  );
  const latest = thread.run?.runId ?? runId;
  return { runId: latest, threadId, joined: latest === runId };
}
