import { ChatOpenAI } from "@langchain/openai";
import { createAgent, tool } from "langchain";
import { z } from "zod";
import type { Contestant, Track } from "../contestant.ts";

export function enter(track: Track): Contestant {
  const model = new ChatOpenAI({ model: track.model, apiKey: "unused", configuration: { baseURL: track.baseURL } });
  const lookup = tool(track.lookup, {
    name: "lookup",
    description: "The value of a key",
    schema: z.object({ key: z.string() }),
  });
  const agent = createAgent({ model, tools: [lookup] });
  return {
    async run(): Promise<string> {
      const options = { streamMode: "messages" as const, recursionLimit: track.maxSteps * 3 };
      let latest = "";
      for await (const [message] of await agent.stream({ messages: [{ role: "user", content: "go" }] }, options)) {
        latest = message.text || latest;
      }
      return latest;
    },
  };
}
