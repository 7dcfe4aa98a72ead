import { setTimeout as sleep } from "node:timers/promises";
import { isNativeError } from "node:util/types";
import type { Divergence } from "../../core/index.ts";
import {
  failure,
  isRepeatable,
  LONGEST_TIMER_MS,
  mayHaveArrived,
  messageOf,
  type Tool,
  type ToolError,
  type ToolOutcome,
} from "../../core/index.ts";
import { attachmentsOf } from "../../tools/attachments.ts";
import { toJson } from "../../tools/to-json.ts";
import { checkResultOptions, unwrapResult } from "../../tools/tool.ts";
import { stackOf } from "./stack.ts";

export interface Attempt {
  readonly outcome: ToolOutcome;
  /** The tool's service failed, as opposed to the tool refusing these arguments. */
  readonly transient?: boolean;
  /** It threw without knowing whether its work was done. */
  readonly inDoubt?: boolean;
}

export type Execution =
  | ({ readonly end: "returned" } & Attempt)
  /** `late` is whatever a tool that was given up comes back with, if it ever does. */
  | { readonly end: "timeout" | "aborted"; readonly late: Promise<Attempt> }
  | Unfinished;

/** The code was stopped on purpose, and the call stays open. */
export type Unfinished = { readonly end: "suspended" } | ({ readonly end: "diverged" } & Difference);

/** What the calls that a tool makes can do to the attempt that makes them. */
export interface AttemptControl {
  readonly signal: AbortSignal;
  /** The time-out counts only while the clock runs. */
  setClock(running: boolean): void;
  stop(how: Unfinished): void;
}

/** Starts the tool's code, for one attempt. */
export type Run = (control: AttemptControl) => unknown;

export type OnRetry = (error: string, retryInMs: number) => Promise<void>;

const FIRST_RETRY_MS = 200;

/** Runs one call with its time-out, retries and breaker. It resolves at once on abort, even if the tool does not. */
export async function withRetries(tool: Tool, run: Run, signal: AbortSignal, onRetry?: OnRetry): Promise<Execution> {
  const { times = 0, delayMs = FIRST_RETRY_MS } = (isRepeatable(tool.spec) && tool.retry) || {};
  let doubtful: Execution | undefined;
  for (let retries = 0; ; retries++) {
    const execution = await attemptInTime(tool, run, signal);
    if (execution.end !== "returned" && execution.end !== "timeout") return execution;
    const transient = execution.end !== "returned" || execution.transient;
    const observation = execution.end === "returned" ? execution.outcome.observation : undefined;
    if (tool.spec.effect === "write" && (execution.end !== "returned" || execution.inDoubt)) doubtful = execution;
    // That a later attempt threw does not show that an earlier one changed nothing.
    const telling = (observation?.ok === false && observation.code === "failed" && doubtful) || execution;
    if (!transient || retries >= times) {
      tool.breaker?.record(!transient);
      return telling;
    }
    const retryInMs = Math.round(delayMs * 2 ** retries * (0.75 + Math.random() / 2));
    await onRetry?.(observation?.ok === false ? observation.error : "It timed out.", retryInMs);
    await sleep(retryInMs, undefined, { signal }).catch(() => {});
    if (signal.aborted) return telling;
  }
}

function attemptInTime(tool: Tool, run: Run, signal: AbortSignal): Promise<Execution> {
  return new Promise((resolve) => {
    const controller = new AbortController();
    let leftMs = Math.min(tool.timeoutMs, LONGEST_TIMER_MS);
    let clock: { readonly timer: NodeJS.Timeout; readonly since: number } | undefined;
    let isSettled = false;
    const setClock = (runs: boolean): void => {
      if (runs && !isSettled) clock ??= { timer: setTimeout(onTimeout, leftMs), since: performance.now() };
      if (runs || !clock) return;
      clearTimeout(clock.timer);
      leftMs -= performance.now() - clock.since;
      clock = undefined;
    };
    const settle = (execution: Execution, abortReason?: unknown): void => {
      isSettled = true;
      setClock(false);
      signal.removeEventListener("abort", onAbort);
      resolve(execution);
      if (abortReason) controller.abort(abortReason);
    };
    const onAbort = (): void => settle({ end: "aborted", late: running }, signal.reason);
    const onTimeout = (): void =>
      settle({ end: "timeout", late: running }, new DOMException("The tool timed out.", "TimeoutError"));
    const stop = (how: Unfinished): void => settle(how, new DOMException("The call was suspended.", "AbortError"));
    setClock(true);
    const running = attempt(tool, () => run({ signal: controller.signal, setClock, stop }));
    running.then((returned) => settle({ end: "returned", ...returned }));
    if (signal.aborted) onAbort();
    else signal.addEventListener("abort", onAbort);
  });
}

async function attempt(tool: Tool, run: () => unknown): Promise<Attempt> {
  const { name, trusted } = tool.spec;
  let returned: unknown;
  try {
    returned = await run();
    const { data } = unwrapResult(returned);
    // As `.catch((error) => error)` gives.
    if (data instanceof Error || isNativeError(data)) throw data;
  } catch (error) {
    const advised = isToolError(error) ? error : undefined;
    const observation = failure(name, "failed", describeError(error), advised?.hint);
    const inDoubt = advised?.outcomeUnknown ?? mayHaveArrived(error);
    return {
      outcome: { observation, untrusted: !trusted, stack: stackOf(error) },
      transient: advised?.retryable ?? true,
      inDoubt,
    };
  }
  const {
    data,
    hint,
    attachments: given,
    returnDirect = tool.spec.returnDirect,
    trusted: isTrusted = trusted,
  } = unwrapResult(returned);
  const untrusted = !isTrusted;
  try {
    checkResultOptions(unwrapResult(returned));
    const checked = (await tool.validateOutput?.(data)) ?? { ok: true, value: data };
    if (!checked.ok) throw new Error(checked.problem);
    const attachments = attachmentsOf(given);
    const more = { ...(hint && { hint }), ...(attachments && { attachments }) };
    const observation = { tool: name, ok: true as const, data: toJson(checked.value, tool.resultChars), ...more };
    return { outcome: { observation, untrusted, returnDirect } };
  } catch (error) {
    const advice = tool.spec.effect === "write" ? "It did run, so do not repeat it." : undefined;
    const observation = failure(name, "invalid_output", `${name} gave an unusable result: ${messageOf(error)}`, advice);
    return { outcome: { observation, untrusted } };
  }
}

/** By name, because an agent file and the CLI may each load their own copy of the class. */
function isToolError(error: unknown): error is ToolError {
  return error instanceof Error && error.name === "ToolError";
}

/** "fetch failed" says nothing without its cause. */
function describeError(error: unknown): string {
  const message = messageOf(error) || "The tool failed without saying why.";
  const cause = error instanceof Error && !isToolError(error) && error.cause ? messageOf(error.cause) : "";
  return cause && !message.includes(cause) ? `${message}: ${cause}` : message;
}

export interface Difference {
  readonly why: string;
  readonly facts: Divergence;
}
