import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { StoreError } from "../../core/index.ts";
import { mayPass } from "./database.ts";

const LARGEST_BATCH = 100;
const LONGEST_REST_MS = 10;

interface Waiting<Item, Result> {
  readonly item: Item;
  resolve(result: Result): void;
  reject(error: unknown): void;
}

/**
 * Sends one batch at a time, in order. Whatever comes while one is on its way goes in the next.
 *
 * A round trip costs both ends more than an item does, and takes longest when they are short of CPU. So while items
 * have company, a batch is followed by a rest of twice its own time, in which more gather. A lone caller never waits.
 */
export class Batches<Item, Result> {
  readonly #send: (items: readonly Item[]) => Promise<readonly Result[]>;
  readonly #mayBeOneItem: (error: unknown) => boolean;
  readonly #waiting: Waiting<Item, Result>[] = [];
  #sending: Promise<void> | undefined;
  #restsUntil = 0;

  /** After an error that `mayBeOneItem`'s fault, each item is sent alone. Any other fails all that wait. */
  constructor(send: (items: readonly Item[]) => Promise<readonly Result[]>, mayBeOneItem: (error: unknown) => boolean) {
    this.#send = send;
    this.#mayBeOneItem = mayBeOneItem;
  }

  add(item: Item): Promise<Result> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ item, resolve, reject });
      this.#sending ??= this.#drain();
    });
  }

  async settled(): Promise<void> {
    await this.#sending;
  }

  async #drain(): Promise<void> {
    do {
      const restMs = this.#restsUntil - performance.now();
      await (restMs >= 1 && this.#waiting.length < LARGEST_BATCH ? sleep(restMs) : nextTurn());
      const batch = this.#waiting.splice(0, LARGEST_BATCH);
      const sentAt = performance.now();
      await this.#deliver(batch);
      const now = performance.now();
      const hasCompany = batch.length + this.#waiting.length > 1;
      this.#restsUntil = hasCompany ? now + Math.min(2 * (now - sentAt), LONGEST_REST_MS) : 0;
    } while (this.#waiting.length > 0);
    this.#sending = undefined;
  }

  async #deliver(batch: readonly Waiting<Item, Result>[]): Promise<void> {
    try {
      const results = await this.#send(batch.map(({ item }) => item));
      for (const [index, { resolve }] of batch.entries()) resolve(results[index] as Result);
    } catch (error) {
      if (!this.#mayBeOneItem(error)) for (const { reject } of [...batch, ...this.#waiting.splice(0)]) reject(error);
      else if (batch.length === 1) batch[0]?.reject(error);
      else for (const one of batch) await this.#deliver([one]);
    }
  }
}

/** The server took the statement and refused it, so one item may be at fault. */
export function isRefusal(error: unknown): boolean {
  return error instanceof StoreError && error.cause !== undefined && !mayPass(error.cause);
}
