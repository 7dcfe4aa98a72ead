import { createHash } from "node:crypto";
import type { JournalEvent, RunEvent } from "../../core/index.ts";
import { containToolErrors } from "../../tools/stray-errors.ts";
import type { AnyAgent, RunRef } from "../dispatcher.ts";
import { type Log, loggable, NO_LOG } from "../log.ts";
import { Deliveries } from "./deliveries.ts";
import { logFieldsOf, restAt } from "./reports.ts";
import type { WebhookOptions } from "./send.ts";

export interface ReportingOptions {
  readonly log: Log;
  readonly webhook?: WebhookOptions;
  /** Finds a driver for a run that a write's late result has freed. Without it the run waits for a sweep. */
  readonly carryOn?: (run: RunRef) => Promise<void>;
  /** A run's events, where they are at hand. Otherwise its ending is logged from the store. */
  readonly eventsOf?: (runId: string) => readonly JournalEvent[] | undefined;
}

export interface Reporting {
  readonly agent: AnyAgent;
  /** Takes up the deliveries that earlier processes left, and from now on logs the errors that tools leave behind. */
  start(): Promise<void>;
  /** For shutting down: resolves when the reports under way are done. */
  flush(): Promise<void>;
}

/** The same agent, but whenever it makes a run wait or end it logs that and calls the webhook. */
export function reporting(base: AnyAgent, { log, webhook, carryOn, eventsOf }: ReportingOptions): Reporting {
  const deliveries = webhook && new Deliveries(base.store, outboxOf(base, webhook), webhook, log);
  const underWay = new Set<Promise<void>>();
  let stopContaining: (() => void) | undefined;

  const logRest = async (finished: JournalEvent<"run.finished">): Promise<void> => {
    const { runId, status, seq } = finished;
    const atHand = eventsOf?.(runId);
    const rest = await restAt(base.store, finished, seq, atHand?.at(-1)?.seq === seq ? atHand : undefined);
    const level = status === "failed" ? "error" : "info";
    if (rest) log[level](logFieldsOf(rest), status === "waiting" ? "run waits" : "run ended");
  };

  const carryOnIfFreed = async ({ runId }: RunRef): Promise<void> => {
    const run = await base.store.getRun(runId);
    if (run?.status === "running" && (await base.serves(run))) await carryOn?.(run);
  };

  const track = ({ runId }: RunRef, work: Promise<void>): void => {
    const task = work
      .catch((error) => log.error({ runId, error: loggable(error) }, "run not reported"))
      .finally(() => underWay.delete(task));
    underWay.add(task);
  };

  const onEvent = (event: RunEvent): void => {
    if (event.type === "run.finished") {
      deliveries?.lookIn(0);
      if (log !== NO_LOG) track(event, logRest(event));
    } else if (event.type === "tool.reported") track(event, carryOnIfFreed(event));
    base.options.onEvent?.(event);
  };
  return {
    agent: base.with({ onEvent, ...(deliveries && { store: deliveries.store }) }),
    async start(): Promise<void> {
      await deliveries?.start();
      stopContaining = containToolErrors(({ error, ...call }) => {
        log.error({ ...call, error: loggable(error) }, `${call.tool ? "tool" : "run"} left an error behind`);
      });
    },
    async flush(): Promise<void> {
      await Promise.all([...underWay, deliveries?.close()]);
      stopContaining?.();
    },
  };
}

/** Without a name, two agents on one store cannot be told apart for sure, so each keeps to its own receiver. */
function outboxOf({ id, name }: AnyAgent, { url }: WebhookOptions): string {
  return id === name ? name : `${id} ${createHash("sha256").update(url).digest("hex").slice(0, 16)}`;
}
