// The rules by which users share a server or a cluster. Both dispatchers keep to them.
import { keyOf } from "../stores/queries.ts";
import { callerIdOf } from "./callers.ts";

/** Whose run it is, and whether anybody waits for it. */
export interface Applicant {
  readonly userId?: string;
  readonly background?: boolean;
}

/** One caller's background runs, or their others. Lanes take turns, so a batch never locks out its owner's chat. */
export type Lane = string;

export interface LaneLoad {
  readonly running: number;
  readonly queued: number;
}

export type Load = ReadonlyMap<Lane, LaneLoad>;

const BACKGROUND = "background ";

export function laneOf({ userId = "", background }: Applicant = {}): Lane {
  return (background ? BACKGROUND : "run ") + keyOf(callerIdOf(userId));
}

export function isBackground(lane: Lane): boolean {
  return lane.startsWith(BACKGROUND);
}

/** The last tenth of the queue is for lanes that hold less than a tenth of that. */
export function mayQueue(freePlaces: number, ownQueued: number, maxQueued: number): boolean {
  const kept = Math.floor(maxQueued / 10);
  return freePlaces > kept || (freePlaces > 0 && ownQueued < kept / 10);
}

/** The lane to which a run should give up its place: one that somebody waits for, or one of its kind that has none. */
export function laneOwedAPlace(lane: Lane, load: Load, mostRuns: number): Lane | undefined {
  const hasSeveral = (load.get(lane)?.running ?? 0) > 1;
  for (const [other, { running, queued }] of load) {
    if (queued === 0 || running >= mostRuns) continue;
    if (isBackground(other) === isBackground(lane) ? hasSeveral && running === 0 : isBackground(lane)) return other;
  }
  return undefined;
}

export interface Admission {
  /** Called after `drive`, which takes the place over, or when the request fails. Safe to call twice. */
  release(): void;
}

/** Places that are promised to runs which have yet to be journalled. */
export class Admissions {
  total = 0;
  readonly #byLane = new Map<Lane, number>();

  of(lane: Lane): number {
    return this.#byLane.get(lane) ?? 0;
  }

  add(lane: Lane): Admission {
    let held = true;
    this.#change(lane, 1);
    return {
      release: (): void => {
        if (held) this.#change(lane, -1);
        held = false;
      },
    };
  }

  #change(lane: Lane, by: number): void {
    this.total += by;
    this.#byLane.set(lane, this.of(lane) + by);
    if (this.of(lane) === 0) this.#byLane.delete(lane);
  }
}
