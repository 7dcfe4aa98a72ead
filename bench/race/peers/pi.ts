import { Agent, type AgentTool } from "@earendil-works/pi-agent-core";
import { createModels, createProvider, type Model } from "@earendil-works/pi-ai";
import { openAICompletionsApi } from "@earendil-works/pi-ai/api/openai-completions.lazy";
import type { Contestant, Track } from "../contestant.ts";

export function enter(track: Track): Contestant {
  const model: Model<"openai-completions"> = {
    ...{ id: track.model, name: track.model, provider: "track", api: "openai-completions", baseUrl: track.baseURL },
    ...{ reasoning: false, input: ["text"], contextWindow: 10_000_000, maxTokens: 4096 },
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
  const registry = createModels();
  registry.setProvider(
    createProvider({
      ...{ id: "track", name: "track", baseUrl: track.baseURL, models: [model], api: openAICompletionsApi() },
      auth: { apiKey: { name: "track", resolve: async () => ({ auth: { apiKey: "unused" } }) } },
    }),
  );
  const lookup: AgentTool = {
    ...{ name: "lookup", label: "lookup", description: "The value of a key" },
    parameters: { type: "object", properties: { key: { type: "string" } }, required: ["key"] },
    execute: async (_id, input) => ({
      content: [{ type: "text", text: await track.lookup(input as { key: string }) }],
      details: {},
    }),
  };
  return {
    async run(): Promise<string> {
      const initialState = { systemPrompt: "", model, tools: [lookup] };
      const agent = new Agent({ initialState, streamFn: (...args) => registry.streamSimple(...args) });
      let answer = "";
      agent.subscribe((event) => {
        const part =
          event.type === "message_end" && event.message.role === "assistant" ? event.message.content.at(-1) : undefined;
        if (part?.type === "text") answer = part.text;
      });
      await agent.prompt("go");
      return answer;
    },
  };
}
