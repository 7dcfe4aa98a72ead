import { type JournalEvent, type Observed, type Store, Transcript } from "../core/index.ts";
import { claimLost } from "../stores/errors.ts";

const PAGE = { limit: 1000, maxBytes: 2 ** 20 } as const;
/** A step and a position, so the model's own and no child's. */
const MODELS_CALL = /^\d+\.\d+$/;

/** A stretch of a thread that is known to be stored, in pages, so that reading it holds nothing else up. */
export async function* pagesOf(
  store: Store,
  threadId: string,
  after: number,
  through: number,
): AsyncGenerator<readonly JournalEvent[]> {
  for (let seq = after; seq < through; ) {
    const page = await store.readThread(threadId, { ...PAGE, after: seq, limit: Math.min(PAGE.limit, through - seq) });
    if (page.length === 0) throw claimLost(threadId);
    seq += page.length;
    yield page;
  }
}

/** What a `Transcript` of the whole thread has under this `ref`. */
export async function readObserved(store: Store, threadId: string, ref: number): Promise<Observed | undefined> {
  if (!Number.isInteger(ref) || ref < 1) return undefined;
  const [event] = await store.readThread(threadId, { after: ref - 1, limit: 1 });
  if (event?.type === "tool.finished" && MODELS_CALL.test(event.callId)) {
    const { observation, untrusted, shownChars, display } = event;
    return { observation, seq: ref, untrusted, shownChars, display };
  }
  // Whether any other event counts as a result is for the fold of its run to say.
  return event && new Transcript(await store.readRun(event.runId)).observations.get(ref);
}
