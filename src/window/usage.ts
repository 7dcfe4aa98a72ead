import type { ModelReply, ModelRequest, Usage } from "../core/index.ts";
import { estimateRequest } from "./count.ts";
import { estimateTokens } from "./estimate.ts";

interface Written extends Pick<ModelReply, "text" | "reasoning">, Partial<Pick<ModelReply, "calls">> {
  /** For a reply that broke off: the length of the calls that it had begun. */
  readonly callChars?: number;
}

const CHARS_PER_TOKEN = 4;

/** Some endpoints report no usage, and the limits on tokens and cost must hold on them too. */
export function estimateUsage(request: ModelRequest, reply: Written): Usage {
  const { text, reasoning = "", calls = [], callChars = 0 } = reply;
  const written = text + reasoning + (calls.length > 0 ? JSON.stringify(calls) : "");
  const outputTokens = estimateTokens(written) + Math.ceil(callChars / CHARS_PER_TOKEN);
  return { inputTokens: estimateRequest(request), outputTokens, estimated: true };
}
