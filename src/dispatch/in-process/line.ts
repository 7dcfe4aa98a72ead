import { isBackground, type Lane, type LaneLoad, type Load } from "../lanes.ts";

interface Waiter {
  readonly runId: string;
  readonly lane: Lane;
}

class LaneState<Job> implements LaneLoad {
  running = 0;
  /** Runs that gave way go before those that have not begun. */
  readonly begun = new Map<string, Job>();
  readonly fresh = new Map<string, Job>();

  get queued(): number {
    return this.begun.size + this.fresh.size;
  }

  first(isReady: (job: Job) => boolean): Job | undefined {
    for (const jobs of [this.begun, this.fresh]) for (const job of jobs.values()) if (isReady(job)) return job;
    return undefined;
  }
}

/** Hands out one process's places: to runs that somebody waits for first, and then to the lane that has fewest. */
export class Line<Job extends Waiter> {
  readonly #places: number;
  readonly #placesPerLane: number;
  /** The lane that was served longest ago comes first. */
  readonly #lanes = new Map<Lane, LaneState<Job>>();
  readonly #waiting = new Map<string, Job>();
  #running = 0;
  #runningInBackground = 0;

  constructor(places: number, placesPerLane: number) {
    this.#places = places;
    this.#placesPerLane = placesPerLane;
  }

  get size(): number {
    return this.#waiting.size;
  }

  get load(): Load {
    return this.#lanes;
  }

  /** Background runs leave a tenth of the places, so that a chat need not wait for a step to end. */
  hasPlace(background: boolean): boolean {
    const kept = Math.min(Math.ceil(this.#places / 10), this.#places - 1);
    return this.#running < this.#places && (!background || this.#runningInBackground < this.#places - kept);
  }

  get(runId: string): Job | undefined {
    return this.#waiting.get(runId);
  }

  /** A run that is in line already keeps its place. */
  add(job: Job, { begun = false } = {}): void {
    if (this.get(job.runId)?.lane !== job.lane) this.remove(job.runId);
    const lane = this.#lanes.get(job.lane) ?? new LaneState<Job>();
    this.#lanes.set(job.lane, lane);
    if (begun) lane.fresh.delete(job.runId);
    (begun || lane.begun.has(job.runId) ? lane.begun : lane.fresh).set(job.runId, job);
    this.#waiting.set(job.runId, job);
  }

  remove(runId: string): void {
    const job = this.#waiting.get(runId);
    if (!job) return;
    this.#waiting.delete(runId);
    this.#lanes.get(job.lane)?.begun.delete(runId);
    this.#lanes.get(job.lane)?.fresh.delete(runId);
    this.#count(job.lane, 0);
  }

  clear(): void {
    for (const runId of this.#waiting.keys()) this.remove(runId);
  }

  /** The job whose turn it is, if there is a place for it. It has the place until `leave`. */
  take(isReady: (job: Job) => boolean): Job | undefined {
    const job = this.#next(false, isReady) ?? this.#next(true, isReady);
    const lane = job && this.#lanes.get(job.lane);
    if (!job || !lane) return undefined;
    this.#lanes.delete(job.lane);
    this.#lanes.set(job.lane, lane);
    this.#count(job.lane, 1);
    this.remove(job.runId);
    return job;
  }

  leave({ lane }: Job): void {
    this.#count(lane, -1);
  }

  #next(background: boolean, isReady: (job: Job) => boolean): Job | undefined {
    if (this.size === 0 || !this.hasPlace(background)) return undefined;
    let next: Job | undefined;
    let fewest = this.#placesPerLane;
    for (const [name, lane] of this.#lanes) {
      const job = lane.running < fewest && isBackground(name) === background ? lane.first(isReady) : undefined;
      if (job) [next, fewest] = [job, lane.running];
      if (fewest === 0) break;
    }
    return next;
  }

  #count(name: Lane, by: number): void {
    const lane = this.#lanes.get(name);
    if (!lane) return;
    lane.running += by;
    this.#running += by;
    if (isBackground(name)) this.#runningInBackground += by;
    if (lane.running + lane.queued === 0) this.#lanes.delete(name);
  }
}
