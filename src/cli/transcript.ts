import { type JournalEvent, type Store, Transcript } from "../core/index.ts";

/** A thread as it stood at the end of one of its runs or, with no `runId`, as it stands now. */
export async function readTranscript(
  store: Store,
  { threadId, runId }: { readonly threadId: string; readonly runId?: string },
): Promise<Pick<Transcript, "thread" | "result"> & { readonly events: readonly JournalEvent[] }> {
  const all = await store.readThread(threadId);
  const events = all.slice(0, all.findLastIndex((event) => runId === undefined || event.runId === runId) + 1);
  const { thread, result } = new Transcript(events);
  return { thread, result, events };
}
