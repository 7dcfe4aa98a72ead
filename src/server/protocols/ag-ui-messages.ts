// Which of an AG-UI client's messages its thread has. The id of a run or a kept message starts with a digest of the
// client's own id for the user's message, and the id of a reply starts with its run's.
import type { JournalEvent, RunSummary } from "../../core/index.ts";
import { standingRuns } from "../../runtime/replace.ts";
import { digest } from "../digest.ts";
import { positionOfMessage } from "../messages.ts";
import type { JournalReader } from "../view.ts";

/** The client knows nothing of turns that came another way, so it cannot have dropped them. */
const PREFIX = "agui";

export interface SentMessage {
  readonly id?: unknown;
  readonly role: string;
  readonly content?: unknown;
}

/** How a request's messages stand to their thread. */
export interface Standing {
  /** The place of the first message that the thread lacks, or will lack once runs are replaced. */
  readonly firstNew: number;
  /** The first run that the client has repeated, edited or dropped. */
  readonly replaces?: string;
  /** The last message is one that the latest run has, word for word. */
  readonly isRepeat?: boolean;
}

function keyOf(threadId: string, id: unknown): string {
  return PREFIX + digest(16, threadId, id);
}

/** `otherwise` stands in for the id of a message that has none, which no later request is matched with. */
export function idOfMessage(threadId: string, { id, content }: SentMessage, otherwise: unknown): string {
  return (id == null ? digest(16, threadId, otherwise) : keyOf(threadId, id)) + digest(8, content);
}

export function isTaskOf({ runId, threadId }: Pick<RunSummary, "runId" | "threadId">, { id }: SentMessage): boolean {
  return runId.startsWith(keyOf(threadId, id));
}

export function knowsItsTask(runId: string): boolean {
  return runId.startsWith(PREFIX);
}

export async function standingOf(
  store: JournalReader,
  latest: RunSummary | undefined,
  messages: readonly SentMessage[],
): Promise<Standing> {
  const afterReply = messages.findLastIndex(({ role }) => role === "assistant" || role === "tool") + 1;
  if (!latest) return { firstNew: afterReply };
  const events = await readEnough(store, latest, messages);
  const runIds = standingRuns(events).map(({ runId }) => runId);
  const kept = events.flatMap((event) =>
    event.type === "message.received" && event.id.startsWith(PREFIX) ? event.id : [],
  );
  // The id under which the thread has each message, and the place of its run.
  const held = messages.map((message) => {
    if (message.role !== "user") return { run: runIds.findIndex((id) => String(message.id).startsWith(`${id}:`)) };
    const key = keyOf(latest.threadId, message.id);
    const task = runIds.findLastIndex((id) => id.startsWith(key));
    if (task >= 0) return { id: runIds[task], run: task };
    const id = kept.findLast((each) => each.startsWith(key));
    return { id, run: id ? runIds.indexOf(positionOfMessage(events, id)?.runId ?? "") : -1 };
  });
  const lastHeld = held.findLastIndex(({ run }) => run >= 0);
  const [anchor, message] = [held[lastHeld], messages[lastHeld]];
  const lastSaid = messages.findLastIndex(({ role }) => role === "user");
  if (!anchor || !message || lastSaid < afterReply) return { firstNew: afterReply };
  if (lastHeld !== lastSaid) {
    return { firstNew: Math.max(afterReply, lastHeld + 1), replaces: runIds.slice(anchor.run + 1).find(knowsItsTask) };
  }
  const replaces = runIds[anchor.run];
  // A run is replaced whole, so what the user had said in it before this message is said again.
  const first = held.findIndex(({ run }) => run === anchor.run);
  const before = messages.findLastIndex(({ role }, at) => at < first && (role === "assistant" || held[at]?.run !== -1));
  const isSame = anchor.id?.startsWith(idOfMessage(latest.threadId, message, undefined));
  return { firstNew: before + 1, replaces, isRepeat: isSame && replaces === latest.runId };
}

/** The latest run's events, unless the client may have gone back beyond it. */
async function readEnough(
  store: JournalReader,
  { runId, threadId }: RunSummary,
  messages: readonly SentMessage[],
): Promise<JournalEvent[]> {
  const [only, ...more] = messages.filter(({ role }) => role === "user" || role === "assistant");
  const isAllNew =
    more.length === 0 && (await store.listRuns({ idPrefix: keyOf(threadId, only?.id), limit: 1 })).length === 0;
  const goesOn = isAllNew || messages.some(({ id }) => String(id).startsWith(`${runId}:`));
  return goesOn ? store.readRun(runId) : store.readThread(threadId);
}
