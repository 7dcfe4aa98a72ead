import { stepsTaken, usageOf } from "../core.ts";
import { cacheHits, cost, count, duration, tokens } from "../i18n/format.ts";
import type { Trace } from "./trace.ts";

export type Figures = Readonly<Record<"model" | "steps" | "time" | "tokens" | "cache" | "cost", string>>;

/** What a run has used, its sub-agents included. `sinceMs` is the time since its last event, while it works. */
export function figuresOf({ thread }: Trace, sinceMs = 0): Figures {
  const { run, config } = thread;
  const usage = usageOf(run);
  return {
    model: run.asking?.model ?? run.step?.model ?? config?.models[0]?.id ?? "–",
    steps: count(stepsTaken(run)),
    time: duration(run.activeMs + sinceMs),
    tokens: tokens(usage),
    cache: cacheHits(usage),
    cost: cost(usage),
  };
}
