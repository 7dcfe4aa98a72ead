import type { Json, Pending, RunResult } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { StartOptions } from "../runtime/options.ts";

// What is the same whichever program an agent is offered to as a tool.

export interface OfferOptions<Context = unknown>
  extends Pick<StartOptions<Context>, "userId" | "context" | "limits" | "allowTools" | "readOnly" | "dryRun"> {
  /** The default is the agent's name. */
  readonly name?: string;
  readonly description?: string;
  /** Take each task for the user's own words. By default it vouches for nothing, since a model wrote it. */
  readonly trustCaller?: boolean;
}

export const TASK_PROPERTY = {
  type: "string",
  minLength: 1,
  description: "The whole task: the agent sees nothing of this conversation.",
} as const;

export function describeOffer<Output, Context>(
  agent: Agent<Output, Context>,
  options: OfferOptions<Context>,
): { name: string; description: string } {
  const tools = agent.options.tools?.map(({ spec }) => spec.name).join(", ");
  const usual = `Hand a task to the agent ${agent.name} and get its answer.${tools ? ` Its tools: ${tools}.` : ""}`;
  // The callers' providers take only these characters in a name.
  const name =
    options.name ??
    (agent.name
      .match(/[\w-]+/g)
      ?.join("_")
      .slice(0, 64) ||
      "agent");
  return { name, description: options.description ?? usual };
}

export function startOptionsOf<Context>(options: OfferOptions<Context>): StartOptions<Context> {
  const { userId, context, limits, allowTools, readOnly, dryRun, trustCaller } = options;
  return { userId, context, limits, allowTools, readOnly, dryRun, writtenBy: trustCaller ? undefined : "model" };
}

/** What the calling model reads. */
export function reportOf({ runId, status, reason, output, pending }: RunResult<unknown>): string {
  const answer = typeof output === "string" ? output : (JSON.stringify(output as Json) ?? "");
  if (status === "completed") return answer;
  if (status !== "waiting") {
    const ending = `The run ${runId} did not finish (${status}): ${reason?.message} It may have done part of the work.`;
    return answer ? `${ending}\nIts best answer so far:\n${answer}` : ending;
  }
  return [
    `The run ${runId} is not finished. It waits for a person:`,
    ...pending.map((each) => `- ${each.id} ${needOf(each)}`),
    "You cannot decide this yourself, and calling again will not. Tell the user.",
  ].join("\n");
}

export function needOf(pending: Pending): string {
  if (pending.type === "question") return `asks: ${pending.question}`;
  const call = `${pending.tool} ${JSON.stringify(pending.input)}`;
  return pending.type === "approval" ? `needs approval to run ${call}` : `may or may not have run ${call}`;
}

/** For a person, who cannot tell what a placeholder stands for. Never for a model. */
export function withMasks(text: string, { masked = {} }: Pick<Pending, "masked">): string {
  return Object.entries(masked).reduce((shown, [placeholder, mask]) => shown.split(placeholder).join(mask), text);
}
