import type { Model } from "glassloop";
import { plainTextOf } from "../../src/core/index.ts";
import { digestOf } from "../../src/evals/trials.ts";

/**
 * The control: what the runtime and the checks give with nothing that understands the task. It calls a read tool at
 * random, with words of the task as arguments, and answers with a line of the result. The same task gets the same draws.
 */
export function noModel(readTools: readonly string[]): Model {
  return {
    id: "control/random",
    async stream({ messages, tools }) {
      const task = plainTextOf(messages.find(({ role }) => role === "user")?.parts ?? []);
      let draws = 0;
      const pick = <Item>(items: readonly Item[]): Item | undefined =>
        items[Number.parseInt(digestOf([task, messages.length, draws++]).slice(0, 8), 16) % items.length];
      const result = messages.findLast(({ role }) => role === "tool");
      const tool = pick(tools.filter(({ name }) => readTools.includes(name)));
      if (result || !tool)
        return { text: pick(plainTextOf(result?.parts ?? []).split("\n")) || task, calls: [], finish: "stop" };
      // Paths first, which is generous to the control.
      const words = task.match(/[\w/\p{sc=Han}-]+\.[a-z]{2,4}/gu) ?? task.split(" ");
      const keys = (tool.inputSchema.required ?? []) as string[];
      const input = Object.fromEntries(keys.map((key) => [key, pick(words)]));
      return { text: "", calls: [{ name: tool.name, arguments: input }], finish: "stop" };
    },
  };
}
