import type { RunQuery } from "../../core/index.ts";
import { customerPrefix } from "../../dispatch/callers.ts";
import { mayReach, requireOperator } from "../auth.ts";
import { HttpError } from "../errors.ts";
import { ALL, latestRun, requireThread } from "../records.ts";
import { type Call, type Route, route } from "../route.ts";

export const deletingRoutes: readonly Route[] = [
  route({
    method: "delete",
    path: "/threads/:id",
    summary: "delete a thread, with those of its sub-agents",
    replies: { 204: null },
    async handle(call) {
      const { http, store, caller, id } = call;
      await requireThread(store, caller, id);
      if ((await latestRun(store, caller, id))?.parentRunId) {
        throw new HttpError("invalid", `The thread ${id} is a sub-agent's. Delete its parent's.`);
      }
      await cancelRunning(call, { threadId: id });
      await call.agent.store.deleteThread(id);
      return http.body(null, 204);
    },
  }),
  route({
    method: "delete",
    path: "/users/:id",
    summary: "delete all of a user's threads, runs and memories",
    replies: { 204: null },
    async handle(call) {
      const { http, agent, runs, caller, id } = call;
      if (!mayReach(caller, id)) throw new HttpError("not_found", `There is no user ${id}.`);
      // Deleting a user takes their name off the usage, which would give them a new allowance.
      if (runs.limitsSpending && id === caller.userId)
        requireOperator(caller, "delete a user whose spending is limited");
      for (const userId of await withCustomers(call, id)) {
        await cancelRunning(call, { userId });
        await agent.store.deleteUser(userId, { eraseLater: true });
        await agent.options.memory?.deleteUser(userId, { eraseLater: true });
      }
      await agent.store.erase?.();
      await agent.options.memory?.erase?.();
      return http.body(null, 204);
    },
  }),
];

async function withCustomers({ store, agent }: Call, userId: string): Promise<Set<string>> {
  const prefix = customerPrefix(userId);
  const runs = await store.listRuns({ userId, orUserIdPrefix: prefix, limit: ALL });
  const known = [...runs.map((run) => run.userId ?? ""), ...((await agent.options.memory?.users()) ?? [])];
  return new Set([userId, ...known.filter((each) => each.startsWith(prefix))]);
}

/** Left alone, a driver would carry on until its next write to the journal, and its tools with it. */
async function cancelRunning({ store, runs }: Call, query: RunQuery): Promise<void> {
  const running = await store.listRuns({ ...query, status: "running", limit: ALL });
  await Promise.all(running.filter((run) => !run.parentRunId).map((run) => runs.cancel(run.runId)));
}
