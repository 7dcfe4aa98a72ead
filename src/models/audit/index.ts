import { ModelError, type ModelReply, type ModelRequest, type StreamOptions, type Usage } from "../../core/index.ts";
import { withUsage } from "../wire/finish.ts";
import { CutPromptCheck, type Server } from "./cut-prompt.ts";
import { DroppedToolsCheck } from "./dropped-tools.ts";
import type { Recount } from "./recount.ts";

export type Send = (request: ModelRequest, options: StreamOptions) => Promise<ModelReply>;

/** Wraps `send` so that a reply counts only if the model was shown the whole prompt, tools included. */
export function audited(send: Send, server: Server, isLlamaCpp: () => boolean = () => false): Send {
  const cutPrompt = new CutPromptCheck(server);
  const droppedTools = new DroppedToolsCheck();
  return async (request, options) => {
    const reply = await send(request, options);
    const { usage } = reply;
    const recount = recounter(send, server.modelId, options);
    try {
      if (!usage || usage.estimated) {
        cutPrompt.reviewUncounted(request);
        return reply;
      }
      await cutPrompt.review(request, usage, recount);
      if (!server.isHosted) await droppedTools.review(request, reply, isLlamaCpp(), recount);
      return reply;
    } catch (error) {
      options.onDelta({ type: "reset" });
      throw withUsage(error, usage);
    }
  };
}

function recounter(send: Send, modelId: string, { signal, onDelta }: StreamOptions): Recount {
  return async (request, why) => {
    let usage: Usage | undefined;
    try {
      ({ usage } = await send(request, { signal, onDelta: (delta) => delta.type === "request" && onDelta(delta) }));
    } catch (error) {
      if (error instanceof ModelError) usage = error.usage;
      // If the recount could succeed on a retry, fail now, so that an unchecked reply is not used.
      if (!(error instanceof ModelError) || error.retryable) throw error;
    } finally {
      const message = `${modelId} ${why}, so it was asked to count again.`;
      onDelta({ type: "request", code: "prompt_recounted", message, usage });
    }
    return usage?.estimated ? undefined : usage?.inputTokens;
  };
}
