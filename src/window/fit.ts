import {
  type Compaction,
  type Message,
  type Model,
  type ModelRequest,
  type RunningThread,
  toArray,
} from "../core/index.ts";
import { compact } from "./compact.ts";
import { atMost, type Count, estimateRequest } from "./count.ts";
import { estimateTokens } from "./estimate.ts";
import type { FitOptions, MeasureOptions } from "./options.ts";
import { reportedSize } from "./reported.ts";

/** After a refusal the real limit is unknown, only that it is below what was sent. */
const SHARE_AFTER_OVERFLOW = 0.6;
/** A provider may count more than we do, but a count beyond this says nothing about the text. */
const MOST_SCALE = 3;
export const CROWDING_SHARE = 1 / 3;

/** The size of the next request, if it calls for compaction: usually it does not. */
export function overflowOf(options: MeasureOptions): number | undefined {
  const { thread, model, window, budget, overflowed } = options;
  const forced = overflowed || hasMoreTurns(thread, window.turns);
  if (!forced && thread.run.step && (reportedSize(thread, model.id, atMost) ?? Infinity) <= budget) return undefined;
  const { request, count, tokens } = measure(options);
  if (!thread.run.step) warnOfCrowding(options, request, count);
  return forced || tokens > budget ? tokens : undefined;
}

/**
 * The compactions, in order, that bring a request that overflows within `budget`.
 * Rejects with a `context_overflow` error that says what is too large when none can.
 */
export function fitWindow(options: FitOptions): Promise<Compaction[]> {
  const { thread, window, budget, overflowed } = options;
  const { history, count, estimate, tokens } = measure(options);
  const scale = Math.min(MOST_SCALE, Math.max(1, tokens / estimate));
  return compact({
    ...options,
    history,
    count,
    scale,
    tokensBefore: tokens,
    limit: (overflowed ? Math.min(budget, tokens * SHARE_AFTER_OVERFLOW) : budget) / scale,
    keepTurns: hasMoreTurns(thread, window.turns) ? Math.ceil((window.turns ?? 0) / 2) : undefined,
  });
}

interface Measured {
  readonly history: readonly Message[];
  readonly request: ModelRequest;
  readonly count: Count;
  /** By our own count. */
  readonly estimate: number;
  /** By the provider's, where there is one. */
  readonly tokens: number;
}

function measure({ thread, model, window, requestFor }: MeasureOptions): Measured {
  const count = window.countTokens ?? counterOf(model);
  const history = toArray(thread.history);
  const request = requestFor(history);
  const estimate = estimateRequest(request, count);
  return { history, request, count, estimate, tokens: reportedSize(thread, model.id, count) ?? estimate };
}

function hasMoreTurns({ history }: RunningThread, most: number | undefined): boolean {
  if (most === undefined) return false;
  let turns = 0;
  for (let link = history; link && turns <= most; link = link.rest) if (link.last.role === "assistant") turns++;
  return turns > most;
}

const counters = new WeakMap<Model, Count>();

/** The same function each time, because counts are cached by it. */
function counterOf(model: Model): Count {
  if (!model.countTokens) return estimateTokens;
  const count = counters.get(model) ?? model.countTokens.bind(model);
  counters.set(model, count);
  return count;
}

function warnOfCrowding({ thread, budget, onWarning }: MeasureOptions, request: ModelRequest, count: Count): void {
  const { config, run } = thread;
  const code = "tools_crowd_window";
  if (!config?.tools.length || run.warnings.some((warning) => warning.code === code)) return;
  const fixed = estimateRequest({ ...request, messages: [] }, count);
  if (fixed <= budget * CROWDING_SHARE) return;
  // In text ReAct the definitions are part of the request's instructions.
  const tokens = fixed - count(request.tools.length > 0 ? request.instructions : config.instructions);
  if (tokens <= budget * CROWDING_SHARE) return;
  const share = `about ${tokens} of the window's ${budget} tokens`;
  onWarning({
    code,
    message: `Tool definitions take ${share}. Mark some as deferred, or raise window.tokens.`,
    facts: { tokens, budget },
  });
}
