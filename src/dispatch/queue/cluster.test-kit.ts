import { afterAll, beforeAll, onTestFinished } from "vitest";
import type { RunEvent, Store } from "../../core/index.ts";
import { queueDispatcher, startWorker, type Worker, type WorkerOptions } from "../../entries/cluster.ts";
import { Agent, type AgentOptions, tool } from "../../index.ts";
import { closing, eventually } from "../../stores/journal.test-kit.ts";
import { postgresStore } from "../../stores/postgres/index.ts";
import { createDatabase } from "../../stores/postgres/server.test-kit.ts";
import { scriptedModel } from "../../testing/index.ts";
import type { Dispatcher, DispatcherOptions, RunRef } from "../dispatcher.ts";

/** One database for a suite. Each test has an agent name, and so a queue, of its own. */
export function sharedDatabase(): () => string {
  let database: Awaited<ReturnType<typeof createDatabase>> | undefined;
  beforeAll(async () => {
    database = await createDatabase();
  });
  afterAll(() => database?.drop());
  return () => database?.url ?? "";
}

/** A write that lasts until the test lets it end. */
export function gatedWrite(approval: "always" | "never" = "never") {
  let open = (): void => {};
  const opened = new Promise<void>((resolve) => {
    open = resolve;
  });
  const state = { started: 0, atOnce: 0, mostAtOnce: 0 };
  const run = async (): Promise<string> => {
    state.started++;
    state.mostAtOnce = Math.max(state.mostAtOnce, ++state.atOnce);
    await opened;
    state.atOnce--;
    return "paid";
  };
  const pay = tool({ name: "pay", description: "Pay", input: { type: "object" }, effect: "write", approval, run });
  const model = scriptedModel(({ messages }) => (messages.at(-1)?.role === "tool" ? "done" : { tool: "pay" }));
  return { state, open, options: { model, tools: [pay] } };
}

let clusters = 0;

/** Servers and workers in this process, each with connections of its own. */
export function clusterOn(url: string, options: AgentOptions) {
  const name = `agent: 北京 ${++clusters}`;
  const logs: string[] = [];
  const note = (fields: object, message: string): void => void logs.push(`${message} ${JSON.stringify(fields)}`);
  const newAgent = (store: Store = postgresStore(url)): Agent => new Agent({ name, ...options, store: closing(store) });
  const agent = newAgent();
  return {
    agent,
    logs,
    newAgent,
    async server(given: Partial<DispatcherOptions> = {}): Promise<Dispatcher> {
      const onError = (error: unknown): void => note({}, String(error));
      const dispatcher = queueDispatcher(newAgent(), { maxRuns: 100, maxQueued: 100, onError, ...given });
      onTestFinished(() => dispatcher.drain());
      await dispatcher.start();
      return dispatcher;
    },
    async worker(given: WorkerOptions = {}, own: Agent = newAgent()): Promise<Worker> {
      const worker = await startWorker(own, { log: { info() {}, warn: note, error: note }, ...given });
      onTestFinished(() => worker.close());
      return worker;
    },
    reaches: ({ runId }: RunRef, status: string): Promise<void> =>
      eventually(async () => {
        const now = (await agent.store.getRun(runId))?.status;
        if (now !== status) throw new Error(`The run is ${now}, not ${status}. ${logs.join("\n")}`);
      }),
    types: async ({ runId }: RunRef): Promise<string[]> => (await agent.store.readRun(runId)).map(({ type }) => type),
  };
}

export function idle(dispatcher: Dispatcher): Promise<void> {
  return eventually(async () => {
    const { running, queued } = await dispatcher.stats();
    if (running + queued > 0) throw new Error(`${running} jobs are active and ${queued} wait.`);
  });
}

/** What a client would show: the text since the last reset. */
export async function watching(dispatcher: Dispatcher, runId: string) {
  const seen = { events: [] as RunEvent[], text: "", gaps: 0, stop: (): void => {} };
  seen.stop = await dispatcher.watch(runId, {
    event(event) {
      seen.events.push(event);
      if (event.type === "text.streamed") seen.text += event.text;
      else if (event.type === "stream.reset") seen.text = "";
    },
    gap: () => void seen.gaps++,
  });
  return seen;
}
