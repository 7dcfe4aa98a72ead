import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { Agent } from "@mastra/core/agent";
import { createTool } from "@mastra/core/tools";
import { z } from "zod";
import type { Contestant, Track } from "../contestant.ts";

export function enter(track: Track): Contestant {
  const model = createOpenAICompatible({ name: "track", baseURL: track.baseURL })(track.model);
  const inputSchema = z.object({ key: z.string() });
  const lookup = createTool({ id: "lookup", description: "The value of a key", inputSchema, execute: track.lookup });
  const agent = new Agent({ id: "runner", name: "runner", instructions: "", model, tools: { lookup } });
  return {
    async run(): Promise<string> {
      const output = await agent.stream("go", { maxSteps: track.maxSteps });
      for await (const _text of output.textStream);
      return output.text;
    },
  };
}
