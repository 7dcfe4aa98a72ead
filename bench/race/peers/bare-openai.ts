import OpenAI from "openai";
import type { Contestant, Track } from "../contestant.ts";

/** No framework: the official client, and the least that a loop can do. */
export function enter({ baseURL, model, lookup }: Track): Contestant {
  const { completions } = new OpenAI({ baseURL, apiKey: "unused" }).chat;
  const parameters = { type: "object", properties: { key: { type: "string" } }, required: ["key"] };
  const tools = [
    { type: "function" as const, function: { name: "lookup", description: "The value of a key", parameters } },
  ];

  async function step(messages: OpenAI.ChatCompletionMessageParam[]): Promise<string> {
    const call = { id: "", type: "function" as const, function: { name: "lookup", arguments: "" } };
    let content = "";
    for await (const { choices } of await completions.create({ model, messages, tools, stream: true })) {
      const [piece] = choices[0]?.delta.tool_calls ?? [];
      content += choices[0]?.delta.content ?? "";
      call.id += piece?.id ?? "";
      call.function.arguments += piece?.function?.arguments ?? "";
    }
    if (call.id === "") return content;
    const result = await lookup(JSON.parse(call.function.arguments));
    messages.push(
      { role: "assistant", content, tool_calls: [call] },
      { role: "tool", tool_call_id: call.id, content: result },
    );
    return step(messages);
  }
  return { run: () => step([{ role: "user", content: "go" }]) };
}
