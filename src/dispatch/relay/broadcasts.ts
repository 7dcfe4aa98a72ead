import { isJournalled, type RunEvent } from "../../core/index.ts";
import { ignore } from "../../stores/postgres/database.ts";
import type { Notifications } from "../../stores/postgres/notifications.ts";
import { LiveRuns } from "../in-process/live-runs.ts";
import { Outbox } from "./outbox.ts";
import { encodeChunk, INTERESTS, type Interest, LEASE_MS, REPEAT_MS, ROLL_CALL, topicOf } from "./wire.ts";

/** One driver's events: a run's, and its sub-agents'. */
export interface Broadcast {
  publish(event: RunEvent): void;
  end(): void;
}

interface Source {
  readonly epoch: number;
  readonly live: LiveRuns;
  /** Each run's last stored event. */
  readonly latest: Map<string, RunEvent>;
}

interface Audience {
  readonly interest: Interest;
  lapsesAt: number;
  /** Set while it is being sent to. */
  detach?: () => void;
}

/** A worker's end of the relay. */
export class Broadcasts {
  readonly #notifications: Notifications;
  /** Both by run. Every interest is kept, because any watched run may come to this worker. */
  readonly #sources = new Map<string, Source>();
  readonly #audiences = new Map<string, Map<string, Audience>>();
  #stop: () => void = ignore;

  constructor(notifications: Notifications) {
    this.#notifications = notifications;
  }

  async start(): Promise<void> {
    const callRoll = (): Promise<void> => this.#notifications.publish(ROLL_CALL, "").catch(ignore);
    const hear = (message: string): void => {
      for (const line of message.split("\n")) this.#note(JSON.parse(line));
    };
    const unsubscribe = await this.#notifications.subscribe(INTERESTS, hear, callRoll);
    const timer = setInterval(() => this.#dropLapsed(Date.now()), REPEAT_MS).unref();
    this.#stop = (): void => {
      unsubscribe();
      clearInterval(timer);
    };
    await callRoll();
  }

  begin(epoch: number): Broadcast {
    const source: Source = { epoch, live: new LiveRuns(), latest: new Map() };
    const runIds = new Set<string>();
    const meet = (event: RunEvent): void => {
      if (!runIds.has(event.runId)) {
        runIds.add(event.runId);
        this.#setSource(event.runId, source);
      }
      if (isJournalled(event)) source.latest.set(event.runId, event);
      else if (event.type === "subagent.relayed") meet(event.event);
    };
    const forget = (): void => {
      for (const runId of runIds) if (this.#sources.get(runId) === source) this.#setSource(runId, undefined);
    };
    return {
      publish(event): void {
        meet(event);
        source.live.publish(event);
      },
      end(): void {
        for (const runId of runIds) source.live.forget(runId);
        // An interest may be on its way from a server that read the journal just before the end.
        setTimeout(forget, REPEAT_MS).unref();
      },
    };
  }

  /** Sends what is still gathering. */
  close(): void {
    this.#stop();
    this.#dropLapsed(Number.POSITIVE_INFINITY);
  }

  #note(interest: Interest): void {
    const [server, feed, runId] = interest;
    const audiences = this.#audiences.get(runId) ?? new Map<string, Audience>();
    const audience = audiences.get(`${server} ${feed}`) ?? { interest, lapsesAt: 0 };
    audience.lapsesAt = Date.now() + LEASE_MS;
    this.#audiences.set(runId, audiences.set(`${server} ${feed}`, audience));
    const source = this.#sources.get(runId);
    if (source && !audience.detach) this.#attach(audience, source);
  }

  #setSource(runId: string, source: Source | undefined): void {
    if (source) this.#sources.set(runId, source);
    else this.#sources.delete(runId);
    for (const audience of this.#audiences.get(runId)?.values() ?? []) {
      audience.detach?.();
      if (source) this.#attach(audience, source);
    }
  }

  #attach(audience: Audience, { epoch, live, latest }: Source): void {
    const [server, feed, runId] = audience.interest;
    // A chunk that is lost shows at the other end as a hole in `index`.
    const outbox = new Outbox((index, text) => {
      this.#notifications.publish(topicOf(server), encodeChunk({ feed, epoch, index, text })).catch(ignore);
    });
    // It shows a reader what was stored since it last looked. A `gap` would make it join again, and so on for ever.
    const last = latest.get(runId);
    if (last) outbox.event(last);
    const unwatch = live.watch(runId, outbox);
    audience.detach = (): void => {
      unwatch();
      outbox.flush();
      audience.detach = undefined;
    };
  }

  #dropLapsed(now: number): void {
    for (const [runId, audiences] of this.#audiences) {
      for (const [key, audience] of audiences) {
        if (audience.lapsesAt > now) continue;
        audience.detach?.();
        audiences.delete(key);
      }
      if (audiences.size === 0) this.#audiences.delete(runId);
    }
  }
}
