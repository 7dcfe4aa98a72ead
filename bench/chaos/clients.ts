// Callers that behave as the docs ask: they retry with an Idempotency-Key, and rejoin a stream where it broke.
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import type { Cluster } from "./cluster.ts";

const CALLERS = 16;
const WATCH_EVERY = 10;

export interface Accepted {
  readonly invoice: string;
  readonly runId: string;
  /** The `seq` of each stored event that its stream gave, if it was watched. */
  readonly streamed?: readonly number[];
}

/** Resolves when every run is accepted and every stream has ended. */
export async function submitRuns(cluster: Cluster, runs: number, signal: AbortSignal): Promise<Accepted[]> {
  const accepted: Promise<Accepted>[] = [];
  let turn = 0;

  /** Tries the servers in turn until `use` is content. */
  async function persist<Result>(use: (server: string) => Promise<Result | undefined>): Promise<Result> {
    for (;;) {
      const urls = [...cluster.servers.values()];
      const result = await use(urls[turn++ % urls.length] ?? "").catch((error) => {
        // That is how `fetch` reports a broken connection.
        if (!(error instanceof TypeError)) throw error;
      });
      if (result !== undefined) return result;
      signal.throwIfAborted();
      await sleep(200);
    }
  }

  const submit = (invoice: string): Promise<string> =>
    persist(async (server) => {
      const headers = { "content-type": "application/json", prefer: "respond-async", "idempotency-key": invoice };
      const body = JSON.stringify({ input: `Pay ${invoice}.` });
      const response = await fetch(`${server}/chat`, { method: "POST", headers, body });
      const text = await response.text();
      if (response.ok) return JSON.parse(text).runId;
      if (response.status !== 429 && response.status !== 503) throw new Error(`HTTP ${response.status}: ${text}`);
    });

  function watch(runId: string): Promise<number[]> {
    const streamed: number[] = [];
    let finished = false;
    return persist(async (server) => {
      const headers = { accept: "text/event-stream" };
      const response = await fetch(`${server}/runs/${runId}/events?after=${streamed.at(-1) ?? 0}`, { headers });
      const parser = createParser({
        onEvent({ data }): void {
          const { type, seq } = JSON.parse(data);
          if (seq !== undefined) streamed.push(seq);
          finished ||= type === "run.finished";
        },
      });
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
      return finished ? streamed : undefined;
    });
  }

  let next = 0;
  const call = async (): Promise<void> => {
    for (let n = next++; n < runs; n = next++) {
      const invoice = `invoice-${n}`;
      const runId = await submit(invoice);
      const watching = n % WATCH_EVERY === 0 ? watch(runId) : Promise.resolve(undefined);
      const done = watching.then((streamed) => ({ invoice, runId, streamed }));
      done.catch(() => {});
      accepted.push(done);
    }
  };
  await Promise.all(Array.from({ length: CALLERS }, call));
  return Promise.all(accepted);
}
