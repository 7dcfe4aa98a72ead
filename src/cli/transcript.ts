import { type Store, Transcript } from "../core/index.ts";
import { readThrough } from "../stores/snapshots.ts";

/** A thread as it stood at the end of one of its runs or, with no `runId`, as it stands now. */
export async function readTranscript(
  store: Store,
  { threadId, runId }: { readonly threadId: string; readonly runId?: string },
): Promise<Pick<Transcript, "thread" | "result">> {
  const { events, from } = await readThrough(store, { threadId, runId });
  const { thread, result } = new Transcript(events, from);
  return { thread, result };
}
