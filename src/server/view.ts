import {
  type Attachment,
  appWordsIn,
  EMPTY_THREAD,
  fold,
  foldAll,
  type JournalEvent,
  type Pending,
  pendingOf,
  type RunEvent,
  type RunSummary,
  type Store,
  type ThreadState,
  textOf,
  toArray,
} from "../core/index.ts";
import { readAttachments, withoutBytes } from "./attachments.ts";
import type { Caller } from "./auth.ts";
import type { Followers } from "./follow.ts";
import type { HandlerOptions } from "./options.ts";
import { visibleEvent, visibleRun, visibleStored, visibleWithReasoning } from "./visible.ts";

export type JournalReader = Pick<Store, "readThread" | "readTail" | "readRun" | "getRun" | "listRuns">;

/**
 * The journal as one caller may see it. Routes read nothing else, and results and other protocols' events are made
 * from what it gives, so no route has to remember to hide anything.
 */
export interface View {
  readonly store: JournalReader;
  readonly follow: Followers["follow"];
  /** The client's latest system messages, as the model sees them. */
  appWordsOf(threadId: string): Promise<string>;
  /** With their data, which events and results leave out. */
  attachmentsOf(runId: string, callId: string): Promise<readonly Attachment[]>;
}

type ViewOptions = Pick<HandlerOptions, "showReasoning">;

export function viewFor(caller: Caller, store: Store, followers: Followers, options: ViewOptions): View {
  const { role, userId } = caller;
  const ofStored = (event: JournalEvent): JournalEvent => (role === "operator" ? event : visibleStored(userId, event));
  return {
    store: journalFor(caller, store, options),
    async *follow(...given): AsyncGenerator<RunEvent[]> {
      for await (const events of followers.follow(...given)) yield await visible(caller, store, options, events);
    },
    async appWordsOf(threadId): Promise<string> {
      const { events, from } = await store.readTail(threadId);
      const { history, inbox, seq } = foldAll(events, from);
      return textOf(appWordsIn([...toArray(history), { role: "user", parts: inbox, seq }]));
    },
    attachmentsOf: (runId, callId) => readAttachments(store, { runId, callId }, ofStored),
  };
}

export function journalFor(caller: Caller, store: Store, options: ViewOptions): JournalReader {
  const ofRun = (run: RunSummary): RunSummary => (caller.role === "operator" ? run : visibleRun(run));
  const ofEvents = (events: JournalEvent[]): Promise<JournalEvent[]> => visible(caller, store, options, events);
  return {
    readThread: (...given) => store.readThread(...given).then(ofEvents),
    readRun: (...given) => store.readRun(...given).then(ofEvents),
    async readTail(threadId) {
      const { from, events } = await store.readTail(threadId);
      return { from: from && configuredOnly(caller, from), events: await ofEvents([...events]) };
    },
    getRun: (runId) => store.getRun(runId).then((run) => run && ofRun(run)),
    listRuns: async (query) => (await store.listRuns(query)).map(ofRun),
  };
}

async function visible<Event extends RunEvent>(
  { role, userId }: Caller,
  store: Store,
  { showReasoning }: ViewOptions,
  events: Event[],
): Promise<Event[]> {
  if (role === "operator") return events.map(withoutBytes);
  const filter = showReasoning === true ? visibleWithReasoning : visibleEvent;
  const shown = (await withApprovers(store, events)).flatMap((event) => filter(userId, event) ?? []);
  return shown.map(withoutBytes) as Event[];
}

/** Of a snapshot a caller gets only the ids of the messages, and the configuration as an event would show it. */
function configuredOnly({ role, userId }: Caller, from: ThreadState): ThreadState {
  const { seq, config, run, messageIds, earlierMessages } = from;
  const bare = { ...EMPTY_THREAD, seq, messageIds, earlierMessages };
  if (role === "operator" || !config || !run) return { ...bare, config };
  const event = visibleStored(userId, {
    type: "agent.configured",
    config,
    threadId: run.threadId,
    runId: run.runId,
    seq,
    at: 0,
  });
  return { ...bare, config: event.type === "agent.configured" ? event.config : undefined };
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
