import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { stepCountIs, ToolLoopAgent } from "ai";
import { z } from "zod";
import type { Contestant, Track } from "../contestant.ts";

export function enter(track: Track): Contestant {
  const provider = createOpenAICompatible({ name: "track", baseURL: track.baseURL });
  const lookup = {
    description: "The value of a key",
    inputSchema: z.object({ key: z.string() }),
    execute: track.lookup,
  };
  const agent = new ToolLoopAgent({
    model: provider(track.model),
    tools: { lookup },
    stopWhen: stepCountIs(track.maxSteps),
  });
  return {
    async run(): Promise<string> {
      const streamed = await agent.stream({ prompt: "go" });
      for await (const _text of streamed.textStream);
      return streamed.text;
    },
  };
}
