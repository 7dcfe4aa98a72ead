import {
  isStoreError,
  JOURNAL_FORMAT,
  type Memory,
  type RunSummary,
  type Store,
  StoreError,
} from "../../core/index.ts";
import { exportMemories } from "../../memory/transfer.ts";
import { decryptSecrets, type Redactor } from "../../safety/index.ts";
import { ofType, readHistory, secretsOf } from "../history.ts";
import { Eraser } from "./erasing.ts";
import { FORMAT, type ThreadRecord } from "./format.ts";

const PAGE = 1000;

export interface ExportOptions {
  /** Erases nothing, and adds the redacted values in plain text. A waiting run may need them to carry on elsewhere. */
  readonly withSecrets?: boolean;
  /** An agent's own rules, which erase beside the built-in ones. */
  readonly redactor?: Redactor;
}

export interface ExportAllOptions extends ExportOptions {
  readonly memory?: Memory;
  /** Told of each part that a damaged file has lost. Without it, the export rejects after its last line. */
  readonly onUnreadable?: (what: string) => void;
}

/** The lines of a file that holds one run, the runs before it in its thread, and their sub-agents'. */
export function exportRun(store: Store, runId: string, options: ExportOptions = {}): AsyncGenerator<string> {
  return linesOf(store, threadsOfRun(store, runId), options);
}

/** The lines of a file that holds every thread, and every memory if `memory` is given. One thread is held at a time. */
export async function* exportAll(store: Store, options: ExportAllOptions = {}): AsyncGenerator<string> {
  const lost: string[] = [];
  const { onUnreadable = (what: string): void => void lost.push(what) } = options;
  yield* linesOf(store, everyThread(store, onUnreadable), { ...options, onUnreadable });
  if (lost.length > 0) throw new StoreError("format", `The database is damaged. The export lacks ${lost.join("; ")}.`);
}

async function* linesOf(
  store: Store,
  threads: AsyncIterable<ThreadRecord>,
  { withSecrets, redactor, memory, onUnreadable }: ExportAllOptions,
): AsyncGenerator<string> {
  const eraser = withSecrets ? undefined : new Eraser(redactor);
  const line = (value: unknown): string => `${JSON.stringify(value)}\n`;
  const end = { threads: 0, memories: 0 };
  let header = line({ format: FORMAT.name, version: FORMAT.version, journal: JOURNAL_FORMAT });
  for await (const { threadId, events } of threads) {
    const secrets = withSecrets ? await readableSecrets(store, { threadId, events }, onUnreadable) : {};
    // The header waits for the first thread, so that a run that does not exist gives an error and no output.
    if (header) yield header;
    header = "";
    yield line({ thread: threadId, events: events.length, ...(Object.keys(secrets).length > 0 && { secrets }) });
    for (const event of eraser?.events(events) ?? events) yield line(event);
    end.threads++;
  }
  if (header) yield header;
  for await (const each of memory ? exportMemories(memory, onUnreadable) : []) {
    yield line({ memory: eraser?.memory(each) ?? each });
    end.memories++;
  }
  yield line({ end });
}

async function readableSecrets(
  store: Store,
  { threadId, events }: ThreadRecord,
  onUnreadable?: (what: string) => void,
): Promise<Record<string, string>> {
  try {
    return decryptSecrets(await secretsOf(store, threadId, events));
  } catch (error) {
    if (!onUnreadable || !(error instanceof SyntaxError || (isStoreError(error) && error.code === "format")))
      throw error;
    onUnreadable(`the redacted values of the thread ${threadId}`);
    return {};
  }
}

export async function* threadsOfRun(store: Store, runId: string): AsyncGenerator<ThreadRecord> {
  const { summary, earlier, own } = await readHistory(store, runId);
  const waiting = new Set([summary.threadId]);
  // A set's iterator also visits what is added on the way, which covers a sub-agent's own sub-agents.
  for (const threadId of waiting) {
    const events = threadId === summary.threadId ? [...earlier, ...own] : await store.readThread(threadId);
    if (events.length > 0) yield { threadId, events };
    for (const { childRunId } of ofType(events, "tool.started")) if (childRunId) waiting.add(childRunId);
  }
}

/** Oldest first, so that the new store lists them as this one does. */
async function* everyThread(store: Store, onUnreadable: (what: string) => void): AsyncGenerator<ThreadRecord> {
  if (store.salvage) {
    for (const events of store.salvage(onUnreadable)) yield { threadId: events[0]?.threadId ?? "", events };
    return;
  }
  const threadIds = new Set<string>();
  let page: RunSummary[] = [];
  do {
    page = await store.listRuns({ limit: PAGE, before: page.at(-1)?.runId });
    for (const { threadId } of page) threadIds.add(threadId);
  } while (page.length === PAGE);
  for (const threadId of [...threadIds].reverse()) {
    const events = await store.readThread(threadId);
    if (events.length > 0) yield { threadId, events };
  }
}
