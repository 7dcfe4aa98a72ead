import { createParser } from "eventsource-parser";
import type { RunEvent } from "../core/events.ts";
import { type ClientOptions, offline, path, send } from "./http.ts";

/** The server writes at least every ten seconds, so a connection that is silent for this long is dead. */
const SILENCE_MS = 30_000;

/**
 * One connection to a run's stream. Each piece that arrives gives a batch, which is empty for a sign of life.
 * Returns false when the run is at rest and there was nothing to send.
 */
export async function* connect(
  client: ClientOptions,
  runId: string,
  after: number,
  signal?: AbortSignal,
): AsyncGenerator<RunEvent[], boolean> {
  const hangUp = new AbortController();
  const leave = (): void => hangUp.abort();
  const inTime = async <Value>(reading: Promise<Value>): Promise<Value> => {
    const timer = setTimeout(leave, SILENCE_MS);
    try {
      return await reading;
    } catch (error) {
      signal?.throwIfAborted();
      throw error instanceof Error && error.name === "ClientError" ? error : offline(error);
    } finally {
      clearTimeout(timer);
    }
  };
  signal?.throwIfAborted();
  signal?.addEventListener("abort", leave);
  let reader: ReadableStreamDefaultReader<Uint8Array> | undefined;
  try {
    const request = { query: { after }, headers: { accept: "text/event-stream" }, signal: hangUp.signal };
    const { status, body } = await inTime(send(client, path`runs/${runId}/events`, request));
    if (status === 204 || !body) return false;
    const events: RunEvent[] = [];
    const parser = createParser({ onEvent: ({ data }) => events.push(JSON.parse(data)) });
    const decoder = new TextDecoder();
    // Not `for await`, which Safari lacks on streams.
    reader = body.getReader();
    for (let read = await inTime(reader.read()); !read.done; read = await inTime(reader.read())) {
      signal?.throwIfAborted();
      parser.feed(decoder.decode(read.value, { stream: true }));
      yield events.splice(0);
    }
    return true;
  } finally {
    signal?.removeEventListener("abort", leave);
    reader?.cancel().catch(() => {});
  }
}
