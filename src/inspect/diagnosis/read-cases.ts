import { setImmediate } from "node:timers/promises";
import {
  allCalls,
  type JournalEvent,
  type RunningThread,
  type Store,
  type ThreadState,
  Transcript,
} from "../../core/index.ts";
import type { Answered, Case } from "./case.ts";
import { Sources } from "./sources.ts";

/** Gives the event loop a turn if it has gone without one for a while. */
export type Pace = () => Promise<void> | undefined;

export interface Reading {
  readonly store: Store;
  readonly pace: Pace;
  /** The threads of the agents above, so that a forged journal cannot lead in a circle. */
  readonly above?: readonly string[];
  /** The thread is read for a memory that it saved, so its own memories are not followed further. */
  readonly isOrigin?: boolean;
}

const SLICE_MS = 8;
const PAGE_EVENTS = 500;
const KEPT_ORIGINS = 50;

/** By thread, since each of a user's runs recalls much the same memories. */
const origins = new WeakMap<Reading, Map<string, Sources | undefined>>();

export function pacer(signal?: AbortSignal): Pace {
  let since = performance.now();
  return () => {
    signal?.throwIfAborted();
    if (performance.now() - since < SLICE_MS) return undefined;
    return setImmediate().then(() => {
      since = performance.now();
    });
  };
}

/** In pages, because SQLite reads and parses on this thread. */
export async function readPaced(threadId: string, { store, pace }: Reading): Promise<JournalEvent[]> {
  const events: JournalEvent[] = [];
  for (let isFull = true; isFull; await pace()) {
    const page = await store.readThread(threadId, { after: events.at(-1)?.seq, limit: PAGE_EVENTS });
    isFull = events.push(...page) > 0 && page.length === PAGE_EVENTS;
  }
  return events;
}

/** Each run of a thread, in one pass. A case's `sources` grow with the next, so judge it before taking that. */
export async function* casesIn(events: readonly JournalEvent[], reading: Reading): AsyncGenerator<Case> {
  const transcript = new Transcript();
  const sources = new Sources();
  let run = begin(transcript.thread, []);
  let compacted = false;
  for (const [index, event] of events.entries()) {
    if (event.type === "run.started") run = begin(transcript.thread, run.requests.slice(-1));
    if (event.type === "step.started") run.step = event.step;
    if (event.type === "context.compacted") compacted = true;
    if (event.type === "model.replied") {
      run.requests.push({ thread: transcript.thread as RunningThread, reply: event, compacted });
      compacted = false;
    }
    transcript.add(event);
    const thread = transcript.thread as RunningThread;
    if (!thread.run) continue;
    sources.add(event, thread);
    run.events.push(event);
    run.stepOf.set(event.seq, run.step);
    const turn = reading.pace();
    if (turn) await turn;
    if ((events[index + 1]?.type ?? "run.started") !== "run.started") continue;

    const { steps } = transcript;
    const calls = steps.flatMap((step) => allCalls(step.calls)).filter(({ kind }) => !kind);
    const subagents = new Map<string, Case>();
    const above = [...(reading.above ?? []), event.threadId];
    for (const call of calls) {
      const { runId } = call.subagent ?? {};
      if (runId === undefined) continue;
      const own = above.includes(runId) ? [] : await readPaced(runId, reading);
      const child = own.length > 0 ? await lastCase(own, { ...reading, above }) : undefined;
      if (child) subagents.set(call.call.id, child);
      sources.addSubagent(call, child?.sources);
    }
    for (const saved of sources.saved.splice(0)) {
      if (!reading.isOrigin && saved.savedIn !== event.threadId)
        sources.addSaved(saved, await originOf(saved.savedIn, reading));
    }
    const { before, requests, stepOf } = run;
    yield {
      ...{ events: run.events, before, thread, steps, calls, sources, requests, subagents },
      endedBy: thread.run.ending?.reason?.code,
      stepAt: ({ seq }) => stepOf.get(seq) ?? 0,
    };
  }
}

async function originOf(threadId: string, reading: Reading): Promise<Sources | undefined> {
  const known = origins.get(reading) ?? new Map<string, Sources | undefined>();
  origins.set(reading, known);
  if (known.has(threadId)) return known.get(threadId);
  const events = await readPaced(threadId, reading);
  const origin = events.length > 0 ? await lastCase(events, { ...reading, isOrigin: true }) : undefined;
  if (known.size >= KEPT_ORIGINS) known.clear();
  known.set(threadId, origin?.sources);
  return origin?.sources;
}

interface Gathered {
  readonly before: ThreadState;
  readonly requests: Answered[];
  readonly events: JournalEvent[];
  readonly stepOf: Map<number, number>;
  step: number;
}

function begin(before: ThreadState, requests: Answered[]): Gathered {
  return { before, requests, events: [], stepOf: new Map(), step: 0 };
}

/** `events` hold at least one run. */
export async function lastCase(events: readonly JournalEvent[], reading: Reading): Promise<Case> {
  let last: Case | undefined;
  for await (const each of casesIn(events, reading)) last = each;
  return last as Case;
}
