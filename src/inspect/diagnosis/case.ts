import {
  allCalls,
  type CallState,
  type JournalEvent,
  type RunningThread,
  type StepState,
  type Transcript,
} from "../../core/index.ts";
import { type History, transcriptOf } from "../history.ts";
import type { Sighting } from "./types.ts";

/** What there is to know about one run, laid out for the rules. */
export interface Case {
  readonly events: readonly JournalEvent[];
  readonly earlier: readonly JournalEvent[];
  /** As the run left it. */
  readonly thread: RunningThread;
  readonly steps: readonly StepState[];
  /** The calls of tools, by the model or by other tools, each parent before its children. */
  readonly calls: readonly CallState[];
  /** Of the whole thread. */
  readonly observations: Transcript["observations"];
  /** The code of the reason for which the run ended. */
  readonly endedBy?: string;
  /** The step that was under way at an event; 0 before the first. */
  stepAt(event: JournalEvent): number;
}

export type Rule = (run: Case) => Sighting[];

export function caseOf({ earlier, own }: History): Case {
  const transcript = transcriptOf({ earlier, own });
  const { steps, observations } = transcript;
  const thread = transcript.thread as RunningThread;
  const stepOf = new Map<number, number>();
  let step = 0;
  for (const event of own) {
    if (event.type === "step.started") step = event.step;
    stepOf.set(event.seq, step);
  }
  return {
    ...{ events: own, earlier, thread, steps, observations },
    calls: steps.flatMap(({ calls }) => allCalls(calls)).filter(({ kind }) => !kind),
    endedBy: thread.run.ending?.reason?.code,
    stepAt: ({ seq }) => stepOf.get(seq) ?? 0,
  };
}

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
