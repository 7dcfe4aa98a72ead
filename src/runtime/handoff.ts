import { type KeysOf, refuseUnknown, specOf, type Tool, ToolError, type ToolSpec, UsageError } from "../core/index.ts";
import { tool } from "../tools/tool.ts";
import { UNNAMED } from "./agent-id.ts";
import { checkedChange } from "./known-options.ts";
import type { AgentOptions, Hooks } from "./options.ts";

type Options = AgentOptions<unknown>;

export interface AsHandoffOptions extends Pick<ToolSpec, "requires" | "approver"> {
  /** The default is "transfer_to_" and the agent's name. */
  readonly name?: string;
  readonly description?: string;
  readonly approval?: "always" | "unless-tainted" | "never";
}

export interface HandoffTool extends Tool {
  readonly target: Options;
}

const OPTIONS: KeysOf<AsHandoffOptions> = { name: 1, description: 1, approval: 1, approver: 1, requires: 1 };

export function isHandoff(tool: Tool): tool is HandoffTool {
  return "target" in tool;
}

/** The call itself only succeeds. `decide` sees that, and passes the thread on when the step has ended. */
export function handoffTool(target: Options, options: AsHandoffOptions): Tool {
  refuseUnknown(options, OPTIONS, "asHandoff()");
  const { name: to = UNNAMED } = target;
  if (to === UNNAMED)
    throw new UsageError("An agent needs a name to be handed a thread, since the journal keeps that.");
  const base = tool({
    ...{
      name: `transfer_to_${to}`,
      description: `Pass this conversation to ${to}, who then answers the user.`,
      ...options,
    },
    input: { type: "object", properties: {} },
    effect: "read",
    trusted: true,
    run: (_input, { callId, runtime: { thread } }) => {
      const first = thread.run.step?.calls.find(
        (each) => specOf(thread, each.tool)?.handsTo && each.result?.observation.ok !== false,
      );
      if (first && first.call.id !== callId) throw new ToolError(`Not passed to ${to}: ${first.tool} came first.`);
      return `The conversation has passed to ${to}. You are now ${to}: carry on with the user's request.`;
    },
  });
  const handoff: HandoffTool = { ...base, spec: { ...base.spec, handsTo: to }, target };
  return handoff;
}

/**
 * By name, every agent that a chain of handoffs leads to. The nearest of a name counts, so two agents can hand to each
 * other although one must be made first.
 */
export function handoffTargets(owner: Options): Map<string, Options> {
  const agents = new Map([[owner.name ?? UNNAMED, owner]]);
  // A map's iterator also visits what is added on the way.
  for (const { tools = [] } of agents.values()) {
    for (const { spec, target } of tools.filter(isHandoff)) {
      if (spec.handsTo && !agents.has(spec.handsTo)) agents.set(spec.handsTo, target);
    }
  }
  return agents;
}

/** The target's own options, but the owner's for what belongs to the thread and to whoever awaits its answer. */
export function afterHandoff(owner: Options, target: Options): Options {
  const { memory, memoryTokens, saveExchanges, output, outputRetries, fallback, onEvent } = owner;
  const namesModel = target.model !== undefined || target.modelSettings?.baseURL !== undefined;
  return {
    ...target,
    ...{ memory, memoryTokens, saveExchanges, output, outputRetries, fallback, onEvent },
    ...(!namesModel && { model: owner.model, modelSettings: { ...owner.modelSettings, ...target.modelSettings } }),
    hooks:
      owner.hooks && target.hooks && owner.hooks !== target.hooks
        ? bothHooks(owner.hooks, target.hooks)
        : (owner.hooks ?? target.hooks),
  };
}

/** The owner's hooks may be its guards, and a handoff must be no way round them. So they have the last word. */
function bothHooks(owner: Hooks, target: Hooks): Hooks {
  return {
    beforeModel: async (...given) => ({
      ...(await target.beforeModel?.(...given)),
      ...(await owner.beforeModel?.(...given)),
    }),
    async afterModel(...given): Promise<void> {
      await target.afterModel?.(...given);
      await owner.afterModel?.(...given);
    },
    async beforeTool(call, run) {
      const change = checkedChange("beforeTool", await target.beforeTool?.(call, run));
      if (change && "deny" in change) return change;
      return (await owner.beforeTool?.({ ...call, ...change }, run)) ?? change;
    },
    async afterTool(call, run) {
      const change = checkedChange("afterTool", await target.afterTool?.(call, run));
      const observation = call.observation.ok ? { ...call.observation, ...change } : call.observation;
      return (await owner.afterTool?.({ ...call, observation }, run)) ?? change;
    },
  };
}
