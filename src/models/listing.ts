import { ModelError } from "../core/index.ts";
import type { Endpoint } from "./http/endpoint.ts";
import { listIn, objectIn, textIn } from "./wire/json-fields.ts";

const NAMES_SHOWN = 20;
const NOT_FOR_CHAT = /embed|rerank|moderation|whisper|transcribe|tts|dall-e|imagen?\b|sora|veo|audio|realtime/i;

export interface Listing {
  /** Sorted, and without those that are retired. */
  readonly names: string[];
  /** Hosted providers answer to aliases that they do not list, and llama-server to any name. */
  readonly isComplete: boolean;
}

export async function fetchListing(endpoint: Endpoint, url: URL, signal: AbortSignal): Promise<Listing> {
  const { data } = objectIn(await endpoint.quickRequest(url, signal));
  // Ollama sends null for an empty list.
  if (!Array.isArray(data) && data !== null) throw new ModelError("not_found", `${url.host} has no list of models.`);
  const entries = listIn(data).map(objectIn);
  const names = entries
    .filter((entry) => entry.lifecycle !== "retired" && !(Date.parse(textIn(entry.shutdown_date)) <= Date.now()))
    .map((entry) => endpoint.redact(textIn(entry.id)).replace(/^models\/(?=gem)/, ""))
    // Names are printed, so none may hold a terminal's control characters.
    .filter((name) => /^\P{Cc}{1,200}$/u.test(name));
  const isComplete = entries.some((entry) => entry.owned_by === "library" || entry.owned_by === "vllm");
  return { names: [...new Set(names)].sort(), isComplete };
}

/** A sentence that offers other models in place of `wanted`: its own family first, and higher versions first. */
export function suggestModels(wanted: string, names: readonly string[]): string {
  const family = /[a-z]+/i.exec(wanted)?.[0].toLowerCase() ?? "";
  const rank = (name: string): number => (name.toLowerCase().includes(family) ? 0 : 1);
  const forChat = names.filter((name) => name !== wanted && !NOT_FOR_CHAT.test(name));
  const ranked = forChat.reverse().sort((left, right) => rank(left) - rank(right));
  if (ranked.length === 0) return "It lists no other chat model.";
  const more = ranked.length > NAMES_SHOWN ? ` and ${ranked.length - NAMES_SHOWN} more (see glassloop models)` : "";
  return `It offers: ${ranked.slice(0, NAMES_SHOWN).join(", ")}${more}.`;
}

/** Proves the address and the key by asking for the list, and the model's name too where the list is complete. */
export async function checkListed(endpoint: Endpoint, url: URL, model: string, signal: AbortSignal): Promise<void> {
  const listing = await fetchListing(endpoint, url, signal).catch((error: unknown) => {
    // Not every server has the list.
    if (error instanceof ModelError && error.code === "not_found") return endpoint.probe(signal);
    throw error;
  });
  if (!listing?.isComplete || listing.names.includes(model) || listing.names.includes(`${model}:latest`)) return;
  throw new ModelError("not_found", `${url.host} has no model "${model}". ${suggestModels(model, listing.names)}`);
}
