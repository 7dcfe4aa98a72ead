import {
  type Decision,
  isOver,
  type KeysOf,
  type Limits,
  mayWrite,
  pendingOf,
  type RunEvent,
  refuseUnknown,
  type Tool,
  type ToolSpec,
} from "../../core/index.ts";
import { joinRedactors } from "../../safety/index.ts";
import { tool } from "../../tools/tool.ts";
import type { ResolvedAgent } from "../config.ts";
import { drive } from "../driver.ts";
import { type Journal, withJournal } from "../journal.ts";
import { toolsOnThread } from "../policy.ts";
import { openSession } from "../run.ts";
import type { Session } from "../session.ts";
import { configure, newFence, recordStart } from "../start.ts";
import type { Delegation, SubagentTool } from "./delegation.ts";
import { shareBudget } from "./shared-budget.ts";

export interface AsToolOptions extends Pick<ToolSpec, "requires" | "returnDirect" | "approver"> {
  /** The default is the agent's name. */
  readonly name?: string;
  readonly description?: string;
  /** For handing the task over. The sub-agent's own calls ask for themselves, so the default is "never". */
  readonly approval?: "always" | "unless-tainted" | "never";
  /** What a server's callers with the `user` role may see of its answer. */
  readonly show?: Tool["show"];
}

// biome-ignore format: a list of names
const AS_TOOL_OPTIONS: KeysOf<AsToolOptions> = {
  name: 1, description: 1, approval: 1, approver: 1, requires: 1, returnDirect: 1, show: 1,
};

export function subagentTool(agent: ResolvedAgent, options: AsToolOptions): Tool {
  refuseUnknown(options, AS_TOOL_OPTIONS, "asTool()");
  const { name = agent.name, description = `Hand a task to the agent ${name} and get its answer.`, ...rest } = options;
  const childWrites = toolsOnThread(agent).some(({ spec }) => mayWrite(spec)) || undefined;
  const task = { type: "string", description: "The whole task: the agent sees nothing of this conversation." };
  const base = tool({
    ...{ name, description, approval: "never", ...rest },
    input: { type: "object", properties: { task }, required: ["task"] },
    effect: "read",
  });
  const subagent: SubagentTool = {
    ...base,
    spec: { ...base.spec, kind: "agent", childWrites },
    agent,
    delegate: (delegation) => runChild(agent, delegation),
  };
  return subagent;
}

/** The child has a thread of its own in the parent's store, named like its run. */
function runChild(own: ResolvedAgent, delegation: Delegation): Promise<Journal> {
  const { parent, call, runId, signal } = delegation;
  const { threadId, runId: parentRunId } = parent.journal.thread.run;
  const relay = (event: RunEvent): void =>
    parent.journal.broadcast({ type: "subagent.relayed", threadId, runId: parentRunId, callId: call.call.id, event });
  // Whoever holds the parent's thread holds its children's.
  const claiming = { takeOver: true, listeners: [relay, own.options.onEvent] };
  return withJournal(parent.store, runId, claiming, async (journal) => {
    const owner = own.under(parent.agent);
    const client = parent.journal.thread.run.client?.anonymous ? { anonymous: true } : undefined;
    const agent = owner.activeOn(journal.state, { client });
    const { run } = journal.state;
    if (run && (isOver(run) || (run.ending && run.ending.status !== "waiting"))) return journal;
    const limits = tighter(owner.limits, delegation.limits, run?.activeMs ?? 0);
    await agent.requirePrices(limits, { above: agentsSharingCost(parent) });
    const above = parent.journal.thread;
    const locals = (await own.localsFor(above.run, undefined)) ?? parent.locals;
    const shared = {
      store: parent.store,
      secrets: parent.secrets,
      redactor: joinRedactors(parent.redactor, agent.redactor),
    };
    const caller = { session: parent, callId: call.call.id };
    const session = openSession(
      { owner, agent, journal, caller, ...shared },
      { pause: parent.pause, mayStep: parent.mayStep, locals },
    );
    shareBudget(parent, call.call.id, session);
    const config = await agent.configFor(above.run, locals);
    if (run) carryOn(journal, limits, call.subagent?.decisions ?? {});
    else {
      const { readOnly, dryRun, confirmWrites, confirmTools, autoApprove } = above.run.policy;
      recordStart(journal, runId, {
        ...{ agent: owner.name, agentId: owner.id, labels: above.run.labels, client },
        timeZone: above.run.timeZone ?? agent.options.timeZone,
        input: [{ type: "text", text: String(call.input.task) }],
        limits,
        userId: above.run.userId,
        context: above.run.context,
        policy: {
          readOnly,
          dryRun,
          autoApprove,
          confirmTools,
          confirmWrites: confirmWrites || above.forked || undefined,
        },
        parent: { runId: parentRunId, callId: call.call.id, taint: call.taint },
      });
    }
    configure(journal, config);
    await drive(session, signal);
    return journal;
  });
}

function carryOn(
  journal: Journal,
  limits: Limits,
  relayed: Readonly<Record<string, { request: number; decision: Decision }>>,
): void {
  journal.record({ type: "run.resumed", limits, fence: newFence(journal) });
  for (const { id, request } of pendingOf(journal.thread.run)) {
    const given = relayed[id];
    if (given?.request === request) journal.record({ type: "decision.made", callId: id, decision: given.decision });
  }
}

/** The agents above a sub-agent whose runs have a `cost` limit, and so set its currency. */
function agentsSharingCost(session: Session | undefined): Session["agent"][] {
  if (session?.journal.thread.run.limits.cost === undefined) return [];
  return [...agentsSharingCost(session.caller?.session), session.agent];
}

function tighter(own: Limits, share: Partial<Limits>, activeMs: number): Limits {
  const least = (left?: number, right?: number): number | undefined =>
    left === undefined || right === undefined ? (left ?? right) : Math.min(left, right);
  return {
    ...own,
    tokens: least(own.tokens, share.tokens),
    cost: least(own.cost, share.cost),
    costUsd: least(own.costUsd, share.costUsd),
    seconds: least(own.seconds, share.seconds === undefined ? undefined : share.seconds + activeMs / 1000),
  };
}
