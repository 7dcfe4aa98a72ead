import type { Json, JsonObject, Reason, RunResult, Usage } from "../core/index.ts";
import { counted, listed } from "../core/text.ts";
import type { CallCheck, EvalCase, Expectation } from "./case.ts";
import { faultsOfValue, includesJson, quoted } from "./check-value.ts";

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
  /** What is wrong with the end state. */
  readonly faults?: readonly string[];
}

export function faultsOf({ task, expect }: EvalCase, attempt: Attempt): string[] {
  const { status, reason, answer, calls, faults = [] } = attempt;
  const wanted = expect.status ?? "completed";
  if (status !== wanted) return [`status is ${status}, not ${wanted}${reason ? `: ${reason.message}` : ""}`];
  const ofAnswer = expect.answer ? faultsOfValue(expect.answer, answer ?? "", task) : [];
  return [...ofAnswer.map((fault) => `answer ${fault}`), ...faultsOfCalls(expect, calls), ...faults];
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
