import { type JournalEvent, plainTextOf, sliceText, UsageError } from "../core/index.ts";
import { searchable } from "./queries.ts";

const TEXT_CHARS = 100_000;
const MOST_WORDS = 32;
/** A shorter word would start some ids by chance. */
const ID_CHARS = 4;

/** What a run is found by besides its summary's `task`. Kept apart, because a run's row is rewritten at every step. */
export interface SearchText {
  readonly runId: string;
  readonly text: string;
}

export interface Word {
  readonly text: string;
  /** Set when it may also be the start of a run's id. */
  readonly idPrefix?: string;
}

/** The long tasks, later messages and answers among these events. */
export function searchTextsOf(
  events: readonly JournalEvent[],
  taskOf: (runId: string) => string | undefined,
): SearchText[] {
  return events.flatMap((event) => {
    const { runId } = event;
    const text = saidIn(event);
    return text && text !== taskOf(runId) ? { runId, text: searchable(sliceText(text, 0, TEXT_CHARS)) } : [];
  });
}

function saidIn(event: JournalEvent): string | undefined {
  if (event.type === "run.started" || event.type === "message.received") return plainTextOf(event.input);
  if (event.type !== "run.finished") return undefined;
  return typeof event.output === "string" ? event.output : JSON.stringify(event.output);
}

/** A run must match every one. Each matches anywhere in a text, since Chinese has no spaces to cut words at. */
export function wordsOf(search = ""): Word[] {
  const words = [...new Set(search.match(/\S+/g))];
  if (words.length > MOST_WORDS)
    throw new UsageError(`A search takes at most ${MOST_WORDS} words, not ${words.length}.`);
  return words.map((word) => ({ text: searchable(word), idPrefix: word.length >= ID_CHARS ? word : undefined }));
}
