import { Agent, OpenAIChatCompletionsModel, Runner, tool } from "@openai/agents";
import OpenAI from "openai";
import { z } from "zod";
import type { Contestant, Track } from "../contestant.ts";

export function enter(track: Track): Contestant {
  const model = new OpenAIChatCompletionsModel(new OpenAI({ baseURL: track.baseURL, apiKey: "unused" }), track.model);
  const parameters = z.object({ key: z.string() });
  const lookup = tool({ name: "lookup", description: "The value of a key", parameters, execute: track.lookup });
  const agent = new Agent({ name: "runner", model, tools: [lookup] });
  const runner = new Runner({ tracingDisabled: true });
  return {
    async run(): Promise<string> {
      const streamed = await runner.run(agent, "go", { stream: true, maxTurns: track.maxSteps });
      for await (const _event of streamed);
      await streamed.completed;
      return streamed.finalOutput ?? "";
    },
  };
}
