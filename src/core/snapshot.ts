import { chainOf, toArray } from "./chain.ts";
import type { JournalEvent } from "./events.ts";
import type { Message } from "./messages.ts";
import { EMPTY_THREAD, type ThreadState } from "./state.ts";

/**
 * A snapshot of another version is ignored. Change it with any change to what `fold` makes of stored events;
 * snapshot.test.ts fails, and gives the new number, when it can see such a change.
 */
export const FOLD_VERSION = 365368144;

/** A cache of the fold: a thread as it stood just before a `run.started`. */
export interface Snapshot {
  readonly from: ThreadState;
  /** What the runtime worked out from old events and wants back, as JSON by name. Stores only keep it. */
  readonly memo?: Readonly<Record<string, unknown>>;
}

/** `foldAll(events, from)` is the thread's state. The events are whole runs, and the latest is among them. */
export interface Tail extends Partial<Snapshot> {
  readonly events: readonly JournalEvent[];
}

/** A state with its history as a list, because a long chain is nested too deep for JSON. */
export type FlatState = Omit<ThreadState, "history"> & { readonly history: readonly Message[] };

export function flatten(state: ThreadState): FlatState {
  return { ...state, history: toArray(state.history) };
}

export function unflatten(state: FlatState): ThreadState {
  return { ...EMPTY_THREAD, ...state, history: chainOf(state.history) };
}
