import { fork } from "../../entries/inspect.ts";
import { Agent, type Memory, type Store, type Tool } from "../../index.ts";
import { call, spy } from "../../runtime/agent.test-kit.ts";
import { scriptedModel } from "../../testing/index.ts";

export const KEY = `ghp_${"a1B2".repeat(9)}`;

/** Looks a key up, then has a clerk send it, which waits for approval. */
export function sampleAgent(
  store: Store | undefined,
  send: Tool = spy("send", "write", { restoreRedacted: true }),
): Agent {
  const placeholderIn = (request: unknown): string => /\[REDACTED_\w+_1\]/.exec(JSON.stringify(request))?.[0] ?? "";
  const clerk = new Agent({
    name: "clerk",
    instructions: "Send it.",
    tools: [send],
    model: scriptedModel(({ messages }) => (messages.length > 1 ? "sent" : call("send", placeholderIn(messages)))),
  });
  const model = scriptedModel(({ messages }) => {
    const last = messages.at(-1);
    if (last?.role === "tool" && last.call.tool === "look")
      return { tool: "clerk", input: { task: placeholderIn(last) } };
    return last?.role === "user" && JSON.stringify(last).includes("send") ? call("look", "北京") : "好的";
  });
  const look = spy("look", "read", { run: () => `北京 ${KEY}` });
  return new Agent({ model, store, instructions: "Help.", tools: [look, clerk.asTool()] });
}

/** A thread of two runs whose second waits inside a sub-agent, a fork of it, and two memories. */
export async function fillSample(store: Store, memory?: Memory): Promise<void> {
  const agent = sampleAgent(store);
  await agent.run("你好", { runId: "hello", threadId: "talk", userId: "li" });
  await agent.run("send the key", { runId: "waits", threadId: "talk", userId: "li" });
  await fork(agent, "waits", { step: 2, runId: "forked", instructions: "Help more." });
  await memory?.add("li", [
    { id: "city", text: "住在北京", kind: "preference", topic: "city", at: 1_700_000_000_000 },
    { id: "page", text: "From a web page", tainted: true, at: 1_700_000_001_000 },
  ]);
}
