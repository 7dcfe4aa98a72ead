import { createParser } from "eventsource-parser";
import type { SentPart } from "../chat/files.ts";
import type {
  Decision,
  JournalEvent,
  Json,
  Limits,
  Pending,
  RunEvent,
  RunSummary,
  StoredMemory,
  UsageReport,
} from "../core.ts";
import { call, json, path, type Query } from "./http.ts";
import type { AgentInfo, Diagnosis, ForkChanges, Me, Started, StepRequest } from "./shapes.ts";

const EVENTS_A_PAGE = 10_000;

type Page<Items, Cursor = string> = Promise<Items & { readonly next?: Cursor }>;

/** Asks for work without waiting for it: what happens next is read from the journal. */
function start(address: string, body: unknown, key?: string): Promise<Started> {
  const headers = { Prefer: "respond-async", ...(key && { "Idempotency-Key": key }) };
  return json(address, { method: "POST", body, headers });
}

/** A browser that does not know its zone says "Etc/Unknown", which the server would refuse. */
function timeZone(): string | undefined {
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return zone === "Etc/Unknown" ? undefined : zone;
}

/** A reply names its items as the route is named. */
async function listed<Name extends string, Item>(name: Name, query: Query): Page<{ items: Item[] }> {
  const page = await json<Record<Name, Item[]> & { readonly next?: string }>(name, { query });
  return { items: page[name], next: page.next };
}

async function stream(
  runId: string,
  after: number,
  signal: AbortSignal,
  take: (event: RunEvent) => void,
): Promise<void> {
  const headers = { Accept: "text/event-stream" };
  const { body } = await call(path`runs/${runId}/events`, { query: { after }, headers, signal });
  const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
  await body?.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
}

export const api = {
  me: (): Promise<Me> => json("me"),
  agent: (): Promise<AgentInfo> => json("agent"),
  runs: (query: Query): Page<{ items: RunSummary[] }> => listed("runs", query),
  run: (runId: string): Promise<RunSummary> => json(path`runs/${runId}`),
  events: (threadId: string, after: number, signal: AbortSignal): Page<{ events: JournalEvent[] }, number> =>
    json(path`threads/${threadId}/events`, { query: { after, limit: EVENTS_A_PAGE }, signal }),
  stream,
  chat: (input: readonly SentPart[], key: string): Promise<Started> =>
    start("chat", { input, timeZone: timeZone(), background: false }, key),
  steer: (runId: string, input: readonly SentPart[], key: string): Promise<Started> =>
    start(path`runs/${runId}/messages`, { input, timeZone: timeZone() }, key),
  // `request` binds the decision to the very request that was shown, and never to a later one of the same call.
  decide: (runId: string, { id, request }: Pick<Pending, "id" | "request">, decision: Decision): Promise<Started> =>
    start(path`runs/${runId}/decisions`, { decisions: { [id]: { ...decision, request } } }),
  resume: (runId: string, limits?: Partial<Limits>): Promise<Started> => start(path`runs/${runId}/resume`, { limits }),
  cancel: (runId: string): Promise<Json> => json(path`runs/${runId}/cancel`, { method: "POST", body: {} }),
  retry: (runId: string): Promise<Response> => call(path`runs/${runId}/retry`, { method: "POST", body: {} }),
  attachment: async (runId: string, callId: string, index: number, type: string): Promise<Blob> =>
    new Blob([await (await call(path`runs/${runId}/calls/${callId}/attachments/${index}`)).blob()], { type }),
  usage: (query: Query): Promise<UsageReport> => json("usage", { query: { ...query, timeZone: timeZone() } }),
  fork: (runId: string, changes: ForkChanges): Promise<Started> => start(path`runs/${runId}/fork`, changes),
  diagnosis: (runId: string): Promise<Diagnosis> => json(path`runs/${runId}/diagnosis`),
  request: (runId: string, step: number): Promise<StepRequest> => json(path`runs/${runId}/steps/${step}/request`),
  memories: (query: Query): Page<{ items: StoredMemory[] }> => listed("memories", query),
  memoryUsers: (): Promise<{ users: string[] }> => json("memories/users"),
  remember: (text: string, userId: string): Promise<StoredMemory> =>
    json("memories", { method: "POST", query: { userId }, body: { text } }),
  forget: (id: string, userId: string): Promise<Response> =>
    call(path`memories/${id}`, { method: "DELETE", query: { userId } }),
  trust: (id: string, userId: string): Promise<Response> =>
    call(path`memories/${id}/trust`, { method: "POST", query: { userId }, body: {} }),
};
