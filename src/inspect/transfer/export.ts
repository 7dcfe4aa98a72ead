import { JOURNAL_FORMAT, type Memory, type RunSummary, type Store } from "../../core/index.ts";
import { exportMemories } from "../../memory/transfer.ts";
import { ofType, readHistory, secretsOf } from "../history.ts";
import { FORMAT, type ThreadRecord } from "./format.ts";

const PAGE = 1000;

export interface ExportOptions {
  /** Adds the redacted values, in plain text. A waiting run may need them to carry on elsewhere. */
  readonly withSecrets?: boolean;
}

/** The lines of a file that holds one run, the runs before it in its thread, and their sub-agents'. */
export function exportRun(store: Store, runId: string, options: ExportOptions = {}): AsyncGenerator<string> {
  return linesOf(store, threadsOfRun(store, runId), options);
}

/** The lines of a file that holds every thread, and every memory if `memory` is given. One thread is held at a time. */
export function exportAll(
  store: Store,
  options: ExportOptions & { readonly memory?: Memory } = {},
): AsyncGenerator<string> {
  return linesOf(store, everyThread(store), options, options.memory);
}

async function* linesOf(
  store: Store,
  threads: AsyncIterable<ThreadRecord>,
  { withSecrets }: ExportOptions,
  memory?: Memory,
): AsyncGenerator<string> {
  const line = (value: unknown): string => `${JSON.stringify(value)}\n`;
  const end = { threads: 0, memories: 0 };
  let header = line({ format: FORMAT.name, version: FORMAT.version, journal: JOURNAL_FORMAT });
  for await (const { threadId, events } of threads) {
    const secrets = withSecrets ? await secretsOf(store, threadId, events) : {};
    // The header waits for the first thread, so that a run that does not exist gives an error and no output.
    if (header) yield header;
    header = "";
    yield line({ thread: threadId, events: events.length, ...(Object.keys(secrets).length > 0 && { secrets }) });
    for (const event of events) yield line(event);
    end.threads++;
  }
  if (header) yield header;
  for await (const each of memory ? exportMemories(memory) : []) {
    yield line({ memory: each });
    end.memories++;
  }
  yield line({ end });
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
async function* everyThread(store: Store): AsyncGenerator<ThreadRecord> {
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
