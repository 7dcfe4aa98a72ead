// The process that gets killed. usage: victim FOLDER (play [DIE_AFTER_EVENTS] | approve)
import { once } from "node:events";
import { join } from "node:path";
import type { Claim, Store } from "glassloop";
import { sqliteStore } from "glassloop/sqlite";
import { RUN_ID, scenarioAgent, seeThrough } from "./scenario.ts";

const [folder = "", mode, dieAfter] = process.argv.slice(2);
let eventsLeft = Number(dieAfter ?? Number.POSITIVE_INFINITY);

/** Stores only the events that are left, even if that splits a batch, and then dies. */
function doomed(store: Store): Store {
  const claimThread = store.claim.bind(store);
  store.claim = async (...args): Promise<Claim> => {
    const claim = await claimThread(...args);
    const append = claim.append.bind(claim);
    claim.append = async (events, options): Promise<void> => {
      const kept = events.slice(0, Math.max(0, eventsLeft));
      eventsLeft -= events.length;
      if (kept.length > 0) await append(kept, options);
      if (eventsLeft <= 0) process.kill(process.pid, "SIGKILL");
    };
    return claim;
  };
  return store;
}

const agent = scenarioAgent(folder, doomed(sqliteStore(join(folder, "journal.db"))));
await agent.store.listRuns();
process.send?.("ready");
await once(process, "message");
if (mode === "approve") {
  // Losing the race is an error, and a right one.
  await agent.resume(RUN_ID, { decisions: { "1.3": { type: "approve" } } }).catch(() => {});
} else await seeThrough(agent, folder);
await agent.store.close();
process.disconnect();
