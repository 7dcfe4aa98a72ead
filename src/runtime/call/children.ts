import {
  type CallState,
  type ChildCall,
  childCallLimit,
  findCall,
  isOpen,
  type Json,
  type JsonObject,
  type Schema,
  ToolError,
} from "../../core/index.ts";
import type { Parent, Session } from "../session.ts";
import type { AttemptControl, Execution } from "./attempt.ts";
import { EarlierChildren } from "./earlier-children.ts";
import { Watched } from "./watched.ts";

export interface Request extends ChildCall {
  /** For `once`: makes the value, if the journal has none. */
  readonly make?: () => Promise<Json>;
  readonly schema?: Schema;
}

/** A request whose promise the code holds. */
interface Asked {
  readonly request: Request;
  readonly settle: (child: CallState) => Promise<void>;
  readonly fail: (error: unknown) => void;
}

/** How long code that runs again may take over its own work, before a call that it has not repeated counts as gone. */
const PATIENCE_MS = 1000;

/**
 * One run of a tool's code, and its children. A request becomes an event, and `decide` takes the child from there like
 * any call. Results are handed over one at a time, in the order in which they were journalled, and the code gets as far
 * as it can between two. That is what makes a second run ask for the same things in the same order.
 */
export class Children implements Parent {
  isIdle = false;
  readonly #session: Session;
  readonly #call: CallState;
  readonly #control: AttemptControl;
  readonly #byKey = new Map<string, Promise<unknown>>();
  /** By child id, until its result is handed over. */
  readonly #asked = new Map<string, Asked>();
  readonly #awaited = new Set<Asked>();
  /** Yet to be handed over, in the order in which their results were journalled. */
  readonly #finished: CallState[] = [];
  #held: Asked[] = [];
  #earlier?: EarlierChildren;
  /** Requests are journalled one at a time, in the order in which the code made them. */
  #queue: Promise<void>;
  #working = 0;
  #turn?: NodeJS.Immediate;
  #patience?: NodeJS.Timeout;
  #hasEnded = false;
  #onChildFinished?: () => void;

  constructor(session: Session, call: CallState, control: AttemptControl, confirmed?: Promise<void>) {
    this.#session = session;
    this.#call = call;
    this.#control = control;
    control.signal.addEventListener("abort", () => this.end());
    this.#queue = Promise.resolve(confirmed).then(
      () => {
        this.#earlier = new EarlierChildren(session, this.#now);
        if (!control.signal.aborted) session.parents.set(call.call.id, this);
      },
      () => {},
    );
  }

  get #now(): CallState | undefined {
    return findCall(this.#session.journal.thread.run, this.#call.call.id);
  }

  /** `read` turns the finished child into what the code is given, or throws. */
  ask(request: Request, read: (child: CallState) => unknown): Promise<unknown> {
    if (this.#hasEnded || this.#control.signal.aborted) return new Promise(() => {});
    const key = request.key === undefined ? undefined : `${request.kind} ${request.key}`;
    const known = key === undefined ? undefined : this.#byKey.get(key);
    if (known && request.kind === "once") return known;
    if (known) throw new ToolError(`Two calls of ${this.#call.tool} have the key ${JSON.stringify(request.key)}.`);

    let asked!: Asked;
    let isSettled = false;
    const promise = new Watched<unknown>((resolve, reject) => {
      const giving = (give: (value: unknown) => void) => (value: unknown) => {
        isSettled = true;
        this.#awaited.delete(asked);
        if (!this.#hasEnded) give(value);
      };
      const settle = async (child: CallState): Promise<void> =>
        Promise.resolve(child).then(read).then(giving(resolve), giving(reject));
      asked = { request, settle, fail: giving(reject) };
    });
    promise.silence();
    promise.onAwaited = (): void => {
      if (!isSettled) this.#awaited.add(asked);
      this.#takeTurnSoon();
    };
    if (key !== undefined) this.#byKey.set(key, promise);
    this.#enqueue(() => this.#place(asked));
    return promise;
  }

  /** Until this settles, the code counts as busy: it is handed no result, and is not suspended. */
  work(busy: Promise<unknown>): void {
    this.#working++;
    this.#takeTurnSoon();
    const done = (): void => {
      this.#working--;
      this.#takeTurnSoon();
    };
    busy.then(done, done);
  }

  childFinished(child: CallState): void {
    if (this.#asked.has(child.call.id)) this.#lineUp(child);
    this.#onChildFinished?.();
    this.#takeTurnSoon();
  }

  schemaOf(childId: string): Schema | undefined {
    return this.#asked.get(childId)?.request.schema;
  }

  suspend(): void {
    const missing = this.#session.pause?.aborted ? undefined : this.#earlier?.missing;
    if (missing) this.#patience ??= setTimeout(() => this.#control.stop({ end: "diverged", ...missing }), PATIENCE_MS);
    else this.#control.stop({ end: "suspended" });
  }

  /** The code has returned or was stopped. Whatever of it still runs gets no answer. */
  end(): void {
    this.#hasEnded = true;
    this.isIdle = false;
    clearImmediate(this.#turn);
    clearTimeout(this.#patience);
  }

  /** How the call ends, given how its code did. Waits until the children that it left open have been given up. */
  async close(execution: Execution): Promise<Execution> {
    const { journal, parents } = this.#session;
    const { id } = this.#call.call;
    try {
      if (execution.end === "suspended" || execution.end === "diverged") return execution;
      if (execution.end !== "aborted") await this.#queue;
      if (parents.get(id) !== this) return execution;
      const missing = execution.end === "aborted" ? undefined : this.#earlier?.missing;
      const thrown = execution.end === "returned" && !execution.outcome.observation.ok && execution.outcome.observation;
      // Failing the call would invite the model to make its writes again.
      if (missing)
        return {
          end: "diverged",
          ...missing,
          ...(thrown && { why: `${missing.why} It failed first: ${thrown.error}` }),
        };
      while (this.#now?.children.some(isOpen) && !journal.thread.run.ending) {
        if (execution.end !== "aborted") this.#giveUpChildren();
        await new Promise<void>((resolve) => {
          this.#onChildFinished = resolve;
        });
      }
      return execution;
    } finally {
      if (parents.get(id) === this) parents.delete(id);
    }
  }

  #giveUpChildren(): void {
    const { call, tool } = this.#call;
    if (!this.#now?.closing)
      this.#session.journal.record({ type: "tool.closing", callId: call.id, why: `${tool} had ended` });
  }

  #enqueue(place: () => Promise<void>): void {
    this.#queue = this.#queue.then(place).catch((error) => {
      // Only the store can fail here, and then the driver stops.
      this.#session.journal.failure ??= error;
      this.#session.journal.onChange?.();
    });
    this.work(this.#queue);
  }

  async #place(asked: Asked): Promise<void> {
    const { request } = asked;
    const match = await this.#earlier?.take(request);
    if (this.#control.signal.aborted) return;
    if (match && "differs" in match) return this.#control.stop({ end: "diverged", ...match.differs });
    if (match) return this.#rejoin(asked, match.child.call.id);
    if (this.#earlier?.holdsBack(request)) return void this.#held.push(asked);
    if (!request.make) return this.#add(asked);
    const keep = (value: Json): void => this.#enqueue(() => this.#add(asked, { ...request.input, value }));
    this.work(request.make().then(keep, asked.fail));
  }

  #rejoin(asked: Asked, callId: string): void {
    const { journal } = this.#session;
    const child = findCall(journal.thread.run, callId);
    this.#asked.set(callId, asked);
    if (child?.result) this.#lineUp(child);
    else if (child?.dormant) journal.record({ type: "tool.rejoined", callId });
    for (const each of this.#held.splice(0)) this.#enqueue(() => this.#place(each));
  }

  async #add(asked: Asked, input: JsonObject = asked.request.input): Promise<void> {
    const { journal, secrets, redactor } = this.#session;
    const { tool, kind, key } = asked.request;
    const { value: hidden, own } = await secrets.hideOwn(redactor, input);
    const { run } = journal.thread;
    const parent = this.#now;
    // Past the limit the run stops, and code that can run again makes the request then.
    const isOverLimit = parent?.repeatable && (run.step?.childCalls ?? 0) > childCallLimit(run.limits);
    if (parent?.status !== "running" || run.ending || isOverLimit || this.#control.signal.aborted) return;
    if (this.#hasEnded) this.#giveUpChildren();
    const parentId = parent.call.id;
    const callId = `${parentId}.${parent.children.length + 1}`;
    this.#asked.set(callId, asked);
    journal.record({ type: "tool.called", callId, parentId, tool, input: hidden, kind, key, own });
    // An idempotent write may act on the value itself.
    if (kind === "once") await journal.flush();
  }

  #lineUp(child: CallState): void {
    const before = this.#finished.findLastIndex(({ result }) => (result?.seq ?? 0) <= (child.result?.seq ?? 0));
    this.#finished.splice(before + 1, 0, child);
  }

  #takeTurnSoon(): void {
    if (this.#hasEnded) return;
    this.isIdle = false;
    clearTimeout(this.#patience);
    this.#patience = undefined;
    this.#control.setClock(true);
    // By then the code has run as far as promises alone can take it.
    this.#turn ??= setImmediate(() => this.#takeTurn());
  }

  #takeTurn(): void {
    this.#turn = undefined;
    if (this.#working > 0) return;
    const first = this.#finished.shift();
    const asked = first && this.#asked.get(first.call.id);
    if (first && asked) {
      this.#asked.delete(first.call.id);
      this.work(asked.settle(first));
    } else if (this.#awaited.size > 0) {
      this.isIdle = true;
      this.#control.setClock(false);
      this.#session.journal.onChange?.();
    }
  }
}
