// The process that gets killed. usage: victim FOLDER SCENARIO (play [DIE_AFTER_EVENTS] | approve)
import { once } from "node:events";
import { join } from "node:path";
import { sqliteStore } from "glassloop/sqlite";
import { doomed } from "./doomed.ts";
import { RUN_ID, SCENARIOS, type ScenarioName, seeThrough } from "./scenario.ts";

const [folder = "", name, mode, dieAfter = "Infinity"] = process.argv.slice(2);
const die = async (): Promise<void> => void process.kill(process.pid, "SIGKILL");
const store = doomed(sqliteStore(join(folder, "journal.db")), Number(dieAfter), die);
const agent = SCENARIOS[name as ScenarioName].agent(folder, store);
await agent.store.listRuns();
process.send?.("ready");
await once(process, "message");
if (mode === "approve") {
  // Losing the race is an error, and a right one.
  await agent.resume(RUN_ID, { decisions: { "1.3": { type: "approve" } } }).catch(() => {});
} else await seeThrough(agent, folder);
await agent.store.close();
process.disconnect();
