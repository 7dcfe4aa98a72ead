import { messageOf } from "../core/index.ts";
import type { AnyAgent, Dispatcher, DispatcherStats } from "../dispatch/dispatcher.ts";
import { type Log, loggable } from "../dispatch/log.ts";
import { reachableTools } from "../runtime/agent-tree.ts";
import { createRedactor } from "../safety/index.ts";

const FRESH_MS = 10_000;
/** The store is checked more often: asking it costs little, and no run can succeed without it. */
const STORE_FRESH_MS = 500;
const TIMEOUT_MS = 5000;

export interface Check {
  readonly kind: "store" | "queue" | "model" | "tool";
  readonly name: string;
  readonly ok: boolean;
  readonly ms: number;
  readonly error?: string;
}

export interface Health {
  /** `down`: no run can succeed. `degraded`: a tool or one of several models is out. */
  readonly status: "ok" | "degraded" | "down";
  readonly checks: readonly Check[];
  readonly runs?: DispatcherStats;
}

/** However often it is asked, each service is checked once in a while, and no tokens are spent. */
export function healthChecker(agent: AnyAgent, dispatcher: Dispatcher, log: Log): () => Promise<Health> {
  const redactor = createRedactor(
    false,
    agent.models.flatMap((model) => model.secrets?.() ?? []),
  );
  const check = async (kind: Check["kind"], name: string, probe: (signal: AbortSignal) => unknown): Promise<Check> => {
    const startedAt = Date.now();
    const error = await withinTime(probe).then(
      () => undefined,
      (thrown) => {
        log.warn({ kind, check: name, error: loggable(thrown) }, "health check failed");
        return redactor.scrub(messageOf(thrown));
      },
    );
    return { kind, name, ok: error === undefined, ms: Date.now() - startedAt, error };
  };
  let runs: DispatcherStats | undefined;
  const { store } = agent;
  const storeChecks = cached(STORE_FRESH_MS, () => [
    check("store", "journal", () => Promise.all([store.listRuns({ limit: 1 }), store.check?.()])),
  ]);
  const otherChecks = cached(FRESH_MS, () => [
    check("queue", "runs", async () => {
      runs = await dispatcher.stats();
    }),
    ...agent.models.map((model) => check("model", model.id, (signal) => model.check?.(signal))),
    ...reachableTools(agent.tools)
      .filter((tool) => tool.healthCheck)
      .map((tool) => check("tool", tool.spec.name, (signal) => tool.healthCheck?.(signal))),
  ]);
  return async () => {
    const checks = await Promise.all([...storeChecks(), ...otherChecks()]);
    const works = ["store", "queue", "model"].every((kind) => checks.some((each) => each.kind === kind && each.ok));
    return { status: !works ? "down" : checks.every(({ ok }) => ok) ? "ok" : "degraded", checks, runs };
  };
}

function cached<Value>(freshMs: number, make: () => Value): () => Value {
  let latest: { readonly at: number; readonly value: Value } | undefined;
  return () => {
    if (!latest || Date.now() - latest.at > freshMs) latest = { at: Date.now(), value: make() };
    return latest.value;
  };
}

/** A probe may ignore its signal. */
function withinTime(probe: (signal: AbortSignal) => unknown): Promise<unknown> {
  const signal = AbortSignal.timeout(TIMEOUT_MS);
  return new Promise((resolve, reject) => {
    signal.onabort = (): void => reject(new Error(`No answer in ${TIMEOUT_MS / 1000} s.`));
    Promise.resolve(probe(signal)).then(resolve, reject);
  });
}
