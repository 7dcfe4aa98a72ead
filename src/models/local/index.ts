import { type Embedder, type Model, type ProtocolName, UsageError } from "../../core/index.ts";
import { chatEntry, DEFAULT_EMBEDDER, embedderEntry } from "./catalog.ts";

export interface LocalModelSettings {
  readonly temperature?: number;
  readonly maxOutputTokens?: number;
  readonly contextWindow?: number;
  readonly thinking?: boolean | number;
  readonly protocol?: ProtocolName;
  readonly small?: boolean;
  readonly threads?: number;
}

export function localModel(spec = "local", settings: LocalModelSettings = {}): Model {
  const entry = chatEntry(spec);
  return {
    id: `local/${entry.name}`,
    small: settings.small ?? entry.small,
    stream: () => Promise.reject(new UsageError("The local engine is not available.")),
  };
}

export function localEmbedder(name: string = DEFAULT_EMBEDDER): Embedder {
  const entry = embedderEntry(name);
  return {
    id: `local/${entry.name}`,
    embed: () => Promise.reject(new UsageError("The local engine is not available.")),
  };
}
