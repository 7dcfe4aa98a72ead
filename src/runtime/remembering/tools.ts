import { type Json, type Memory, type Tool, type ToolContext, ToolError } from "../../core/index.ts";
import { tool, toolResult, type WrappedResult } from "../../tools/tool.ts";
import { DEFAULT_USER, memoryId } from "./identity.ts";
import { isUsersOwn } from "./own-words.ts";
import { isWorthItsTaint, shownText } from "./shown.ts";

const RECALLED = 8;
/** A document that ranks this high is what was asked for, even if it is tainted and worded differently. */
const SURE_RANKS = 3;

/** `remember` and `forget` are writes, so a dry run only previews them and read-only mode leaves them out. */
export function memoryTools(memory: Memory): Tool[] {
  return [rememberTool(memory), recallTool(memory), forgetTool(memory)];
}

// The inputs are plain JSON Schema, so that memory does not make every program load a schema library.
type Remembered = {
  readonly text: string;
  readonly kind?: "preference" | "fact";
  readonly topic?: string;
  readonly replaces?: string;
};

function rememberTool(memory: Memory): Tool {
  return tool({
    name: "remember",
    description: "Save something about the user for later conversations. Keep to the user's exact words where you can.",
    input: {
      type: "object",
      properties: {
        text: { type: "string", minLength: 1, maxLength: 2000 },
        kind: {
          enum: ["preference", "fact"],
          description: "A preference is shown in every conversation, a fact when it is relevant",
        },
        topic: {
          type: "string",
          maxLength: 100,
          description: 'Such as "default city". Replaces the memory with this topic',
        },
        replaces: { type: "string", description: "The id of a memory that this makes out of date" },
      },
      required: ["text"],
    },
    effect: "write",
    // Nobody need be asked: what a tainted run saves is marked, and it replaces nothing.
    approval: "never",
    idempotent: true,
    trusted: true,
    preview: ({ text }): string => `Remember: ${text}`,
    run: async (input, context): Promise<WrappedResult> => {
      const { text, kind = "fact", topic, replaces } = input as Remembered;
      const userId = context.userId ?? DEFAULT_USER;
      // Even over the user's own words, injected text could have chosen the topic, and so what is replaced.
      const steerable = wroteUnderTaint(context);
      const tainted = steerable && !isUsersOwn(context.thread.evidence, text);
      const id = memoryId(kind, text, topic, tainted);
      const saved = { id, text, kind, topic, tainted, source: context.threadId };
      await memory.add(userId, [saved], { keepEarlier: steerable });
      if (!steerable && replaces && replaces !== id) await memory.forget(userId, replaces);
      const rivals = [
        ...(steerable && topic ? await memory.list(userId, { topic, tainted: false }) : []),
        ...(steerable && replaces ? await memory.list(userId, { id: replaces }) : []),
      ];
      const kept = [...new Set(rivals.map((each) => each.id))].filter((each) => each !== id);
      const hints = [
        tainted && "If the user said this, save their exact sentence, which is trusted.",
        kept.length > 0 && `Not replaced: ${kept.join(", ")}. If the user wants that gone, call forget.`,
      ];
      return toolResult(
        { remembered: id, untrusted: tainted || undefined },
        { hint: hints.filter(Boolean).join(" ") || undefined },
      );
    },
  });
}

/** A result that came in beside this call, in the same step, cannot have shaped it. */
function wroteUnderTaint({ thread }: ToolContext): boolean {
  return (thread.run?.steps?.last.taint ?? thread.taint).length > 0;
}

function recallTool(memory: Memory): Tool {
  return tool({
    name: "recall",
    description: "Search what you remember: the user's preferences, facts, past conversations and notes.",
    input: { type: "object", properties: { query: { type: "string", minLength: 1 } }, required: ["query"] },
    effect: "read",
    run: async (input, { userId = DEFAULT_USER }): Promise<WrappedResult> => {
      const query = String(input.query);
      const found = await memory.search(userId, query, { limit: RECALLED * 2 });
      const shown = found
        .filter((each, rank) => (each.kind === "document" && rank < SURE_RANKS) || isWorthItsTaint(each, query))
        .slice(0, RECALLED);
      return toolResult(
        // No topics: that of a trusted memory may still have been worded under taint.
        shown.map((each) => ({ id: each.id, text: shownText(each) })),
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
    description: "Delete one memory, by the id shown with it.",
    input: { type: "object", properties: { id: { type: "string", minLength: 1 } }, required: ["id"] },
    effect: "write",
    approval: "unless-tainted",
    approver: "user",
    idempotent: true,
    trusted: true,
    preview: async ({ id }, { userId = DEFAULT_USER }): Promise<string> => {
      const [doomed] = await memory.list(userId, { id: String(id) });
      return doomed ? `Forget: ${doomed.text}` : "There is no such memory.";
    },
    run: async ({ id }, { userId = DEFAULT_USER }): Promise<Json> => {
      if (await memory.forget(userId, String(id))) return { forgotten: id };
      throw new ToolError("There is no such memory, or it is forgotten already.", { hint: "Find its id with recall." });
    },
  });
}
