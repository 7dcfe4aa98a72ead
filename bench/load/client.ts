import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { createParser } from "eventsource-parser";
import type { RunEvent } from "glassloop";
import { taskOf, WORDS, wordOf } from "./scenario.ts";

/** One client in this many hangs up in the middle of its answer and comes back with Last-Event-ID. */
const RECONNECT_EVERY = 10;

export interface Outcome {
  readonly verdict: "correct" | "lost" | "mixed up" | "failed";
  readonly problem?: string;
  readonly events: number;
  readonly connections: number;
  readonly firstTextAt?: number;
  readonly endedAt: number;
}

/** Starts one run, reads its stream as a page would, and judges what came. */
export async function follow(url: string, order: number, onStreaming: () => void): Promise<Outcome> {
  const seqs: number[] = [];
  const runIds = new Set<string>();
  let [text, events, connections] = ["", 0, 0];
  let firstTextAt: number | undefined;
  let ending: Extract<RunEvent, { type: "run.finished" }> | undefined;

  const take = (event: RunEvent): void => {
    events += 1;
    runIds.add(event.runId);
    if ("seq" in event) seqs.push(event.seq);
    if (event.type === "run.finished") ending = event;
    else if (event.type === "stream.reset") text = "";
    // Deltas are not stored. A reply that ended while this client was away reaches it whole, in the stored event.
    else if (event.type === "model.replied" && connections > 1 && event.text.startsWith(text)) text = event.text;
    else if (event.type === "text.streamed") {
      text += event.text;
      if (firstTextAt !== undefined) return;
      firstTextAt = performance.now();
      onStreaming();
    }
  };

  const read = async (path: string, headers: Record<string, string>, body?: string): Promise<boolean> => {
    const sent = request(url + path, { method: body ? "POST" : "GET", headers }).end(body);
    const [response] = (await once(sent, "response")) as [IncomingMessage];
    if (response.statusCode !== 200) throw new Error(`HTTP ${response.resume().statusCode}`);
    const hangsUp = ++connections === 1 && order % RECONNECT_EVERY === 0;
    const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
    for await (const chunk of response.setEncoding("utf8")) {
      parser.feed(chunk);
      if (hangsUp && text) return false;
    }
    return true;
  };

  const judge = (): Pick<Outcome, "verdict" | "problem"> => {
    const answer = Array.from({ length: WORDS }, (_, place) => wordOf(order, place)).join("");
    if (!ending || seqs.some((seq, place) => seq !== place + 1)) return { verdict: "lost", problem: `seq ${seqs}` };
    if (ending.status !== "completed") return { verdict: "failed", problem: ending.reason?.message };
    if (runIds.size > 1 || ending.output !== answer) return { verdict: "mixed up", problem: String(ending.output) };
    if (text === answer) return { verdict: "correct" };
    return { verdict: answer.startsWith(text) ? "lost" : "mixed up", problem: `streamed ${text}` };
  };

  const converse = async (): Promise<void> => {
    if (await read("/chat", { "content-type": "application/json" }, JSON.stringify({ input: taskOf(order) }))) return;
    await read(`/runs/${[...runIds][0]}/events`, { accept: "text/event-stream", "last-event-id": String(seqs.at(-1)) });
  };
  const judged = await converse().then(judge, (error) => ({ verdict: "failed" as const, problem: String(error) }));
  return { ...judged, events, connections, firstTextAt, endedAt: performance.now() };
}
