import { type Json, type Memory, type Tool, ToolError } from "../../core/index.ts";
import type { Redactor } from "../../safety/index.ts";
import { tool, toolResult, type WrappedResult } from "../../tools/tool.ts";
import { forgetting } from "./forgetting.ts";
import { authorshipOf, ownerOf } from "./identity.ts";
import { rememberTool } from "./remember.ts";
import { isWorthItsTaint, shownText } from "./shown.ts";

const RECALLED = 8;
/** A document that ranks this high is what was asked for, even if it is tainted and worded differently. */
const SURE_RANKS = 3;

/** `remember` and `forget` are writes, so a dry run only previews them and read-only mode leaves them out. */
export function memoryTools(memory: Memory, redactor: () => Redactor): Tool[] {
  return [rememberTool(memory, redactor), recallTool(memory), forgetTool(memory)];
}

function recallTool(memory: Memory): Tool {
  return tool({
    name: "recall",
    description: "Search memories, notes and past chats.",
    input: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    effect: "read",
    run: async (input, context): Promise<WrappedResult> => {
      const query = String(input.query);
      const timeZone = context.runtime.thread.run.timeZone;
      const found = await memory.search(ownerOf(context), query, { limit: RECALLED * 2, timeZone });
      const shown = found
        .filter((each, rank) => (each.kind === "document" && rank < SURE_RANKS) || isWorthItsTaint(each, query))
        .slice(0, RECALLED);
      return toolResult(
        shown.map((each) => ({ id: each.id, text: shownText(each, timeZone), ...authorshipOf(each) })),
        {
          trusted: !shown.some((each) => each.tainted),
          hint: shown.length === 0 ? "Nothing was found. Try other words, or say that you do not remember." : undefined,
        },
      );
    },
  });
}

function forgetTool(memory: Memory): Tool {
  return tool({
    name: "forget",
    description: "Delete a memory.",
    input: { type: "object", properties: { id: { type: "string" } }, required: ["id"] },
    effect: "write",
    approval: "unless-tainted",
    approver: "user",
    idempotent: true,
    trusted: true,
    preview: async ({ id }, context): Promise<string> => {
      const [doomed] = await memory.list(ownerOf(context), { id: String(id) });
      return doomed ? `Forget: ${doomed.text}` : "There is no such memory.";
    },
    run: async ({ id }, context): Promise<Json> => {
      if (await forgetting(memory, (later) => memory.forget(ownerOf(context), String(id), later)))
        return { forgotten: id };
      throw new ToolError("There is no such memory, or it is forgotten already.", { hint: "Find its id with recall." });
    },
  });
}
