import { randomBytes } from "node:crypto";
import { ignore, lazily } from "../../stores/postgres/database.ts";
import type { Notifications } from "../../stores/postgres/notifications.ts";
import type { Watcher } from "../dispatcher.ts";
import { Feed } from "./feed.ts";
import { decodeChunk, INTERESTS, type Interest, REPEAT_MS, ROLL_CALL, topicOf, whatFits } from "./wire.ts";

/** A server's end of the relay. */
export class Feeds {
  readonly #notifications: Notifications;
  readonly #server = randomBytes(9).toString("base64url");
  readonly #byRun = new Map<string, { readonly feed: Feed; id: number }>();
  readonly #byId = new Map<number, Feed>();
  readonly #listening = lazily(() => this.#listen());
  readonly #cleanUps: (() => void)[] = [];
  #lastId = 0;

  constructor(notifications: Notifications) {
    this.#notifications = notifications;
  }

  async watch(runId: string, watcher: Watcher): Promise<() => void> {
    await this.#listening();
    const known = this.#byRun.get(runId)?.feed;
    const feed = known ?? new Feed(runId);
    const unwatch = feed.watch(watcher);
    if (!known) await this.#open(feed);
    return () => {
      unwatch();
      const entry = this.#byRun.get(runId);
      if (feed.isWatched || entry?.feed !== feed) return;
      this.#byRun.delete(runId);
      this.#byId.delete(entry.id);
    };
  }

  close(): void {
    for (const cleanUp of this.#cleanUps.splice(0)) cleanUp();
  }

  async #listen(): Promise<void> {
    this.close();
    const repeat = (): void => void this.#announce([...this.#byId]);
    const reopenAll = (): void => {
      for (const { feed } of this.#byRun.values()) this.#reopen(feed);
    };
    const hear = (message: string): void => {
      const chunk = decodeChunk(message);
      const feed = this.#byId.get(chunk.feed);
      if (feed && !feed.take(chunk)) this.#reopen(feed);
    };
    this.#cleanUps.push(await this.#notifications.subscribe(topicOf(this.#server), hear, reopenAll));
    this.#cleanUps.push(await this.#notifications.subscribe(ROLL_CALL, repeat));
    const timer = setInterval(repeat, REPEAT_MS).unref();
    this.#cleanUps.push(() => clearInterval(timer));
  }

  /** Under a new id, which a worker takes for a new watcher. */
  #open(feed: Feed): Promise<void> {
    const id = ++this.#lastId;
    this.#byId.delete(this.#byRun.get(feed.runId)?.id ?? 0);
    this.#byId.set(id, feed);
    this.#byRun.set(feed.runId, { feed, id });
    return this.#announce([[id, feed]]);
  }

  #reopen(feed: Feed): void {
    void this.#open(feed);
    feed.gap();
  }

  /** One that fails is made good by the next repeat. */
  async #announce(feeds: readonly (readonly [number, Feed])[]): Promise<void> {
    const interests = feeds.map(([id, { runId }]): Interest => [this.#server, id, runId]);
    const sent: Promise<void>[] = [];
    for (let rest = interests.map((interest) => `${JSON.stringify(interest)}\n`).join(""); rest !== ""; ) {
      const end = whatFits(rest).lastIndexOf("\n");
      // No run has an id that long.
      if (end >= 0) sent.push(this.#notifications.publish(INTERESTS, rest.slice(0, end)).catch(ignore));
      rest = rest.slice((end >= 0 ? end : rest.indexOf("\n")) + 1);
    }
    await Promise.all(sent);
  }
}
