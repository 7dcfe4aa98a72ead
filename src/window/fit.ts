import {
  type Compaction,
  type Message,
  type Model,
  type ModelRequest,
  type Reason,
  type RunningThread,
  toArray,
} from "../core/index.ts";
import type { WindowOptions } from "./budget.ts";
import { compact } from "./compact.ts";
import { atMost, type Count, estimateRequest } from "./count.ts";
import { estimateTokens } from "./estimate.ts";
import { reportedSize } from "./reported.ts";

export interface FitOptions {
  readonly thread: RunningThread;
  readonly model: Model;
  readonly window: WindowOptions;
  readonly budget: number;
  /** The request as it would be sent with this history. */
  readonly requestFor: (history: readonly Message[]) => ModelRequest;
  /** The provider has just refused the request as too long. */
  readonly overflowed?: boolean;
  /** Marks the request's messages and sends it. If it rejects, so does `fitWindow`, and no turn is dropped. */
  readonly summarise: (request: ModelRequest) => Promise<{ readonly text: string }>;
  readonly onWarning: (warning: Reason) => void;
}

/** After a refusal the real limit is unknown, only that it is below what was sent. */
const SHARE_AFTER_OVERFLOW = 0.6;
/** A provider may count more than we do, but a count beyond this says nothing about the text. */
const MOST_SCALE = 3;
const CROWDING_SHARE = 1 / 3;

/**
 * The compactions, in order, that bring the next request within `budget`: usually none.
 * Rejects with a `context_overflow` error that says what is too large when none can.
 */
export async function fitWindow(options: FitOptions): Promise<Compaction[]> {
  const { thread, model, window, budget, requestFor, overflowed } = options;
  const tooManyTurns = window.turns !== undefined && hasMoreTurns(thread, window.turns);
  const forced = overflowed || tooManyTurns;
  if (!forced && thread.run.steps && (reportedSize(thread, model.id, atMost) ?? Infinity) <= budget) return [];

  const count = window.countTokens ?? counterOf(model);
  const history = toArray(thread.history);
  const request = requestFor(history);
  const estimate = estimateRequest(request, count);
  const reported = reportedSize(thread, model.id, count);
  const tokens = reported ?? estimate;
  if (!thread.run.steps) warnOfCrowding(options, request, count);
  if (!forced && tokens <= budget) return [];

  const scale = Math.min(MOST_SCALE, Math.max(1, tokens / estimate));
  return compact({
    ...options,
    history,
    count,
    scale,
    tokensBefore: tokens,
    limit: (overflowed ? Math.min(budget, tokens * SHARE_AFTER_OVERFLOW) : budget) / scale,
    keepTurns: tooManyTurns ? Math.ceil((window.turns ?? 0) / 2) : undefined,
  });
}

function hasMoreTurns({ history }: RunningThread, most: number): boolean {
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

function warnOfCrowding({ thread, budget, onWarning }: FitOptions, request: ModelRequest, count: Count): void {
  const { config, run } = thread;
  const code = "tools_crowd_window";
  if (!config?.tools.length || run.warnings.some((warning) => warning.code === code)) return;
  const fixed = estimateRequest({ ...request, messages: [] }, count);
  if (fixed <= budget * CROWDING_SHARE) return;
  // In text ReAct the definitions are part of the request's instructions.
  const tokens = fixed - count(request.tools.length > 0 ? request.instructions : config.instructions);
  if (tokens <= budget * CROWDING_SHARE) return;
  const share = `about ${tokens} of the window's ${budget} tokens`;
  onWarning({ code, message: `Tool definitions take ${share}. Offer fewer tools, or raise window.tokens.` });
}
