import type { IncomingMessage, ServerResponse } from "node:http";
import type { Duplex } from "node:stream";
import type { AnyAgent, Dispatcher } from "../dispatch/dispatcher.ts";
import { localDispatcher } from "../dispatch/in-process/dispatcher.ts";
import { loggable, logOf } from "../dispatch/log.ts";
import { reporting } from "../dispatch/webhook/reporting.ts";
import { basePathOf, createApp } from "./app.ts";
import { openDefaultStore } from "./database.ts";
import { nodeListener } from "./event-stream.ts";
import { healthChecker } from "./health.ts";
import { openApiRoute } from "./openapi.ts";
import { capacityOf, checkOptions, type HandlerOptions } from "./options.ts";
import { agUiRoute } from "./protocols/ag-ui.ts";
import { aiSdkRoutes } from "./protocols/ai-sdk/routes.ts";
import { openaiRoutes } from "./protocols/openai.ts";
import type { Services } from "./route.ts";
import { aboutRoutes } from "./routes/about.ts";
import { deletingRoutes } from "./routes/deleting.ts";
import { evalRoutes } from "./routes/evals.ts";
import { inspectingRoutes } from "./routes/inspecting.ts";
import { memoryRoutes } from "./routes/memories.ts";
import { readingRoutes } from "./routes/reading.ts";
import { runningRoutes } from "./routes/running.ts";
import { usageRoute } from "./routes/usage.ts";
import { withLocalsFallback } from "./run-values.ts";
import { Runs } from "./runs.ts";
import { viewFor } from "./view.ts";
import { createSockets } from "./websocket.ts";

export interface Handler {
  /** For Hono, Next.js and whatever else speaks `Request` and `Response`. */
  fetch(request: Request): Promise<Response>;
  /** For `node:http`, Express and the like. It reads the body itself. */
  listener(request: IncomingMessage, response: ServerResponse): void;
  /** For a Node server's "upgrade" event. */
  upgrade(request: IncomingMessage, socket: Duplex, head: Buffer): void;
  /** Drains: takes no new run, lets running steps finish, and ends the streams. The agent's store stays open. */
  close(): Promise<void>;
}

/**
 * Serves an agent inside your own app. Runs that an earlier server left unfinished carry on at once.
 * An agent that has no `store` is given the command line's database, so that a restart loses nothing.
 */
export async function createHandler(served: AnyAgent, options: HandlerOptions = {}): Promise<Handler> {
  checkOptions(options);
  const { maxRuns, maxQueued, maxBodyBytes, drainSeconds } = capacityOf(options);
  const log = logOf(options.log);
  await served.adoptStore(openDefaultStore);
  const reports = reporting(withLocalsFallback(served, options), {
    log,
    webhook: options.webhook,
    carryOn: (run) => dispatcher.drive(run),
  });
  const { agent } = reports;
  // Throws now, rather than at the first request, when a model has no key.
  void agent.models;
  const dispatcher: Dispatcher = (options.dispatcher ?? localDispatcher)(agent, {
    maxRuns,
    maxQueued,
    log,
    perUser: options.perUser,
    hasLocals: options.locals !== undefined,
    onError: (error, run) => log.error({ runId: run?.runId, error: loggable(error) }, "run not driven"),
  });
  const runs = new Runs(agent, dispatcher, options);
  const routes = [
    ...runningRoutes,
    ...readingRoutes,
    usageRoute,
    ...inspectingRoutes,
    ...evalRoutes,
    ...memoryRoutes,
    ...deletingRoutes,
    ...openaiRoutes,
    agUiRoute,
    ...aiSdkRoutes,
    ...aboutRoutes(healthChecker(agent, dispatcher, log), maxBodyBytes),
  ];
  const services: Services = {
    ...{ agent, runs, hasAuth: Boolean(options.auth) },
    callersArePeople: options.personalKeys === true || (!options.auth && options.defaultUser !== undefined),
    clientMay: { sendTools: options.clientTools === true, sendSchemas: options.clientSchemas === true },
    viewFor: (caller) => viewFor(caller, agent.store, runs.followers, options),
  };
  const app = createApp([...routes, openApiRoute(routes)], services, options, log);
  const sockets = createSockets(app.fetch, basePathOf(options), maxBodyBytes);
  await reports.start();
  await dispatcher.start().catch((error) => reports.flush().then(() => Promise.reject(error)));

  const drain = async (): Promise<void> => {
    runs.intake.draining = true;
    const deadline = Date.now() + drainSeconds * 1000;
    if (!(await settlesBy(deadline, dispatcher.drain()))) log.warn({ drainSeconds }, "steps still running");
    runs.followers.close();
    await settlesBy(deadline, Promise.all([reports.flush(), sockets.close()]));
  };
  let closing: Promise<void> | undefined;
  return {
    fetch: async (request) => app.fetch(request),
    listener: nodeListener(app.fetch),
    upgrade: sockets.upgrade,
    close(): Promise<void> {
      closing ??= drain();
      return closing;
    },
  };
}

export async function settlesBy(deadline: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const late = new Promise<boolean>((resolve) => {
    timer = setTimeout(resolve, Math.max(0, deadline - Date.now()), false);
  });
  return Promise.race([work.then(() => true), late]).finally(() => clearTimeout(timer));
}
