import type { InboxMessage } from "../core/index.ts";

export interface Letter {
  readonly id: number;
  readonly message: InboxMessage;
}

/** A thread's inbox, as one claim sees it. */
export interface Inbox {
  /** The oldest message; nothing once the claim is lost. */
  peek(): Promise<Letter | undefined>;
  remove(id: number): Promise<void>;
  /** Calls `wake` when a message may have come, until the returned function is called. */
  watch(wake: () => void): () => void;
}

const RETRY_MS = 500;

/** Hands messages to the listener one at a time, until the returned function is called. */
export function deliver(inbox: Inbox, listener: (message: InboxMessage) => Promise<void>): () => void {
  let stopped = false;
  let draining = false;
  let woken = false;
  let handled: number | undefined;
  let retry: NodeJS.Timeout | undefined;

  async function drain(): Promise<void> {
    woken = true;
    if (draining) return;
    draining = true;
    clearTimeout(retry);
    try {
      while (woken && !stopped) {
        woken = false;
        const letter = await inbox.peek();
        if (!letter || stopped) continue;
        if (letter.id !== handled) await listener(letter.message);
        handled = letter.id;
        await inbox.remove(letter.id);
        woken = true;
      }
    } catch {
      // The message is still there, for the next try or the next driver.
      retry = setTimeout(drain, RETRY_MS).unref();
    }
    draining = false;
  }

  const unwatch = inbox.watch(drain);
  void drain();
  return () => {
    stopped = true;
    unwatch();
  };
}

/** Who wants to hear about which key. */
export class Watchers<Value = void> {
  readonly #byKey = new Map<string, Set<(value: Value) => void>>();

  get isEmpty(): boolean {
    return this.#byKey.size === 0;
  }

  add(key: string, watcher: (value: Value) => void): () => void {
    const watchers = this.#byKey.get(key) ?? new Set();
    this.#byKey.set(key, watchers.add(watcher));
    return () => {
      if (watchers.delete(watcher) && watchers.size === 0) this.#byKey.delete(key);
    };
  }

  has(key: string): boolean {
    return this.#byKey.has(key);
  }

  keys(): string[] {
    return [...this.#byKey.keys()];
  }

  tell(key: string, value: Value): void {
    for (const watcher of this.#byKey.get(key) ?? []) watcher(value);
  }
}
