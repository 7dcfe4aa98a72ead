import { ModelError, type ModelReply, type RawCall, type Usage } from "../../core/index.ts";
import { CUT_OFF, type Draft } from "./draft.ts";

const NORMAL = /^(|stop|tool_calls?|function_call|end_turn|stop_sequence|tool_use|pause_turn|eos|eos_token)$/;
const LENGTH = /^(length|max_tokens|max_output_tokens|model_length)$/;
const FILTERED = /content_filter|sensitive|refusal|safety|prohibited_content|blocklist|recitation/;
const BROKEN = /error|failed|malformed|unexpected_tool_call|insufficient_system_resource|^abort/;

/** Far more than any signature needs, and far less than a store or a JSON writer can take. */
const MAX_DATA_DEPTH = 100;

export interface Ending {
  /** The provider's own word, or "" when it gave none. */
  readonly reason: string;
  /** The reply used exactly the tokens that it was allowed, which some servers report as a normal end. */
  readonly atLimit: boolean;
  /** False when something followed the last call, so that a cut cannot have fallen inside it. */
  readonly endsInCall: boolean;
}

/** Judges how a reply ended. Throws when what came must not count as a reply. */
export function concludeReply(draft: Draft, calls: readonly RawCall[], ending: Ending): ModelReply {
  draft.flush();
  const reason = ending.reason.toLowerCase();
  const said = `finish reason "${ending.reason.slice(0, 80)}"`;
  if (reason === "model_context_window_exceeded") {
    throw new ModelError("context_overflow", `The model's context window filled up (${said}).`);
  }
  if (FILTERED.test(reason)) throw new ModelError("content_filtered", `The provider withheld the reply (${said}).`);
  const isKnown = NORMAL.test(reason) || LENGTH.test(reason);
  if (BROKEN.test(reason) || (!isKnown && !draft.text && calls.length === 0)) {
    throw new ModelError("unavailable", `The provider failed while generating (${said}).`);
  }

  const isCut = LENGTH.test(reason) || (ending.atLimit && calls.length > 0);
  if (isCut && !LENGTH.test(reason)) draft.mended("hidden_cut_off", `The reply hit the output limit, despite ${said}.`);
  const last = isCut && ending.endsInCall ? calls.at(-1) : undefined;
  return {
    text: draft.text,
    reasoning: draft.reasoning || undefined,
    calls: last ? calls.with(-1, { ...last, problem: CUT_OFF }) : calls,
    finish: isCut ? "length" : "stop",
    finishDetail: isKnown ? undefined : ending.reason,
    repairs: draft.repairs.length > 0 ? draft.repairs : undefined,
  };
}

export function declined(words: string): ModelError {
  return new ModelError("content_filtered", `The model refused: ${words.slice(0, 600)}`);
}

export function tooDeep(): ModelError {
  return new ModelError("reply_too_large", "The reply is nested too deeply.");
}

/** What a provider attaches to a reply is stored and sent back as it is. */
export function requireShallow(reply: ModelReply): ModelReply {
  if ([reply, ...reply.calls].some(({ providerData }) => isDeeperThan(providerData, MAX_DATA_DEPTH))) throw tooDeep();
  return reply;
}

function isDeeperThan(value: unknown, depth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return depth === 0 || Object.values(value).some((member) => isDeeperThan(member, depth - 1));
}

/** Notes on a model's error what the discarded reply cost. */
export function withUsage(error: unknown, usage: Usage | undefined): unknown {
  return usage && error instanceof ModelError ? Object.assign(error, { usage }) : error;
}
