import { type JsonObject, ModelError, type ModelReply, type RawCall, type Usage } from "../../core/index.ts";
import type { Draft } from "../../models/wire/draft.ts";
import { concludeReply } from "../../models/wire/finish.ts";
import { countIn, listIn, objectIn, textIn } from "../../models/wire/loose.ts";
import { realName } from "../../models/wire/tools.ts";

interface Block {
  text: string;
  metadata?: JsonObject;
}

/** The SDK's words for an ending, where they differ from the providers' own. */
const FINISH_REASONS: Readonly<Record<string, string>> = {
  "tool-calls": "tool_calls",
  "content-filter": "content_filter",
};

/** Builds a reply from the parts of a provider's stream. */
export class ReplyBuilder {
  readonly #draft: Draft;
  readonly #names: ReadonlyMap<string, string>;
  readonly #calls: RawCall[] = [];
  /** Providers reuse a block's id once it has ended. */
  readonly #openReasoning = new Map<string, Block>();
  readonly #reasoning: Block[] = [];
  readonly #callMetadata = new Map<string, JsonObject | undefined>();
  #textMetadata?: JsonObject;
  #finish?: JsonObject;

  constructor(draft: Draft, names: ReadonlyMap<string, string>) {
    this.#draft = draft;
    this.#names = names;
  }

  read(part: JsonObject): void {
    const type = textIn(part.type);
    const id = textIn(part.id);
    if (type === "error") throw part.error;
    if (type === "finish") this.#finish = part;
    else if (type === "stream-start") this.#warn(part);
    else if (type === "tool-call") this.#addCall(part);
    else if (type.startsWith("tool-input-")) {
      this.#draft.grow(textIn(part.delta).length);
      this.#callMetadata.set(id, merged(this.#callMetadata.get(id), part));
    } else if (type.startsWith("text-")) {
      this.#draft.add("text", textIn(part.delta));
      this.#textMetadata = merged(this.#textMetadata, part);
    } else if (/^reasoning-(start|delta|end)$/.test(type)) this.#addReasoning(id, part);
  }

  finish(): ModelReply {
    const { finishReason, usage } = this.#finish ?? {};
    const { unified = finishReason, raw } = objectIn(finishReason);
    const reason = textIn(unified);
    // How the SDK reports a stream that ended before the provider said why.
    if (!reason || reason === "unknown" || (reason === "other" && !raw && unified !== finishReason)) {
      throw new ModelError("unavailable", "The reply ended before it was complete.");
    }
    const own = reason === "other" || /context_window/.test(textIn(raw)) ? textIn(raw) : "";
    const ending = { reason: own || (FINISH_REASONS[reason] ?? reason), atLimit: false, endsInCall: true };
    // Reasoning without a signature is in the journal already, and need not be there twice.
    const reasoning = this.#reasoning.some(({ metadata }) => metadata)
      ? this.#reasoning.map((it) => ({ ...it }))
      : undefined;
    const text = this.#textMetadata;
    return {
      ...concludeReply(this.#draft, this.#calls, ending),
      usage: usageOf(objectIn(usage)),
      providerData: reasoning || text ? { reasoning, text } : undefined,
    };
  }

  #addReasoning(id: string, part: JsonObject): void {
    const block = this.#openReasoning.get(id) ?? { text: "" };
    if (!this.#openReasoning.has(id)) this.#reasoning.push(block);
    this.#openReasoning.set(id, block);
    block.text += textIn(part.delta);
    block.metadata = merged(block.metadata, part);
    this.#draft.add("reasoning", textIn(part.delta));
    if (part.type === "reasoning-end") this.#openReasoning.delete(id);
  }

  #addCall(part: JsonObject): void {
    if (part.providerExecuted) return;
    const providerId = textIn(part.toolCallId);
    const call: RawCall = {
      providerId,
      name: realName(textIn(part.toolName), this.#names),
      arguments: textIn(part.input).trim() || "{}",
      providerData: merged(this.#callMetadata.get(providerId), part),
    };
    this.#calls.push(call);
    this.#draft.show({ type: "call", call });
  }

  #warn({ warnings }: JsonObject): void {
    for (const { type, feature, setting, details, message } of listIn(warnings).map(objectIn)) {
      const words = [feature ?? setting, type !== "other" && type, details ?? message].filter(Boolean).join(": ");
      this.#draft.show({ type: "warning", code: "provider_warning", message: words });
    }
  }
}

/** Metadata comes by provider, and in pieces: an id when a block starts, its signature when it ends. */
function merged(known: JsonObject | undefined, { providerMetadata }: JsonObject): JsonObject | undefined {
  const more = Object.entries(objectIn(providerMetadata));
  if (more.length === 0) return known;
  const joined = more.map(([provider, data]) => [provider, { ...objectIn(known?.[provider]), ...objectIn(data) }]);
  return { ...known, ...Object.fromEntries(joined) };
}

/** Version 5 gives numbers, and later ones give each with its parts. */
function usageOf(usage: JsonObject): Usage | undefined {
  const [input, output] = [objectIn(usage.inputTokens), objectIn(usage.outputTokens)];
  const inputTokens = countIn(input.total ?? usage.inputTokens);
  const outputTokens = countIn(output.total ?? usage.outputTokens);
  if (!inputTokens || outputTokens === undefined) return undefined;
  const cachedTokens = countIn(input.cacheRead ?? usage.cachedInputTokens) || undefined;
  return {
    // Some version 5 providers count cached tokens apart from the prompt.
    inputTokens: cachedTokens && cachedTokens > inputTokens ? inputTokens + cachedTokens : inputTokens,
    outputTokens,
    cachedTokens,
    cacheWriteTokens: countIn(input.cacheWrite) || undefined,
    reasoningTokens: countIn(output.reasoning ?? usage.reasoningTokens) || undefined,
  };
}
