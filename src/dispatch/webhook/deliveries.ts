import { type JournalEvent, type Notice, type Store, UsageError } from "../../core/index.ts";
import { type Log, loggable } from "../log.ts";
import { restAt, webhookPayloadOf } from "./reports.ts";
import { checkWebhook, POST_TIMEOUT_MS, post, type WebhookOptions } from "./send.ts";

const AT_ONCE = 16;
/** How often the store is asked for what another process has left. */
const POLL_MS = 2000;
/** How long other processes leave a notice to the one that is posting it. */
const HOLD_MS = POST_TIMEOUT_MS + 5000;
const SHORTEST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 10 * 60_000;
const GIVE_UP_MS = 3 * 24 * 3600_000;
const REVIVED_AT_START = 1000;
/** The receiver's way to say that it never wants this one. */
const GONE = 410;

/**
 * Delivers each wait and end of a run at least once. The store keeps a notice of it, written in the same transaction
 * as the event, until the receiver has taken it. Any process that has the same agent and a webhook may do the posting.
 */
export class Deliveries {
  /** Runs must be written through this one. */
  readonly store: Store;
  readonly #notices: NonNullable<Store["notices"]>;
  readonly #outbox: string;
  readonly #webhook: WebhookOptions;
  readonly #log: Log;
  readonly #posting = new Map<string, Promise<void>>();
  #looking: Promise<void> = Promise.resolve();
  #timer?: NodeJS.Timeout;
  #closed = false;

  constructor(store: Store, outbox: string, webhook: WebhookOptions, log: Log) {
    checkWebhook(webhook);
    if (!store.notices) throw new UsageError("A webhook needs a store that has `notices`, as the built-in ones do.");
    const claim: Store["claim"] = async (...given) => {
      const held = await store.claim(...given);
      const marked = (event: JournalEvent): JournalEvent =>
        event.type === "run.started" ? { ...event, outbox } : event;
      return { ...held, append: (events, options) => held.append(events.map(marked), { ...options, notify: outbox }) };
    };
    this.store = { ...store, claim };
    this.#notices = store.notices;
    this.#outbox = outbox;
    this.#webhook = webhook;
    this.#log = log;
  }

  /** What a dead process was posting is due at once. If it was a live one, the receiver gets a repeat. */
  async start(): Promise<void> {
    for (const notice of await this.#notices.list(this.#outbox, REVIVED_AT_START)) {
      if (notice.dueAt > Date.now()) await this.#notices.postpone(notice, Date.now());
    }
    this.lookIn(0);
  }

  lookIn(delayMs: number): void {
    clearTimeout(this.#timer);
    if (!this.#closed) this.#timer = setTimeout(() => this.#look(), delayMs).unref();
  }

  /** Makes one more attempt at what is due. The rest stays for the next process. */
  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#timer);
    await this.#look();
    await Promise.all(this.#posting.values());
  }

  #look(): Promise<void> {
    this.lookIn(POLL_MS);
    this.#looking = this.#looking
      .then(() => this.#postDue())
      .catch((error) => this.#log.error({ error: loggable(error) }, "webhooks not read"));
    return this.#looking;
  }

  async #postDue(): Promise<void> {
    const timer = this.#timer;
    for (const notice of await this.#notices.list(this.#outbox, 2 * AT_ONCE)) {
      const id = `${encodeURIComponent(notice.runId)}_${notice.seq}`;
      const waitMs = notice.dueAt - Date.now();
      if (waitMs > 0 && waitMs < POLL_MS && timer === this.#timer) this.lookIn(waitMs);
      if (waitMs > 0 || this.#posting.size >= AT_ONCE) return;
      if (this.#posting.has(id) || !(await this.#notices.postpone(notice, Date.now() + HOLD_MS))) continue;
      const posting = this.#deliver(id, { ...notice, attempts: notice.attempts + 1 })
        .catch((error) => this.#log.error({ runId: notice.runId, error: loggable(error) }, "run not reported"))
        .finally(() => {
          this.#posting.delete(id);
          this.lookIn(0);
        });
      this.#posting.set(id, posting);
    }
  }

  async #deliver(id: string, notice: Notice): Promise<void> {
    const rest = await restAt(this.store, notice, notice.seq);
    if (!rest) return this.#notices.remove(notice);
    const outcome = await post(this.#webhook, id, JSON.stringify(webhookPayloadOf(rest))).then(
      (status) => ({ status, error: undefined }),
      (error) => ({ status: undefined, error: loggable(error) }),
    );
    if (outcome.status !== undefined && outcome.status < 300) return this.#notices.remove(notice);
    const ageMs = Date.now() - rest.finished.at;
    if (outcome.status === GONE || ageMs > GIVE_UP_MS) {
      this.#log.error({ runId: notice.runId, ...outcome }, "webhook given up");
      return this.#notices.remove(notice);
    }
    // Waiting for as long as it has taken so far doubles the wait each time.
    const retryInMs = Math.min(Math.max(ageMs, SHORTEST_WAIT_MS), LONGEST_WAIT_MS);
    this.#log.warn({ runId: notice.runId, ...outcome, retryInMs }, "webhook failed");
    await this.#notices.postpone(notice, Date.now() + retryInMs);
  }
}
