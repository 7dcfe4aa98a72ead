import {
  type Attachment,
  EMPTY_THREAD,
  fold,
  type JournalEvent,
  type Pending,
  pendingOf,
  type RunEvent,
  type RunSummary,
  type Store,
} from "../core/index.ts";
import { readAttachments, withoutBytes } from "./attachments.ts";
import type { Caller } from "./auth.ts";
import type { Followers } from "./follow.ts";
import { visibleEvent, visibleRun, visibleStored } from "./visible.ts";

export type JournalReader = Pick<Store, "readThread" | "readRun" | "getRun" | "listRuns">;

/**
 * The journal as one caller may see it. Routes read nothing else, and results and other protocols' events are made
 * from what it gives, so no route has to remember to hide anything.
 */
export interface View {
  readonly store: JournalReader;
  readonly follow: Followers["follow"];
  /** With their data, which events and results leave out. */
  attachmentsOf(runId: string, callId: string): Promise<readonly Attachment[]>;
}

export function viewFor({ role, userId }: Caller, store: Store, followers: Followers): View {
  const isOperator = role === "operator";
  const ofStored = (event: JournalEvent): JournalEvent => (isOperator ? event : visibleStored(userId, event));
  const ofRun = (run: RunSummary): RunSummary => (isOperator ? run : visibleRun(run));
  const visible = async <Event extends RunEvent>(events: Event[]): Promise<Event[]> => {
    if (isOperator) return events.map(withoutBytes);
    const shown = (await withApprovers(store, events)).flatMap((event) => visibleEvent(userId, event) ?? []);
    return shown.map(withoutBytes) as Event[];
  };
  return {
    store: {
      readThread: (...given) => store.readThread(...given).then(visible),
      readRun: (...given) => store.readRun(...given).then(visible),
      getRun: (runId) => store.getRun(runId).then((run) => run && ofRun(run)),
      listRuns: async (query) => (await store.listRuns(query)).map(ofRun),
    },
    async *follow(...given): AsyncGenerator<RunEvent[]> {
      for await (const events of followers.follow(...given)) yield await visible(events);
    },
    attachmentsOf: (runId, callId) => readAttachments(store, { runId, callId }, ofStored),
  };
}

/** A request that the first release stored says neither whose it is to settle nor what it is about. Its thread does. */
async function withApprovers<Event extends RunEvent>(store: Store, events: Event[]): Promise<Event[]> {
  const isBare = (event: RunEvent): event is JournalEvent<"approval.requested" | "outcome.lost"> =>
    (event.type === "approval.requested" || event.type === "outcome.lost") && !event.approver;
  const last = (events as RunEvent[]).findLast(isBare);
  if (!last) return events;
  const asked = new Map<number, Pick<Pending, "approver" | "input">>();
  let thread = EMPTY_THREAD;
  for (const event of await store.readThread(last.threadId, { limit: last.seq })) {
    thread = fold(thread, event);
    const pending = isBare(event) && thread.run && pendingOf(thread.run).find(({ id }) => id === event.callId);
    if (pending) asked.set(event.seq, { approver: pending.approver, input: pending.input });
  }
  return events.map((event) => (isBare(event) ? { ...event, ...asked.get(event.seq) } : event));
}
