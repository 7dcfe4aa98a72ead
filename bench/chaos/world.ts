// What lies outside the cluster: a model that makes one call and then answers, and the ledger that takes the writes.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { scriptedEndpoint } from "glassloop/testing";

/** A write takes effect at once, and is answered after this long. */
const WRITE_MS = 50;

export interface Write {
  readonly invoice: string;
  /** On both halves of a payment: a value from `once`. */
  readonly order?: string;
  /** On the second half: the input that the run was sent. */
  readonly receipt?: string;
  readonly pid: number;
  readonly begunAt: number;
}

export interface World {
  readonly modelUrl: string;
  readonly ledgerUrl: string;
  readonly writes: readonly Write[];
  readonly unanswered: ReadonlySet<Write>;
  close(): Promise<void>;
}

export async function startWorld(): Promise<World> {
  const model = await scriptedEndpoint(
    ({ messages }) => {
      const invoice = /invoice-\d+/.exec(JSON.stringify(messages))?.[0] ?? "";
      return messages.at(-1)?.role === "tool"
        ? `I have paid ${invoice}, as you asked.`
        : {
            tool: JSON.stringify(messages).includes(`${invoice} in halves`) ? "pay_in_halves" : "pay",
            input: { invoice },
          };
    },
    { keepRequests: false },
  );
  const writes: Write[] = [];
  const unanswered = new Set<Write>();
  const ledger = createServer(async (request, response) => {
    // A worker may be killed half-way through its request.
    const write = (await json(request).catch(() => undefined)) as Write | undefined;
    if (!write) return;
    writes.push(write);
    unanswered.add(write);
    await sleep(WRITE_MS);
    unanswered.delete(write);
    response.end("paid");
  });
  await once(ledger.listen({ port: 0, host: "127.0.0.1", backlog: 4096 }), "listening");
  return {
    modelUrl: model.baseURL,
    ledgerUrl: `http://127.0.0.1:${(ledger.address() as AddressInfo).port}`,
    writes,
    unanswered,
    async close(): Promise<void> {
      ledger.close().closeAllConnections();
      await model.close();
    },
  };
}
