import type { Locals, Store } from "../core/index.ts";
import type { Dispatcher } from "../dispatch/dispatcher.ts";
import type { Applicant } from "../dispatch/lanes.ts";
import type { Caller } from "./auth.ts";
import { HttpError } from "./errors.ts";
import type { Position } from "./follow.ts";
import type { HandlerOptions } from "./options.ts";
import { localsFor } from "./run-values.ts";

/** Who asks, and in which request. */
export interface Asker {
  readonly caller: Caller;
  readonly request: Request;
  /** Only one that the caller sent. */
  readonly traceparent?: string;
  readonly idempotencyKey?: string;
}

/** The run that a request is about to give work to. */
interface Work extends Applicant {
  /** It is new work, and no answer that a run is owed. A user who has spent their allowance is refused it. */
  readonly spends?: boolean;
  readonly onBehalf?: boolean;
}

/** Takes work from requests to the dispatcher, or says why it cannot. */
export class Intake {
  draining = false;
  readonly #store: Store;
  readonly #dispatcher: Dispatcher;
  readonly #options: HandlerOptions;

  constructor(store: Store, dispatcher: Dispatcher, options: HandlerOptions) {
    this.#store = store;
    this.#dispatcher = dispatcher;
    this.#options = options;
  }

  /** Nothing is journalled unless there is room to drive it. */
  async admit(asker: Asker, work: Work, journal: (locals: Locals) => Promise<Position>): Promise<Position> {
    this.requireOpen();
    const spent = work.spends && (await this.#dispatcher.overspent(work.userId));
    if (spent) {
      const retryAfterSeconds = Math.max(1, Math.ceil((Number(spent.facts?.resetsAt) - Date.now()) / 1000));
      throw new HttpError("user_spending", spent.message, { retryAfterSeconds });
    }
    const admission = await this.#dispatcher.admit(work);
    if (!admission) throw new HttpError("overloaded", "Too many runs are under way. Try again shortly.");
    try {
      const locals = await localsFor(this.#options, { ...asker, ...work });
      const position = await journal(locals);
      await this.#dispatcher.drive(position, locals);
      return position;
    } finally {
      admission.release();
    }
  }

  requireOpen(): void {
    if (this.draining) throw new HttpError("draining", "The server is shutting down. Try again shortly.");
  }

  /** Makes sure that a running run has a driver: an earlier request may have died between the journal and the queue. */
  async ensureDriven(asker: Asker, position: Position): Promise<Position> {
    const run = await this.#store.getRun(position.runId);
    if (run?.status !== "running") return position;
    await this.#dispatcher.drive(position, await localsFor(this.#options, { ...asker, userId: run.userId }));
    return position;
  }
}
