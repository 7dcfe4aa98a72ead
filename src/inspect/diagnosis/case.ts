import type { CallState, JournalEvent, RunningThread, StepState, ThreadState } from "../../core/index.ts";
import type { Sources } from "./sources.ts";
import type { Sighting } from "./types.ts";

/** What there is to know about one run, laid out for the rules. */
export interface Case {
  readonly events: readonly JournalEvent[];
  readonly before: ThreadState;
  /** As the run left it. */
  readonly thread: RunningThread;
  readonly steps: readonly StepState[];
  /** The calls of tools, by the model or by other tools, each parent before its children. */
  readonly calls: readonly CallState[];
  /** Of the whole thread so far. */
  readonly sources: Sources;
  /** Those that were answered, after the last one of the thread's earlier runs. */
  readonly requests: readonly Answered[];
  /** By the call that started each. One whose thread is gone is missing. */
  readonly subagents: ReadonlyMap<string, Case>;
  /** The code of the reason for which the run ended. */
  readonly endedBy?: string;
  /** The step that was under way at an event; 0 before the first. */
  stepAt(event: JournalEvent): number;
}

export interface Answered {
  /** The state that the request was built from. */
  readonly thread: RunningThread;
  readonly reply: JournalEvent<"model.replied">;
  /** The history was compacted since the request before. */
  readonly compacted: boolean;
}

export type Rule = (run: Case) => Sighting[];

/** Groups that are never empty, in the order of their first members. */
export function groupsOf<Item>(items: readonly Item[], keyOf: (item: Item) => string | undefined): Group<Item>[] {
  const groups = new Map<string, Item[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key !== undefined && !groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return Array.from(groups.values(), (all) => ({ all, first: all[0] as Item, last: all.at(-1) as Item }));
}

export interface Group<Item> {
  readonly all: readonly Item[];
  readonly first: Item;
  readonly last: Item;
}

export function distinct<Item>(items: readonly Item[]): Item[] {
  return [...new Set(items)];
}
