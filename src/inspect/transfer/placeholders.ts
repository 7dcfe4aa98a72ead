import type { Claim, RunSummary, Store } from "../../core/index.ts";
import { encryptSecrets } from "../../safety/index.ts";

/**
 * Stores a thread's redacted values, and gives the placeholders that have none. Each of those is stored as standing
 * for itself: left free, it would be given to the next value that is redacted, and a waiting write would get that one.
 */
export async function addSecrets(
  claim: Claim,
  placeholders: readonly string[],
  secrets: Readonly<Record<string, string>> = {},
): Promise<string[]> {
  if (placeholders.length + Object.keys(secrets).length === 0) return [];
  const known = await claim.readSecrets();
  const offered = Object.entries({ ...Object.fromEntries(placeholders.map((name) => [name, name])), ...secrets });
  const added = offered.filter(([name]) => (known[name] ?? name) === name);
  await claim.addSecrets(encryptSecrets(Object.fromEntries(added)));
  return added.flatMap(([name, value]) => (name === value ? name : []));
}

/**
 * A sub-agent's placeholders belong to its topmost parent's thread, which may come after it in a file.
 * Takes the placeholders without values by run, and gives the topmost runs that can still be resumed.
 */
export async function reserveForParents(store: Store, unrestorable: ReadonlyMap<string, string[]>): Promise<string[]> {
  const withoutSecrets = new Set<string>();
  for (const [runId, placeholders] of unrestorable) {
    const top = await topmostRun(store, runId);
    if (!top) continue;
    const lacking = top.runId === runId ? placeholders : await reserveIn(store, top.threadId, placeholders);
    if (lacking.length > 0 && top.status !== "completed" && top.status !== "cancelled") withoutSecrets.add(top.runId);
  }
  return [...withoutSecrets];
}

async function reserveIn(store: Store, threadId: string, placeholders: readonly string[]): Promise<string[]> {
  const claim = await store.claim(threadId);
  return addSecrets(claim, placeholders).finally(() => claim.release());
}

/** The run itself, unless it is a sub-agent's. Undefined when a parent is missing. */
async function topmostRun(store: Store, runId: string): Promise<RunSummary | undefined> {
  const run = await store.getRun(runId);
  if (run?.parentRunId === undefined) return run;
  return runId.startsWith(`${run.parentRunId}-`) ? topmostRun(store, run.parentRunId) : undefined;
}
