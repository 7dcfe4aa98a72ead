import { cancelRun } from "../../runtime/cancel.ts";
import { findOwnRun } from "../../runtime/run.ts";
import { findRun, withStore } from "../database.ts";
import type { StoreFlags } from "../flags.ts";
import { print, printJson } from "../terminal/output.ts";

/** Needs neither the agent nor its model, so it also ends a run that kills whatever process takes it up. */
export function cancel(idOrPrefix: string, flags: StoreFlags & { readonly json?: boolean }): Promise<void> {
  return withStore(flags, async (store) => {
    const before = await findOwnRun(store, (await findRun(store, idOrPrefix)).runId);
    await cancelRun(store, before);
    const after = (await store.getRun(before.runId)) ?? before;
    if (flags.json) printJson(after);
    else if (after.status === "cancelled" && before.status !== "cancelled") print(`Cancelled ${after.runId}.`);
    else print(`The run ${after.runId} had ended already (${after.status}), so nothing was done.`);
  });
}
