import type { WriteMade } from "../events.ts";
import { writesItself } from "../policy/approval.ts";
import { specOf, type ThreadState } from "../state.ts";
import { counted, excerpt, listed } from "../text.ts";
import { mayWrite, type ToolOutcome } from "../tool-spec.ts";
import { allCalls, type CallState, type Subagent } from "./state.ts";

const INPUT_CHARS = 160;
const WRITES_LISTED = 20;

/** The writes in these trees that took effect or may have, sub-agents' included. */
export function writesIn(thread: ThreadState, calls: readonly CallState[]): WriteMade[] {
  return allCalls(calls).flatMap((call): readonly WriteMade[] => {
    const { tool, input, kind, startedAt, result, subagent } = call;
    if (subagent) return subagent.writes ?? [];
    // Its tool may since have been removed, and one with no `run` is never started.
    const isWrite = call.isWrite || call.repeatable === false || (!kind && writesItself(specOf(thread, tool)));
    if (!isWrite || startedAt === undefined || result?.rehearsed) return [];
    const code = result?.observation.ok === false ? result.observation.code : undefined;
    if ((code === "failed" && !hasWaited(call)) || code === "not_run" || code === "invalid_input") return [];
    const outcome = result && (code === undefined || code === "invalid_output") ? "done" : "unknown";
    return [{ tool, input: excerpt(JSON.stringify(input), INPUT_CHARS), outcome }];
  });
}

/** A write that fails after it has waited, for a call, a time or input, may have done its work before the wait. */
export function hasWaited({ children, firstChild }: CallState): boolean {
  return children.slice(firstChild).some(({ kind }) => kind !== "once");
}

/** A sub-agent's writes until it next reports. If its process dies first, its whole task is in doubt. */
export function unreported(thread: ThreadState, { tool, input, subagent }: CallState): Subagent["writes"] {
  const { writes = [] } = subagent ?? {};
  if (!mayWrite(specOf(thread, tool)) || writes.at(-1)?.tool === tool) return subagent?.writes;
  return [...writes, { tool, input: excerpt(JSON.stringify(input), INPUT_CHARS), outcome: "unknown" }];
}

/**
 * A call's outcome, with what its children add to it. Their untrusted text may stand in it. And a model that is told
 * only "it failed" would pay again, so a failure lists the writes below it.
 */
export function withChildren(thread: ThreadState, call: CallState, outcome: ToolOutcome): ToolOutcome {
  const { children, subagent } = call;
  if (children.length === 0 && !subagent) return outcome;
  const below = allCalls(children);
  const untrusted = outcome.untrusted || below.some(({ result }) => result?.untrusted) || undefined;
  const { observation } = outcome;
  const withHint = (hint: string): string => [observation.hint, hint].filter(Boolean).join(" ");
  if (observation.ok) {
    const left = below.filter((child) => writesItself(specOf(thread, child.tool)) && wasGivenUp(child));
    if (left.length === 0) return { ...outcome, untrusted };
    const hint = `It returned without waiting for ${listed([...new Set(left.map(({ tool }) => tool))])}, so do not say that this was done.`;
    return { ...outcome, untrusted, observation: { ...observation, hint: withHint(hint) } };
  }
  const writes = [...(subagent?.writes ?? []), ...writesIn(thread, children)];
  if (writes.length === 0) return { ...outcome, untrusted };
  const lines = writes
    .slice(0, WRITES_LISTED)
    .map(({ tool, input, outcome }) => `- ${tool} ${input}: ${outcome === "done" ? "done" : "may have taken effect"}`);
  if (writes.length > WRITES_LISTED) lines.push(`- and ${counted(writes.length - WRITES_LISTED, "more write")}`);
  const error = [observation.error, "Before that, it made these writes:", ...lines].join("\n");
  const hint = withHint("Those writes stand. Do not repeat them.");
  // A sub-agent's arguments may quote what it read.
  return { ...outcome, untrusted: untrusted || !!subagent || undefined, observation: { ...observation, error, hint } };
}

function wasGivenUp({ result }: CallState): boolean {
  return result?.observation.ok === false && ["not_run", "outcome_unknown"].includes(result.observation.code);
}
