import { createHash } from "node:crypto";
import type { Context } from "hono";
import { accepts } from "hono/accepts";
import { isJournalled, type RunEvent } from "../core/index.ts";
import type { RunRef } from "../dispatch/dispatcher.ts";
import { HttpError, httpErrorOf } from "./errors.ts";
import { eventStream, SSE } from "./event-stream.ts";
import type { Position } from "./follow.ts";
import { resultAt, type ServedResult } from "./records.ts";
import type { Call } from "./route.ts";
import * as schemas from "./schemas.ts";
import { Shared } from "./shared.ts";

export const JSON_TYPE = "application/json";
/** What is longer than this is kept once, however many readers have stalled on it. */
const LARGE = 64 * 1024;

/** What `replyWithRun` may give. */
export const RUN_REPLIES = { 200: schemas.result, 202: schemas.runRef.extend({ after: schemas.wholeNumber(0) }) };

export function wantsStream(http: Context, byDefault: boolean): boolean {
  return (
    accepts(http, {
      header: "Accept",
      supports: byDefault ? [SSE, JSON_TYPE] : [JSON_TYPE, SSE],
      default: byDefault ? SSE : JSON_TYPE,
    }) === SSE
  );
}

export function wantsNoWait(http: Context): boolean {
  return /\brespond-async\b/i.test(http.req.header("prefer") ?? "");
}

export async function replyWithRun(call: Call, position: Position): Promise<Response> {
  const { http } = call;
  nameRun(http, position);
  if (wantsNoWait(http)) {
    return http.json({ runId: position.runId, threadId: position.threadId, after: position.after }, 202);
  }
  return wantsStream(http, true)
    ? streamEvents(call, position, false)
    : replyWithJson(http, await awaitResult(call, position));
}

const sharedBodies = new Shared<Buffer>();

/** For a reply that is as large as its run. */
export function replyWithJson(http: Context, value: object): Response {
  const text = JSON.stringify(value);
  const headers = { "content-type": JSON_TYPE };
  if (text.length < LARGE) return http.body(text, 200, headers);
  const bytes = sharedBodies.get(createHash("sha256").update(text).digest("hex"), () => Buffer.from(text));
  return http.body(streamOf(bytes), 200, { ...headers, "content-length": String(bytes.length) });
}

/** A `Response` would copy bytes that it was given as they are. */
function streamOf(bytes: Buffer): ReadableStream<Uint8Array> {
  return new ReadableStream({
    start(controller): void {
      controller.enqueue(bytes);
      controller.close();
    },
  });
}

export function nameRun(http: Context, { runId, threadId }: RunRef): void {
  http.header("glassloop-run-id", encodeURIComponent(runId));
  http.header("glassloop-thread-id", encodeURIComponent(threadId));
}

export function streamEvents({ http, follow }: Call, from: Position, rejoining: boolean): Response {
  return eventStream(http, async function* (signal) {
    try {
      for await (const events of follow(from, signal, rejoining)) yield* chunksOf(events);
    } catch (error) {
      // The reader comes back with its last id, and is told of the outage if it lasts.
      if (httpErrorOf(error).code !== "unavailable") throw error;
    }
  });
}

const sharedFrames = new WeakMap<RunEvent, Buffer>();

/** Small events go out together, and a large one by itself. */
function chunksOf(events: readonly RunEvent[]): (string | Buffer)[] {
  const chunks: (string | Buffer)[] = [];
  let text = "";
  for (const event of events) {
    const framed = sharedFrames.get(event) ?? (isJournalled(event) ? `id: ${event.seq}\n` : "") + frame(event);
    if (framed.length < LARGE) {
      text += framed;
      continue;
    }
    const bytes = typeof framed === "string" ? Buffer.from(framed) : framed;
    sharedFrames.set(event, bytes);
    chunks.push(text, bytes);
    text = "";
  }
  return [...chunks, text];
}

export async function awaitResult(call: Call, from: Position): Promise<ServedResult> {
  const { signal } = call.http.req.raw;
  let seq: number | undefined;
  for await (const events of call.follow(from, signal)) {
    seq = events.findLast(isJournalled)?.seq ?? seq;
  }
  if (signal.aborted) throw new HttpError("hung_up", "The caller left. The run carries on.");
  return finalResult(call, from, seq);
}

/** For a reader whose stream has ended at `seq`. */
export async function finalResult(call: Call, of: Position, seq: number | undefined): Promise<ServedResult> {
  const result = await resultAt(call, of, seq);
  if (result) return result;
  if (!(await call.store.getRun(of.runId))) throw new HttpError("not_found", `The run ${of.runId} was deleted.`);
  throw new HttpError("draining", `The server is shutting down. The run ${of.runId} will carry on afterwards.`);
}

export function frame(data: unknown): string {
  return `data: ${JSON.stringify(data)}\n\n`;
}
