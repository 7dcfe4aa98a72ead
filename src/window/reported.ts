import type { Chain, Message, RunningThread } from "../core/index.ts";
import { type Count, countMessage, MARKING_TOKENS } from "./count.ts";
import { estimateTokens } from "./estimate.ts";

/** The thriftiest tokenizers need about half of the estimate. A count below this share is not of the whole prompt. */
const LEAST_PLAUSIBLE = 0.45;

type Link = NonNullable<Chain<Message>>;

const totals = new WeakMap<Link, number>();

/** The estimate for a history. Each link keeps its running total, so a step pays only for what it added. */
function estimateHistory(history: Chain<Message>): number {
  const uncounted: Link[] = [];
  let link = history;
  for (; link && !totals.has(link); link = link.rest) uncounted.push(link);
  let total = (link && totals.get(link)) ?? 0;
  for (const each of uncounted.reverse()) {
    // Many providers drop old reasoning, so it says nothing about what they should have counted.
    const said = each.last.role === "assistant" && each.last.reasoning ? { ...each.last, reasoning: "" } : each.last;
    total += countMessage(said, estimateTokens);
    totals.set(each, total);
  }
  return total;
}

/** The provider's count of the last request and reply, plus what is new since. Undefined without a credible one. */
export function reportedSize(thread: RunningThread, modelId: string, count: Count): number | undefined {
  const { measured, run } = thread;
  if (measured?.model !== modelId) return undefined;
  let added = 0;
  let link = thread.history;
  for (; link && link.last.seq > measured.throughSeq; link = link.rest) {
    added += countMessage(link.last, count) + MARKING_TOKENS * link.last.parts.length;
  }
  // Reasoning that the provider kept to itself was counted in the reply, and is not sent again.
  const { step } = run;
  const tokens = measured.tokens - (step && !step.reasoning ? (step.usage?.reasoningTokens ?? 0) : 0);
  return tokens >= estimateHistory(link) * LEAST_PLAUSIBLE ? tokens + added : undefined;
}
