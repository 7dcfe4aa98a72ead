import { describe, onTestFinished } from "vitest";
import { Agent, type AgentOptions, memoryStore } from "../index.ts";
import { eventually } from "../stores/journal.test-kit.ts";
import { skipPostgres } from "../stores/postgres/server.test-kit.ts";
import type { Dispatcher, DispatcherOptions, RunRef } from "./dispatcher.ts";
import { localDispatcher } from "./in-process/dispatcher.ts";
import { clusterOn, sharedDatabase } from "./queue/cluster.test-kit.ts";

export interface Site {
  readonly agent: Agent;
  readonly errors: unknown[];
  /** One more process that drives runs, with `maxRuns` places. */
  start(options?: Partial<DispatcherOptions>): Promise<Dispatcher>;
}

export function siteInProcess(options: AgentOptions): Site {
  const agent = new Agent({ name: "shop", store: memoryStore(), ...options });
  const errors: unknown[] = [];
  const start: Site["start"] = async (given) => {
    const onError = (error: unknown): void => void errors.push(error);
    const dispatcher = localDispatcher(agent, { maxRuns: 100, maxQueued: 100, onError, ...given });
    onTestFinished(() => dispatcher.drain());
    await dispatcher.start();
    return dispatcher;
  };
  return { agent, errors, start };
}

/** The same tests for the in-process dispatcher and for a cluster. */
export function forEitherDispatcher(
  tests: (siteOf: (options: AgentOptions) => Site, isCluster: boolean) => void,
): void {
  describe("in process", () => tests(siteInProcess, false));
  describe.skipIf(skipPostgres)("in a cluster", () => {
    const url = sharedDatabase();
    tests((options) => {
      const { agent, logs, server, worker } = clusterOn(url(), options);
      const start: Site["start"] = async (given = {}) => {
        const dispatcher = await server(given);
        await worker({ concurrency: given.maxRuns, perUser: given.perUser });
        return dispatcher;
      };
      return { agent, errors: logs, start };
    }, true);
  });
}

export function reaches({ store }: Agent, { runId }: Pick<RunRef, "runId">, status: string): Promise<void> {
  return eventually(async () => {
    const now = (await store.getRun(runId))?.status;
    if (now !== status) throw new Error(`The run is ${now}, not ${status}.`);
  });
}
