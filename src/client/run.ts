import type { RunEvent } from "../core/events.ts";
import { type PartialOutput, partialOutputs } from "../core/partial-output.ts";
import type { RunResult } from "../core/result.ts";
import type { RunSummary } from "../core/summary.ts";
import { connect } from "./connection.ts";
import { Backoff, type ClientOptions, offline, path, sendUntilHeard } from "./http.ts";
import { SeamlessText } from "./seamless-text.ts";

export interface ServedResult<Output> extends RunResult<Output> {
  /** Who has the thread now, if the agent can hand it off. */
  readonly activeAgent?: string;
}

export interface ServedRun<Output> extends RunSummary {
  /** Unset while it is running. */
  readonly result?: ServedResult<Output>;
}

export interface Position {
  readonly runId: string;
  readonly threadId: string;
  /** The `seq` after which the events of interest begin. */
  readonly after: number;
}

/** A run on a server. Iterating gives its events until it ends or waits. Leaving the loop only hangs up. */
export class RemoteRun<Output = string> implements AsyncIterable<RunEvent> {
  readonly runId: string;
  readonly threadId: string;
  readonly #client: ClientOptions;
  readonly #after: number;
  readonly #signal?: AbortSignal;

  constructor(client: ClientOptions, { runId, threadId, after }: Position, signal?: AbortSignal) {
    this.runId = runId;
    this.threadId = threadId;
    this.#client = client;
    this.#after = after;
    this.#signal = signal;
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<RunEvent> {
    const text = new SeamlessText();
    const backoff = new Backoff(this.#client, this.#signal);
    let [after, atRest] = [this.#after, false];
    for (;;) {
      const batches = connect(this.#client, this.runId, after, this.#signal);
      try {
        let read = await batches.next();
        for (; !read.done; read = await batches.next()) {
          backoff.reset();
          for (const event of read.value) {
            if ("seq" in event) [after, atRest] = [event.seq, event.type === "run.finished"];
            yield* text.pass(event);
          }
        }
        if (atRest || !read.value) return;
        throw offline("The stream ended before the run did.");
      } catch (error) {
        await backoff.after(error);
      } finally {
        await batches.return(false);
      }
    }
  }

  /** A structured answer, each time that it has grown. */
  get partialOutput(): AsyncIterable<PartialOutput<Output>> {
    return partialOutputs<Output>(this);
  }

  /** Resolves when the run ends or waits. */
  async result(): Promise<ServedResult<Output>> {
    const [signal, address] = [this.#signal, path`runs/${this.runId}`];
    for (;;) {
      const { result } = await sendUntilHeard<ServedRun<Output>>(this.#client, address, { signal });
      if (result) return result;
      for await (const _ of this);
    }
  }
}
