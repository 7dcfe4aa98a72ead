// Callers that behave as the docs ask: they retry with an Idempotency-Key, and rejoin a stream where it broke.
import { setTimeout as sleep } from "node:timers/promises";
import { createParser } from "eventsource-parser";
import { type Stage, until } from "./faults.ts";

const CALLERS = 16;
const WATCH_EVERY = 10;
const HALVES_EVERY = 4;

export interface Accepted {
  readonly invoice: string;
  readonly runId: string;
  /** It is paid by a tool that has children, a sleep and a wait for input. */
  readonly inHalves?: boolean;
  /** The `seq` of each stored event that its stream gave, if it was watched. */
  readonly streamed?: readonly number[];
}

/** Resolves when the cluster has done all that it can for these runs, and every stream has ended. */
export async function submitRuns(
  stage: Stage,
  runs: number,
  withWaits: boolean,
  firstInvoice = 0,
): Promise<Accepted[]> {
  const { cluster, database, store, signal } = stage;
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

  const submit = (invoice: string, inHalves: boolean): Promise<string> =>
    persist(async (server) => {
      const headers = { "content-type": "application/json", prefer: "respond-async", "idempotency-key": invoice };
      const body = JSON.stringify({ input: `Pay ${invoice}${inHalves ? " in halves" : ""}.` });
      const response = await fetch(`${server}/chat`, { method: "POST", headers, body });
      const text = await response.text();
      if (response.ok) return JSON.parse(text).runId;
      if (response.status !== 429 && response.status !== 503) throw new Error(`HTTP ${response.status}: ${text}`);
    });

  const sendReceipt = (runId: string): Promise<true> =>
    persist(async (server) => {
      const [headers, body] = [{ "content-type": "application/json" }, JSON.stringify({ receipt: runId })];
      const response = await fetch(`${server}/runs/${runId}/input/receipt`, { method: "POST", headers, body });
      const text = await response.text();
      if (response.ok) return true;
      if (response.status !== 429 && response.status !== 503) throw new Error(`HTTP ${response.status}: ${text}`);
    });

  /** Each is sent twice, as webhooks are, and to two servers. */
  async function sendReceipts(): Promise<void> {
    const waiting = withWaits ? await store.listRuns({ status: "waiting", limit: runs }) : [];
    const asking = waiting.filter(({ reason }) => reason?.code === "input");
    await Promise.all([...asking, ...asking].map(({ runId }) => sendReceipt(runId)));
  }

  function watch(runId: string): Promise<number[]> {
    const streamed: number[] = [];
    let finished = false;
    return persist(async (server) => {
      const headers = { accept: "text/event-stream" };
      const response = await fetch(`${server}/runs/${runId}/events?after=${streamed.at(-1) ?? 0}`, { headers });
      const parser = createParser({
        onEvent({ data }): void {
          const { type, seq, reason } = JSON.parse(data);
          if (seq !== undefined) streamed.push(seq);
          // A stream also ends when its run begins to sleep or to wait for input.
          if (type === "run.finished") finished = reason?.code !== "sleep" && reason?.code !== "input";
        },
      });
      for await (const text of response.body?.pipeThrough(new TextDecoderStream()) ?? []) parser.feed(text);
      return finished ? streamed : undefined;
    });
  }

  let next = 0;
  const call = async (): Promise<void> => {
    for (let n = next++; n < runs; n = next++) {
      const invoice = `invoice-${firstInvoice + n}`;
      const inHalves = withWaits && n % HALVES_EVERY === 0;
      const runId = await submit(invoice, inHalves);
      const watching = n % WATCH_EVERY === 0 ? watch(runId) : Promise.resolve(undefined);
      const done = watching.then((streamed) => ({ invoice, runId, inHalves, streamed }));
      done.catch(() => {});
      accepted.push(done);
    }
  };
  const isAtRest = async (): Promise<boolean> => {
    await sendReceipts();
    return accepted.length === runs && database.isAtRest();
  };
  await Promise.all([...Array.from({ length: CALLERS }, call), until(stage, isAtRest, 100)]);
  return Promise.all(accepted);
}
