// The release ran this same file to write the fixtures, so it uses only the public surface.
import { Agent, type AgentOptions, askUser, type ModelRequest, type Store, type Tool, tool } from "glassloop";
import { type ScriptedModel, type ScriptedReply, scriptedModel } from "glassloop/testing";
import { z } from "zod";

export const FORK_INSTRUCTIONS = "Answer in Chinese.";

/** The refs that the release had paid when it stopped. */
export const PAID_BEFORE: readonly string[] = ["history", "killed-child-write", "killed-write", "unknown"];

export interface Shop {
  readonly agent: Agent;
  readonly model: ScriptedModel;
  /** Second in the agent's list, so only a fork asks it. */
  readonly other: ScriptedModel;
}

/** An agent with a sub-agent `clerk`, and a sub-agent `manager` that has a clerk. `onCall` is the body of every tool. */
export function shop(store: Store, onCall: (tool: string, ref: string) => void): Shop {
  const tools = (["look", "pay"] as const).map((name) =>
    tool({
      name,
      description: name === "pay" ? "Pays an invoice" : "Looks an invoice up",
      input: z.object({ ref: z.string() }),
      effect: name === "pay" ? "write" : "read",
      run: ({ ref }) => {
        onCall(name, ref);
        return `${name} ${ref}: 好`;
      },
    }),
  );
  const subagent = (name: string, own: readonly Tool[]): Tool =>
    new Agent({ name, instructions: `You are the ${name}.`, model: scriptedModel(reply), tools: own }).asTool();
  const clerk = subagent("clerk", [...tools, askUser()]);
  const [model, other] = [scriptedModel(reply), scriptedModel(reply, { id: "scripted/other" })];
  const options: AgentOptions = {
    name: "shop",
    instructions: "You keep a shop's books.",
    model: [model, other],
    repairModel: scriptedModel(() => '{"tool": "look", "input": {"ref": "muddled"}}', { id: "scripted/repair" }),
    tools: [...tools, askUser(), clerk, subagent("manager", [clerk])],
    window: { turns: 6 },
    limits: { steps: 20 },
  };
  return { agent: new Agent({ ...options, store }), model, other };
}

/** The task "Do: clerk pay x" calls `clerk` with the task "Do: pay x". The answer repeats the call's result. */
function reply({ messages, tools }: ModelRequest): ScriptedReply {
  if (tools.length === 0) return "Summary: the invoice history was paid.";
  // A run that is resumed later is told the time, in a message of its own.
  const last = messages.findLast(({ parts }) => !parts.every((part) => part.type === "text" && part.note));
  const text = last?.parts.map((part) => (part.type === "text" ? part.text : "")).join("\n") ?? "";
  if (last?.role === "tool") return `Done. ${text}`;
  const [, name = "", rest = ""] = /Do: (\w+) (.+)/.exec(text) ?? [];
  if (name === "look" && rest === "sloppy") return { tool: name, input: "{ref: 'sloppy',}" };
  if (name === "look" && rest === "muddled") return "<tool_call>look, with the ref muddled</tool_call>";
  if (name === "look" || name === "pay") return { tool: name, input: { ref: rest } };
  return { tool: name, input: name === "ask_user" ? { question: rest } : { task: `Do: ${rest}` } };
}
