import {
  type Embedder,
  type Model,
  type ModelRequest,
  type ProtocolName,
  type Reason,
  UsageError,
} from "../../core/index.ts";
import { checkSettings, settingsFor } from "../settings.ts";
import { adapted } from "../wire/adapt.ts";
import { withDemand } from "../wire/tool-choice.ts";
import { chatEntry, DEFAULT_EMBEDDER, embedderEntry, FALLBACK_MODEL } from "./catalog.ts";
import type { ChatSettings } from "./chat.ts";

export interface LocalModelSettings {
  /** The default is the publisher's. */
  readonly temperature?: number;
  readonly maxOutputTokens?: number;
  /** In tokens. Memory is set aside for all of it when the model loads. */
  readonly contextWindow?: number;
  /** `false` switches thinking off, and a number bounds it, in tokens a step. */
  readonly thinking?: boolean | number;
  /** Where `protocol: "auto"` starts. */
  readonly protocol?: ProtocolName;
  readonly threads?: number;
}

const DEFAULT_THINKING_TOKENS = 1024;

/**
 * A model that runs in this process. `spec` is "local" for this machine's default, "local/NAME", or a GGUF file.
 * It is loaded on first use and never downloaded: `glassloop pull` does that.
 */
export function localModel(spec = "local", settings: LocalModelSettings = {}): Model {
  checkSettings(settings);
  checkCounts(settings);
  const entry = chatEntry(spec);
  const id = `local/${entry.name}`;
  const { contextWindow = entry.contextWindow, threads } = settings;
  const ownLimit = settings.maxOutputTokens ?? Math.floor(contextWindow / 4);
  const prepare = (request: ModelRequest): [ChatSettings, ModelRequest] => {
    const { temperature, maxOutputTokens = ownLimit, thinking = true } = settingsFor(settings, request);
    const thinkingTokens = thinking === true ? DEFAULT_THINKING_TOKENS : Number(thinking);
    const textOnly = adapted(request, {});
    return [
      { entry, contextWindow, maxOutputTokens, thinkingTokens, temperature, threads },
      { ...textOnly, messages: withDemand(textOnly, (tool) => tool) },
    ];
  };
  return {
    id,
    contextWindow,
    maxOutputTokens: ownLimit,
    protocol: settings.protocol,
    address: "file" in entry ? entry.file : undefined,
    readsControlTokens: false,
    async stream(request, options) {
      if (entry.name === FALLBACK_MODEL) options.onDelta({ type: "warning", ...smallModelWarning(id) });
      const { temperature, thinking, maxOutputTokens } = settings;
      options.onWire?.({ form: { settings: { temperature, thinking, maxOutputTokens } } });
      return (await import("./chat.ts")).chat(...prepare(request), options);
    },
    render: async (request) => (await import("./chat.ts")).renderPrompt(...prepare(request)),
    hasPrice: async () => true,
    async check() {
      await (await import("./chat-model.ts")).loadChatModel(entry, contextWindow);
    },
  };
}

/** An embedder that runs in this process. `name` is one that `glassloop pull` knows, or a GGUF file. */
export function localEmbedder(name: string = DEFAULT_EMBEDDER): Embedder {
  const entry = embedderEntry(name);
  return {
    id: `local/${entry.name}`,
    embed: async (texts, purpose, signal) => (await import("./embed.ts")).embed(entry, texts, purpose, signal),
  };
}

function smallModelWarning(id: string): Reason {
  return {
    code: "small_model",
    message:
      `${id} is a very small model that often gets tasks of more than one step wrong, so check its answers. ` +
      "For a better one, set a provider's key and choose its model (--model deepseek/deepseek-flash), " +
      "or set HF_ENDPOINT to a mirror that has Qwen3 and run: glassloop pull",
  };
}

function checkCounts({ temperature, maxOutputTokens, contextWindow, threads, thinking }: LocalModelSettings): void {
  const counts = {
    maxOutputTokens,
    contextWindow,
    threads,
    thinking: typeof thinking === "boolean" ? undefined : thinking,
  };
  for (const [name, value] of Object.entries(counts)) {
    if (value === undefined || (Number.isInteger(value) && value > 0)) continue;
    throw new UsageError(`A local model's ${name} must be a whole number above zero, not ${value}.`);
  }
  if (temperature !== undefined && !(Number.isFinite(temperature) && temperature >= 0)) {
    throw new UsageError(`A local model's temperature must be zero or more, not ${temperature}.`);
  }
}
