import { serverNow } from "../clock.ts";
import {
  append,
  type Chain,
  EMPTY_THREAD,
  fold,
  isJournalled,
  type JournalEvent,
  type Json,
  type Part,
  type RunEvent,
  type RunningThread,
  type RunSummary,
  type StepState,
  summarise,
  toArray,
} from "../core.ts";
import { withMasks } from "../text/values.ts";

export interface Entry {
  readonly event: JournalEvent;
  /** The run's working time at this event, so without its waits. */
  readonly clock: number;
}

/** The events from one step's start to the next one's. Number 0 holds what came before the first. */
export interface Chapter {
  readonly number: number;
  readonly entries: readonly Entry[];
  /** Unset until the model has replied. */
  readonly step?: StepState;
  /** The user's words that waited in the inbox, and joined as it began. */
  readonly joined: readonly Part[];
  /** What each call has told of its progress while the page listened. */
  readonly progress?: Readonly<Record<string, Json>>;
}

/** One run as the page shows it: core's fold, with the events sorted into steps beside it. */
export interface Trace {
  readonly thread: RunningThread;
  readonly summary: RunSummary;
  readonly chapters: Chain<Chapter>;
  /** What has been streamed of the awaited reply. */
  readonly draft: Draft;
  /** The calls whose observations were edited in a fork. */
  readonly edited: readonly string[];
  /** The run from which it took the thread's turns back. */
  readonly replaces?: string;
}

export interface Draft {
  readonly text: string;
  readonly reasoning: string;
  /** The share of its prompt that a local model has read. */
  readonly read?: number;
  /** When the last of it came, on the server's clock. */
  readonly heardAt?: number;
}

/** Only the end of a command's output is kept. Its result has the rest. */
const PROGRESS_CHARS = 20_000;
const NO_DRAFT: Draft = { text: "", reasoning: "" };

/** A thread's runs after one more event. Whatever did not change keeps its identity, and so is not drawn again. */
export function advance(traces: readonly Trace[], event: RunEvent): readonly Trace[] {
  const last = traces.at(-1);
  if (!isJournalled(event)) {
    if (!last) return traces;
    const changed =
      event.type === "tool.progressed"
        ? { chapters: withProgress(last.chapters, event) }
        : { draft: redraft(last, event) };
    return traces.with(-1, { ...last, ...changed });
  }
  const before = event.type === "run.started" ? undefined : last;
  const { run, ...shared } = fold(last?.thread ?? EMPTY_THREAD, event);
  const summary = summarise(before?.summary, event);
  if (!run || !summary) return traces;
  const joins = event.type === "step.started" || (event.type === "run.started" && !event.fromInbox);
  const trace: Trace = {
    thread: { ...shared, run },
    summary,
    chapters: file(before?.chapters, { event, clock: run.activeMs }, run.step, (joins && last?.thread.inbox) || []),
    draft: before && run.asking && event.type !== "model.requested" ? before.draft : NO_DRAFT,
    replaces: event.type === "run.started" ? event.replaces?.runId : before?.replaces,
    edited:
      event.type === "run.forked" && event.edited ? [...(before?.edited ?? []), event.edited] : (before?.edited ?? []),
  };
  return before ? traces.with(-1, trace) : [...traces, trace];
}

function redraft({ draft, thread }: Trace, event: RunEvent): Draft {
  if (!("step" in event) || event.step !== thread.run.asking?.number) return draft;
  const heard = { ...draft, heardAt: serverNow() };
  if (event.type === "text.streamed") return { ...heard, text: draft.text + event.text };
  if (event.type === "reasoning.streamed") return { ...heard, reasoning: draft.reasoning + event.text };
  if (event.type === "prompt.read") return { ...heard, read: event.done / event.total };
  return event.type === "stream.reset" ? NO_DRAFT : draft;
}

/** Text is output, and is added to what came before. Any other value takes the last one's place. */
function withProgress(chapters: Chain<Chapter>, event: RunEvent & { type: "tool.progressed" }): Chain<Chapter> {
  const { callId } = event;
  // A user is sent only what the tool shows.
  const data = event.data ?? event.display;
  if (!chapters || data === undefined) return chapters;
  const { progress } = chapters.last;
  const before = progress?.[callId];
  const now =
    typeof data === "string" ? ((typeof before === "string" ? before : "") + data).slice(-PROGRESS_CHARS) : data;
  return append(chapters.rest, { ...chapters.last, progress: { ...progress, [callId]: now } });
}

function file(
  chapters: Chain<Chapter>,
  entry: Entry,
  latest: StepState | undefined,
  joined: readonly Part[],
): Chain<Chapter> {
  const { event } = entry;
  // A step that is asked again after a resume stays one step.
  if (!chapters || (event.type === "step.started" && event.step !== chapters.last.number)) {
    return append(chapters, { number: event.type === "step.started" ? event.step : 0, entries: [entry], joined });
  }
  const { last } = chapters;
  const step = latest?.number === last.number ? latest : undefined;
  return append(chapters.rest, {
    ...last,
    entries: [...last.entries, entry],
    step,
    joined: [...last.joined, ...joined],
  });
}

/** The ids of the runs that an edit or Regenerate took back. */
export function replacedRuns(traces: readonly Trace[]): Set<string> {
  const ids = traces.map(({ summary }) => summary.runId);
  return new Set(traces.flatMap(({ replaces }, at) => (replaces ? ids.slice(ids.indexOf(replaces), at) : [])));
}

export function stepsOf(chapters: Chain<Chapter>): Chapter[] {
  return toArray(chapters).slice(1);
}

export function eventsOf({ entries }: Chapter): JournalEvent[] {
  return entries.map(({ event }) => event);
}

/** The answer, or as much of a reply as has come. Structured output is shown as a block of JSON. */
export function answerOf({ thread, draft }: Trace): string {
  const { ending, cutOff } = thread.run;
  if (ending?.output === undefined) return cutOff ?? draft.text;
  // Markdown would read a mask's own asterisks as emphasis.
  const masks = Object.entries(ending.masked ?? {}).map(([placeholder, mask]) => [
    placeholder,
    mask.replaceAll("*", "∗"),
  ]);
  const output = withMasks(ending.output, Object.fromEntries(masks));
  return typeof output === "string" ? output : `~~~json\n${JSON.stringify(output, null, 2)}\n~~~`;
}

/** The step whose text is the answer, and so need not be shown twice. */
export function answeringStep({ thread: { run } }: Trace): number | undefined {
  const last = run.step;
  return run.ending?.output !== undefined && last?.calls.length === 0 ? last.number : undefined;
}
