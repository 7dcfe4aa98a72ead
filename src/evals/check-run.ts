import {
  costOf,
  formatCost,
  type Json,
  type JsonObject,
  NO_USAGE,
  type Reason,
  type RunResult,
  totalTokens,
  type Usage,
  unpricedTokensOf,
} from "../core/index.ts";
import { counted, listed } from "../core/text.ts";
import type { CallCheck, EvalCase, Expectation } from "./case.ts";
import { faultsOfValue, includesJson, quoted } from "./check-value.ts";
import type { Judgement } from "./judge.ts";

export interface MadeCall {
  readonly tool: string;
  readonly input: JsonObject;
  /** Absent while it waits for a person. */
  readonly ok?: boolean;
  /** Set when a tool made it, and not the model. */
  readonly parentId?: string;
}

/** The outcome of one attempt at a case. */
export interface Attempt {
  readonly runId?: string;
  readonly status: RunResult["status"];
  readonly reason?: Reason;
  readonly answer?: Json;
  readonly calls: readonly MadeCall[];
  readonly usage?: Usage;
  readonly steps?: number;
  /** What is wrong with it. `faultsOf` adds to these what the other members show. */
  readonly faults?: readonly string[];
  /** Why a judge or a scorer gave no verdict. */
  readonly outage?: string;
  readonly scores?: Readonly<Record<string, number>>;
  readonly judgements?: readonly Judgement[];
  /** It is no part of `usage`, which is the agent's. */
  readonly judgeUsage?: Usage;
  /** The calls for which the case has no recorded result. The model was given an error for each. */
  readonly unrecorded?: readonly string[];
}

/** `task` has the user's words, whose numbers an answer may repeat. */
export function faultsOf({ task, expect }: Pick<EvalCase, "task" | "expect">, attempt: Attempt): string[] {
  const { status, reason, answer, calls, faults = [] } = attempt;
  const wanted = expect.status ?? "completed";
  if (status !== wanted) return [`status is ${status}, not ${wanted}${reason ? `: ${reason.message}` : ""}`];
  const ofAnswer = expect.answer ? faultsOfValue(expect.answer, answer ?? "", task) : [];
  const own = [...faultsOfCalls(expect, calls), ...faultsOfSpending(expect, attempt)];
  return [...ofAnswer.map((fault) => `answer ${fault}`), ...own, ...faults];
}

function faultsOfSpending(expect: Expectation, { steps = 0, usage = NO_USAGE }: Attempt): string[] {
  const { maxSteps = Infinity, maxTokens = Infinity, maxCost } = expect;
  const isUnknown = unpricedTokensOf(usage) > 0;
  return [
    steps > maxSteps && `${counted(steps, "step")}, over ${maxSteps}`,
    totalTokens(usage) > maxTokens && `${counted(totalTokens(usage), "token")}, over ${maxTokens}`,
    maxCost !== undefined && costOf(usage) > maxCost && `it cost ${formatCost(usage)}, over ${maxCost}`,
    maxCost !== undefined && isUnknown && "its cost is not known, since a model has no price",
  ].filter((fault) => typeof fault === "string");
}

function faultsOfCalls(expect: Expectation, calls: readonly MadeCall[]): string[] {
  const { calls: wanted, inOrder, neverCalls = [], maxCalls = wanted?.length === 0 ? 0 : Infinity } = expect;
  const missing = (inOrder ? missingInOrder : missingInAnyOrder)(wanted ?? [], calls);
  const namesOf = (some: readonly MadeCall[]): string[] => [...new Set(some.map(({ tool }) => tool))];
  const asked = calls.filter(({ parentId }) => !parentId);
  return [
    ...missing.map(
      ({ tool, input, ok = true }) =>
        `no call of ${tool}${input ? ` with ${quoted(input)}` : ""} ${ok ? "worked" : "failed"}${inOrder ? " in its turn" : ""}`,
    ),
    ...namesOf(calls)
      .filter((tool) => neverCalls.includes(tool))
      .map((tool) => `${tool} was called`),
    ...(asked.length > maxCalls
      ? [`${counted(asked.length, "call")} (${listed(namesOf(asked))}), over ${maxCalls}`]
      : []),
  ];
}

function fits({ tool, input = {}, ok }: CallCheck, call: MadeCall): boolean {
  const outcomeFits = ok === undefined ? call.ok !== false : call.ok === ok;
  return call.tool === tool && outcomeFits && includesJson(call.input, input);
}

function missingInOrder(wanted: readonly CallCheck[], calls: readonly MadeCall[]): CallCheck[] {
  let from = 0;
  return wanted.filter((check) => {
    const found = calls.findIndex((call, at) => at >= from && fits(check, call));
    if (found >= 0) from = found + 1;
    return found < 0;
  });
}

/** Bipartite matching: a check that fits several calls leaves a stricter check the one that it needs. */
function missingInAnyOrder(wanted: readonly CallCheck[], calls: readonly MadeCall[]): CallCheck[] {
  const takenBy = new Map<number, CallCheck>();
  const place = (check: CallCheck, tried: Set<number>): boolean =>
    calls.some((call, at) => {
      if (tried.has(at) || !fits(check, call)) return false;
      const holder = takenBy.get(at);
      if (holder && !place(holder, tried.add(at))) return false;
      takenBy.set(at, check);
      return true;
    });
  return wanted.filter((check) => !place(check, new Set()));
}
