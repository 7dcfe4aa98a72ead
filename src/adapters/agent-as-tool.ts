import type { Json, Pending, RunResult } from "../core/index.ts";
import type { Agent } from "../runtime/agent.ts";
import type { StartOptions } from "../runtime/options.ts";

// Shared by the adapters that expose an agent as a tool: MCP and LangChain.

// biome-ignore format: a list of names
type RunSetting =
  "userId" | "context" | "locals" | "labels" | "limits" | "allowTools" | "readOnly" | "dryRun" | "autoApprove";

export interface AgentToolOptions<Context = unknown> extends Pick<StartOptions<Context>, RunSetting> {
  /** The default is the agent's name. */
  readonly name?: string;
  readonly description?: string;
  /** Trust each task as the user's own words. By default it is untrusted, since a model wrote it. */
  readonly trustCaller?: boolean;
}

export const TASK_PROPERTY = {
  type: "string",
  minLength: 1,
  description: "The whole task: the agent sees nothing of this conversation.",
} as const;

export function describeAgentTool<Output, Context>(
  agent: Agent<Output, Context>,
  options: AgentToolOptions<Context>,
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

export function startOptionsOf<Context>(options: AgentToolOptions<Context>): StartOptions<Context> {
  const { userId, context, locals, labels, limits, allowTools, readOnly, dryRun, autoApprove, trustCaller } = options;
  const writtenBy = trustCaller ? undefined : "model";
  return { userId, context, locals, labels, limits, allowTools, readOnly, dryRun, autoApprove, writtenBy };
}

/** What the calling model reads. */
export function resultText({ runId, status, reason, output, pending, wakeAt }: RunResult<unknown>): string {
  const answer = typeof output === "string" ? output : (JSON.stringify(output as Json) ?? "");
  if (status === "completed") return answer;
  if (status !== "waiting") {
    const ending = `The run ${runId} did not finish (${status}): ${reason?.message} It may have done part of the work.`;
    return answer ? `${ending}\nIts best answer so far:\n${answer}` : ending;
  }
  if (pending.length === 0 && wakeAt !== undefined) {
    const until = new Date(wakeAt).toISOString();
    return `The run ${runId} is not finished. It is asleep until ${until}, and calling again will not wake it. Tell the user.`;
  }
  const whom = pending.some(({ type }) => type === "input") ? "a person or another program" : "a person";
  return [
    `The run ${runId} is not finished. It waits for ${whom}:`,
    ...pending.map((each) => `- ${each.id} ${describePending(each)}`),
    "You cannot decide this yourself, and calling again will not. Tell the user.",
  ].join("\n");
}

export function describePending(pending: Pending): string {
  if (pending.type === "question") return `asks: ${pending.question}`;
  const call = `${pending.tool} ${JSON.stringify(pending.input)}`;
  if (pending.type === "input") return `needs the input ${pending.name} for ${call}`;
  if (pending.type === "code_changed") return `cannot go on with ${call}, because the tool's code has changed`;
  return pending.type === "approval" ? `needs approval to run ${call}` : `may or may not have run ${call}`;
}

/** Replaces placeholders with partly masked values, for a person to recognise. Never send the result to a model. */
export function withMasks(text: string, { masked = {} }: Pick<Pending, "masked">): string {
  return Object.entries(masked).reduce((shown, [placeholder, mask]) => shown.split(placeholder).join(mask), text);
}
