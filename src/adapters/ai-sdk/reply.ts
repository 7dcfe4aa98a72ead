import { type JsonObject, ModelError, type ModelReply, type RawCall, type Usage } from "../../core/index.ts";
import type { Draft } from "../../models/wire/draft.ts";
import { concludeReply } from "../../models/wire/finish.ts";
import { countIn, listIn, objectIn, textIn } from "../../models/wire/json-fields.ts";
import { realName } from "../../models/wire/tools.ts";

interface Block {
  text: string;
  metadata?: JsonObject;
}

/** Maps the SDK's finish reasons to the providers'. Any other reason means that the stream broke off. */
const FINISH_REASONS: Readonly<Record<string, string>> = {
  stop: "stop",
  length: "length",
  error: "error",
  other: "other",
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

  get usage(): Usage | undefined {
    return usageOf(this.#finish ?? {});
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
    this.#draft.flush();
  }

  finish(): ModelReply {
    const finish = this.#finish ?? {};
    const ending = { reason: reasonOf(finish), atLimit: false, endsInCall: true };
    // Reasoning without a signature is in the journal already, and need not be there twice.
    const reasoning = this.#reasoning.some(({ metadata }) => metadata)
      ? this.#reasoning.map((it) => ({ ...it }))
      : undefined;
    const text = this.#textMetadata;
    return {
      ...concludeReply(this.#draft, this.#calls, ending),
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
    if (!this.#callMetadata.has(providerId)) this.#draft.grow(call.name.length + textIn(part.input).length);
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

function reasonOf({ finishReason }: JsonObject): string {
  const { unified, raw } = objectIn(finishReason);
  const reason = unified === "other" ? textIn(raw) : FINISH_REASONS[textIn(unified ?? finishReason)];
  if (!reason) throw new ModelError("unavailable", "The reply ended before it was complete.");
  return /context_window/.test(textIn(raw)) ? textIn(raw) : reason;
}

function usageOf(finish: JsonObject): Usage | undefined {
  const usage = objectIn(finish.usage);
  const { inputTokens, outputTokens } = typeof usage.inputTokens === "number" ? fromVersion5(finish) : usage;
  const [input, output] = [objectIn(inputTokens), objectIn(outputTokens)];
  const count = (value: unknown): number | undefined => countIn(value) || undefined;
  if (!count(input.total)) return undefined;
  return {
    inputTokens: count(input.total) ?? 0,
    outputTokens: count(output.total) ?? 0,
    cachedTokens: count(input.cacheRead),
    cacheWriteTokens: count(input.cacheWrite),
    reasoningTokens: count(output.reasoning),
  };
}

/** Version 5 passes each provider's own arithmetic on: Anthropic counts its cache apart, and Google its reasoning. */
function fromVersion5({ usage, providerMetadata }: JsonObject): JsonObject {
  const count = (name: string): number => countIn(objectIn(usage)[name]) ?? 0;
  const { anthropic } = objectIn(providerMetadata);
  const cacheRead = count("cachedInputTokens");
  const cacheWrite = countIn(objectIn(anthropic).cacheCreationInputTokens) ?? 0;
  const total = count("inputTokens") + (anthropic ? cacheRead + cacheWrite : 0);
  const output = Math.max(count("outputTokens"), count("totalTokens") - total);
  return {
    inputTokens: { total, cacheRead, cacheWrite },
    outputTokens: { total: output, reasoning: count("reasoningTokens") },
  };
}
