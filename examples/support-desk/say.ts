// Adds the customer's words to a run that another process is driving. The two share only the database.
import { sqliteStore } from "glassloop/sqlite";
import desk from "./agent.ts";

const [runId, words] = process.argv.slice(2);
if (!runId || !words) throw new Error("Give a run's id, and the words to add to it.");

const store = sqliteStore(process.env.GLASSLOOP_DB ?? ".glassloop/glassloop.db");
const steered = await desk.with({ store }).steer(runId, words);
console.log(steered.joined ? "The run has your words." : `That run had ended. Your words went to ${steered.runId}.`);
await store.close();
