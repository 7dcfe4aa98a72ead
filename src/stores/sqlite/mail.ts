import { Watchers } from "../inbox.ts";
import type { Database } from "./database.ts";

const POLL_MS = 100;

/** Those with someone listening, so that a message from another store in this process needs no poll. */
const listening = new Set<Mail>();

/** Wakes the claims whose threads have new messages. */
export class Mail {
  readonly #db: Database;
  readonly #watchers = new Watchers();
  #timer: NodeJS.Timeout | undefined;
  #lastSeen = 0;

  constructor(db: Database) {
    this.#db = db;
  }

  watch(threadName: string, wake: () => void): () => void {
    listening.add(this);
    this.#timer ??= setInterval(() => this.#poll(), POLL_MS).unref();
    return this.#watchers.add(threadName, wake);
  }

  announce(threadName: string): void {
    for (const mail of listening) if (mail.#db.path === this.#db.path) mail.#watchers.tell(threadName);
  }

  stop(): void {
    listening.delete(this);
    clearInterval(this.#timer);
    this.#timer = undefined;
  }

  #poll(): void {
    if (this.#watchers.isEmpty) {
      this.stop();
      return;
    }
    try {
      const news = this.#db.get<{ last: number | null; names: string }>(
        "SELECT max(id) AS last, json_group_array(thread_name) AS names FROM inbox WHERE id > ?",
        [this.#lastSeen],
      );
      if (!news?.last) return;
      this.#lastSeen = news.last;
      for (const name of new Set<string>(JSON.parse(news.names))) this.#watchers.tell(name);
    } catch {
      // The next poll finds the same messages, and a fault that lasts is reported by the next append.
    }
  }
}
