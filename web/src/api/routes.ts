import { browserTimeZone } from "../../../src/client/client.ts";
import type { RunSummary, StoredMemory, UsageReport } from "../core.ts";
import { client, path, type Query } from "./http.ts";
import type { AgentInfo, Diagnosis, Me, StepRequest } from "./shapes.ts";

type Page<Item> = Promise<{ readonly items: Item[]; readonly next?: string }>;

/** A reply names its items as the route is named. */
async function listed<Name extends string, Item>(name: Name, query: Query): Page<Item> {
  const page = await client.json<Record<Name, Item[]> & { readonly next?: string }>(name, { query });
  return { items: page[name], next: page.next };
}

/** The routes that the client has no method for. */
export const api = {
  me: (): Promise<Me> => client.json("me"),
  agent: (): Promise<AgentInfo> => client.json("agent"),
  runs: (query: Query): Page<RunSummary> => listed("runs", query),
  retry: (runId: string): Promise<unknown> => client.json(path`runs/${runId}/retry`, { method: "POST", body: {} }),
  usage: (query: Query): Promise<UsageReport> =>
    client.json("usage", { query: { ...query, timeZone: browserTimeZone() } }),
  diagnosis: (runId: string): Promise<Diagnosis> => client.json(path`runs/${runId}/diagnosis`),
  request: (runId: string, step: number): Promise<StepRequest> =>
    client.json(path`runs/${runId}/steps/${step}/request`),
  memories: (query: Query): Page<StoredMemory> => listed("memories", query),
  memoryUsers: (): Promise<{ users: string[] }> => client.json("memories/users"),
  remember: (text: string, userId: string): Promise<StoredMemory> =>
    client.json("memories", { method: "POST", query: { userId }, body: { text } }),
  forget: (id: string, userId: string): Promise<void> =>
    client.json(path`memories/${id}`, { method: "DELETE", query: { userId } }),
  trust: (id: string, userId: string): Promise<void> =>
    client.json(path`memories/${id}/trust`, { method: "POST", query: { userId }, body: {} }),
};
