import type { Job } from "bullmq";
import type { RunRef } from "../dispatcher.ts";
import { type Lane, type Load, laneOwedAPlace } from "../lanes.ts";
import type { RunQueue } from "./run-queue.ts";

/** Counting reads the whole queue, so a worker's runs share a count for this long. */
const LOAD_KEPT_MS = 100;

/** A worker's part in sharing out the cluster's places among lanes. */
export class Places {
  readonly #queue: RunQueue;
  readonly #perLane: number;
  /** A worker's own claims on a lane go one at a time, so that only those of two workers can collide. */
  readonly #claiming = new Map<Lane, Promise<boolean>>();
  #load?: { readonly at: number; readonly lanes: Promise<Load> };

  constructor(queue: RunQueue, perLane: number) {
    this.#queue = queue;
    this.#perLane = perLane;
  }

  /** False when the job's lane is at its limit. */
  async claim(job: Job<RunRef>, token: string): Promise<boolean> {
    if (this.#perLane === Number.POSITIVE_INFINITY) return true;
    // Marking before counting needs no lock: of two workers that want the last place, at least one sees the other.
    const markAndCount = async (): Promise<boolean> => {
      if ((await this.#queue.placed(job.name)) >= this.#perLane) return false;
      await job.updateProgress(token);
      return (await this.#queue.placed(job.name)) <= this.#perLane;
    };
    const claim = (this.#claiming.get(job.name) ?? Promise.resolve()).then(markAndCount, markAndCount);
    this.#claiming.set(job.name, claim);
    return claim.finally(() => this.#claiming.get(job.name) === claim && this.#claiming.delete(job.name));
  }

  async laneOwedAPlace(lane: Lane): Promise<Lane | undefined> {
    if (!this.#load || performance.now() - this.#load.at > LOAD_KEPT_MS) {
      this.#load = { at: performance.now(), lanes: this.#queue.load({ delayed: false }) };
    }
    return laneOwedAPlace(lane, await this.#load.lanes, this.#perLane);
  }
}
