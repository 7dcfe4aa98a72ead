import { type Embedder, type Model, UsageError } from "../core/index.ts";
import { messagesModel } from "./anthropic/model.ts";
import { openaiEmbedder } from "./embedder.ts";
import { parseBaseURL } from "./http/address.ts";
import type { Target } from "./http-model.ts";
import { localModel } from "./local/index.ts";
import { chatModel } from "./openai/model.ts";
import { CUSTOM, PROVIDERS, type Provider, providerAt, providerNamed } from "./providers.ts";
import type { ModelSettings } from "./settings.ts";

export type { ModelSettings, Price, Timeouts } from "./settings.ts";

type Environment = Readonly<Record<string, string | undefined>>;

export interface ProviderKey {
  readonly provider: string;
  readonly variable: string;
  /** A whole "provider/name" that would use this key. */
  readonly exampleModel: string;
}

/** The key for an address given as `baseURL`, to which no provider's own key is sent. */
const OWN_ADDRESS_KEY = "GLASSLOOP_API_KEY";
const OPENAI_MODEL = /^(gpt-(?!oss)|chatgpt|o\d|ft:)/;

export const KEY_VARIABLES: readonly string[] = [
  ...new Set(PROVIDERS.flatMap((provider) => provider.keyVariables)),
  OWN_ADDRESS_KEY,
];

/** Makes a model of "provider/name", "local", "local/NAME" or a path to a GGUF file. Sends nothing. */
export function resolveModel(spec: string, settings: ModelSettings = {}, env: Environment = process.env): Model {
  if (!settings.baseURL && isLocal(spec)) return localModel(spec, settings);
  const { provider, target } = locate(spec, settings, env);
  return provider.api === "anthropic" ? messagesModel(provider, target) : chatModel(provider, target);
}

/** Makes an embedder of "provider/name", with the same addresses and keys as a model. Not for local embedders. */
export function resolveEmbedder(spec: string, settings: ModelSettings = {}, env: Environment = process.env): Embedder {
  const { provider, target } = locate(spec, settings, env);
  if (provider.api) throw new UsageError(`${provider.name} has no embeddings: name another provider's embedder.`);
  return openaiEmbedder(target);
}

/** One entry for each variable that is set, in the order of the presets. */
export function providerKeysFound(env: Environment): ProviderKey[] {
  const found = new Map<string, ProviderKey>();
  for (const provider of PROVIDERS) {
    const variable = keyVariableOf(provider, env);
    if (!variable || found.has(variable)) continue;
    const exampleModel = `${provider.name}/${provider.exampleModel}`;
    found.set(variable, { provider: provider.name, variable, exampleModel });
  }
  return [...found.values()];
}

interface Route {
  readonly provider: Provider;
  readonly model: string;
  readonly baseURL: string;
  readonly apiKey?: string;
}

function locate(spec: string, settings: ModelSettings, env: Environment): { provider: Provider; target: Target } {
  const { provider, model, baseURL, apiKey } = settings.baseURL
    ? atGivenAddress(spec, settings.baseURL, env)
    : atUsualAddress(spec, env);
  const target = { ...settings, model, baseURL, apiKey: settings.apiKey ?? apiKey };
  const host = providerAt(parseBaseURL(baseURL));
  if (host && !target.apiKey && !settings.headers && !settings.fetch) {
    throw new UsageError(`No key for ${provider.name}: set ${provider.keyVariables[0]} in the environment or in .env.`);
  }
  return { provider, target };
}

function isLocal(spec: string): boolean {
  return spec === "local" || spec.startsWith("local/") || (/\.gguf$/i.test(spec) && !split(spec).provider);
}

function split(spec: string): { provider?: Provider; model: string } {
  const slash = spec.indexOf("/");
  const provider = slash > 0 ? providerNamed(spec.slice(0, slash)) : undefined;
  return { provider, model: provider ? spec.slice(slash + 1) : spec };
}

function atUsualAddress(spec: string, env: Environment): Route {
  const { provider: named, model } = split(spec);
  const provider = named ?? (env.OPENAI_BASE_URL?.trim() ? providerNamed("openai") : undefined);
  if (!provider || !model) throw new UsageError(adviceOnName(spec, named));
  const moved = movedAddressOf(provider, env);
  const baseURL = moved ?? provider.baseURL;
  if (!baseURL) {
    const example = "https://RESOURCE.openai.azure.com/openai/v1";
    throw new UsageError(`No address for ${provider.name}: set ${addressVariable(provider.name)} to ${example}.`);
  }
  const apiKey = keyOf(provider, env);
  if (!moved || provider.name !== "openai") return { provider, model, baseURL, apiKey };
  // OPENAI_BASE_URL is the usual way to reach anybody's server, so it says little about who answers there.
  const host = providerAt(parseBaseURL(baseURL));
  const speaker = host ?? (OPENAI_MODEL.test(model) ? provider : CUSTOM);
  return { provider: speaker, model, baseURL, apiKey: apiKey ?? (host && keyOf(host, env)) };
}

function atGivenAddress(spec: string, baseURL: string, env: Environment): Route {
  const url = parseBaseURL(baseURL);
  const host = providerAt(url);
  const { provider: named, model } = split(spec);
  const tied = [host, named, ...PROVIDERS].find(
    (provider) => provider && keyOf(provider, env) && (provider === host || originOf(provider, env) === url.origin),
  );
  const apiKey = (tied && keyOf(tied, env)) ?? (env[OWN_ADDRESS_KEY]?.trim() || undefined);
  // At a router, another provider's prefix is part of the model's name. A shared key marks a region of the same one.
  const isOwnPrefix = !host || named?.keyVariables[0] === host.keyVariables[0];
  // A provider may also serve Anthropic's API, under a path of its own.
  if (named?.api && !url.pathname.includes("/api/v1")) return { provider: named, model, baseURL, apiKey };
  return { provider: host ?? named ?? CUSTOM, model: isOwnPrefix ? model : spec, baseURL, apiKey };
}

function adviceOnName(spec: string, named: Provider | undefined): string {
  const provider = named ?? providerNamed(spec);
  if (provider) return `"${spec}" names no model: write it like ${provider.name}/${provider.exampleModel}.`;
  const names = PROVIDERS.map(({ name }) => name).join(", ");
  return `Unknown provider in ${JSON.stringify(spec)}: write provider/name with one of ${names}, local, or give the server's address (--base-url).`;
}

function addressVariable(name: string): string {
  return `${name.toUpperCase().replace(/\W/g, "_")}_BASE_URL`;
}

function movedAddressOf(provider: Provider, env: Environment): string | undefined {
  const names = [provider.name, ...(provider.aliases ?? [])];
  return names.map((name) => env[addressVariable(name)]?.trim()).find(Boolean);
}

function originOf(provider: Provider, env: Environment): string | undefined {
  const address = movedAddressOf(provider, env) ?? provider.baseURL;
  return address && URL.canParse(address) ? new URL(address).origin : undefined;
}

function keyVariableOf(provider: Provider, env: Environment): string | undefined {
  return provider.keyVariables.find((variable) => env[variable]?.trim());
}

function keyOf(provider: Provider, env: Environment): string | undefined {
  const variable = keyVariableOf(provider, env);
  return variable && env[variable]?.trim();
}
