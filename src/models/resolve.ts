import { createHmac } from "node:crypto";
import { type Embedder, type Model, type ModelInfo, UsageError } from "../core/index.ts";
import { messagesAccess, messagesModel } from "./anthropic/model.ts";
import { openaiEmbedder } from "./embedder.ts";
import { apiNamedBy, isSecretName, parseBaseURL, urlUnder } from "./http/address.ts";
import { Endpoint } from "./http/endpoint.ts";
import { fetchListing } from "./listing.ts";
import { localModel } from "./local/index.ts";
import { type Environment, GIVEN_ADDRESS_KEY, locate, split, unknownProvider } from "./locate.ts";
import { chatModel } from "./openai/model.ts";
import { CUSTOM, providerNamed, usualApi } from "./providers.ts";
import { responsesModel } from "./responses/model.ts";
import { type ConnectionSettings, checkSettings, type ModelSettings } from "./settings.ts";

export { ADDRESS_VARIABLES, KEY_VARIABLES, keyVariablesSentTo, providerKeysFound } from "./locate.ts";
export type { ModelSettings, Price, Timeouts } from "./settings.ts";

/** Makes a model of "provider/name", "local", "local/NAME" or a path to a GGUF file. Sends nothing. */
export function resolveModel(spec: string, settings: ModelSettings = {}, env: Environment = process.env): Model {
  checkSettings(settings);
  if (!settings.baseURL && isLocal(spec)) return localModel(spec, settings);
  const { provider, target } = locate(spec, settings, env);
  if (provider.api === "anthropic") return messagesModel(provider, target);
  const base = parseBaseURL(target.baseURL);
  const api = settings.api ?? apiNamedBy(base) ?? usualApi(provider, base);
  return api === "responses" ? responsesModel(provider, target) : chatModel(provider, target);
}

/**
 * The model that a journal names, at the address that it had. The journal may be someone else's, so only keys that
 * are known to be meant for that address go there. Credentials in `settings` count only with that `baseURL`.
 */
export function modelFrom(info: ModelInfo, settings: ModelSettings = {}, env: Environment = process.env): Model {
  const { id, address } = info;
  const { temperature, thinking, timeouts, threads } = settings;
  const { contextWindow = info.contextWindow, maxOutputTokens = info.maxOutputTokens } = settings;
  const { protocol = info.protocol, startsInReasoning = info.startsInReasoning } = settings;
  const { readsControlTokens = info.readsControlTokens } = settings;
  const tuning = { contextWindow, maxOutputTokens, temperature, thinking, protocol };
  if (id.startsWith("local/")) return localModel(address ?? id, { ...tuning, threads });
  if (!address || !(split(id).provider || id.startsWith(`${CUSTOM.name}/`))) {
    throw new UsageError(`The journal does not say where ${id} is. Name the model, and its address if it had one.`);
  }
  const url = parseBaseURL(address);
  const isGivenAgain = settings.baseURL !== undefined && parseBaseURL(settings.baseURL).origin === url.origin;
  const key = env[GIVEN_ADDRESS_KEY]?.trim();
  const wasGiven = isGivenAgain || (key && info.keyProof === proofOf(key, address));
  const keys = wasGiven ? env : { ...env, [GIVEN_ADDRESS_KEY]: undefined };
  const connection = isGivenAgain ? settings : { timeouts };
  return resolveModel(id, { ...connection, ...tuning, startsInReasoning, readsControlTokens, baseURL: address }, keys);
}

/** Marks a model that is sent GLASSLOOP_API_KEY. Only the key's holder can make the mark, and it fits one address. */
export function keyProofOf(model: Model, env: Environment = process.env): string | undefined {
  const key = env[GIVEN_ADDRESS_KEY]?.trim();
  return key && model.address && model.secrets?.().includes(key) ? proofOf(key, model.address) : undefined;
}

function proofOf(key: string, address: string): string {
  return createHmac("sha256", key).update(address).digest("hex").slice(0, 8);
}

/** Refuses settings that cannot serve all of these models, since a key in them would go to every one's provider. */
export function checkSharedSettings(specs: readonly string[], settings: ModelSettings = {}): void {
  checkSettings(settings);
  const credential = settings.apiKey ? "apiKey" : Object.keys(settings.headers ?? {}).find(isSecretName);
  if (!credential || settings.baseURL) return;
  const providers = specs
    .filter((spec) => !isLocal(spec))
    .map((spec) => split(spec).provider ?? providerNamed("openai"));
  // Regions of one provider share a key.
  const accounts = new Map(providers.map((provider) => [provider?.keyVariable ?? provider?.name, provider?.name]));
  if (accounts.size < 2) return;
  throw new UsageError(
    `The ${credential} in modelSettings would go to ${[...accounts.values()].join(" and ")} alike. ` +
      "Set each provider's key variable instead, or make each model with its own settings.",
  );
}

/** Makes an embedder of "provider/name", with the same addresses and keys as a model. Not for local embedders. */
export function resolveEmbedder(
  spec: string,
  settings: ConnectionSettings = {},
  env: Environment = process.env,
): Embedder {
  const { provider, target } = locate(spec, settings, env);
  if (provider.api === "anthropic") {
    throw new UsageError(`${provider.name} has no embeddings: name another provider's embedder.`);
  }
  return openaiEmbedder(target);
}

/** The names of the models that a provider offers, or that the server at `baseURL` does. */
export async function listModels(
  providerName: string | undefined,
  settings: ConnectionSettings = {},
  signal: AbortSignal = new AbortController().signal,
  env: Environment = process.env,
): Promise<string[]> {
  if (providerName !== undefined && !providerNamed(providerName)) throw new UsageError(unknownProvider(providerName));
  if (providerName === undefined && !settings.baseURL && !env.OPENAI_BASE_URL?.trim()) {
    throw new UsageError("Name a provider, or give a server's address (--base-url).");
  }
  const { provider, target } = locate(providerName ? `${providerName}/any` : "any", settings, env);
  const access = { ...target, model: "" };
  if (provider.api === "anthropic") {
    const { endpoint, listURL } = messagesAccess(provider, access);
    return (await fetchListing(endpoint, listURL, signal)).names;
  }
  const url = urlUnder(parseBaseURL(target.baseURL), "/models");
  return (await fetchListing(new Endpoint(provider, url, access), url, signal)).names;
}

function isLocal(spec: string): boolean {
  return spec === "local" || spec.startsWith("local/") || (/\.gguf$/i.test(spec) && !split(spec).provider);
}
