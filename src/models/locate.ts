import { UsageError } from "../core/index.ts";
import { parseBaseURL } from "./http/address.ts";
import type { Target } from "./http-model.ts";
import { CUSTOM, isOwnAddress, PROVIDERS, type Provider, providerAt, providerNamed, serverAt } from "./providers.ts";
import type { ModelSettings } from "./settings.ts";

// Which address a model's name leads to, and which key may go there.

export type Environment = Readonly<Record<string, string | undefined>>;

export interface ProviderKey {
  readonly provider: string;
  readonly variable: string;
  /** A whole "provider/name" that would use this key. */
  readonly exampleModel: string;
}

interface Route {
  readonly provider: Provider;
  readonly model: string;
  readonly baseURL: string;
  readonly apiKey?: string;
}

/** The key for an address given as `baseURL`, to which no provider's own key is sent. */
export const GIVEN_ADDRESS_KEY = "GLASSLOOP_API_KEY";
const OPENAI_MODEL = /^(gpt-(?!oss)|chatgpt|o\d|ft:)/;

export const KEY_VARIABLES: readonly string[] = [
  ...new Set(PROVIDERS.flatMap((provider) => provider.keyVariable ?? [])),
  GIVEN_ADDRESS_KEY,
];

export const ADDRESS_VARIABLES: readonly string[] = PROVIDERS.map(addressVariableOf);

export function locate(
  spec: string,
  settings: ModelSettings,
  env: Environment,
): { provider: Provider; target: Target } {
  const { provider, model, baseURL, apiKey } = settings.baseURL
    ? atGivenAddress(spec, settings.baseURL, env)
    : atUsualAddress(spec, env);
  const target = { ...settings, model, baseURL, apiKey: settings.apiKey ?? apiKey };
  const host = providerAt(parseBaseURL(baseURL));
  if (host && !target.apiKey && !settings.headers && !settings.fetch) {
    throw new UsageError(`No key for ${host.name}: set ${host.keyVariable} in the environment or in .env.`);
  }
  return { provider, target };
}

/** One entry for each variable that is set, in the order of the presets. */
export function providerKeysFound(env: Environment): ProviderKey[] {
  const found = new Map<string, ProviderKey>();
  for (const provider of PROVIDERS) {
    const variable = provider.keyVariable;
    if (!variable || !keyOf(provider, env) || found.has(variable)) continue;
    const exampleModel = `${provider.name}/${provider.exampleModel}`;
    found.set(variable, { provider: provider.name, variable, exampleModel });
  }
  return [...found.values()];
}

/** The variables whose keys would go to someone other than their provider, were `name` set to `value`. */
export function keyVariablesSentTo(name: string, value: string): string[] {
  const moved = PROVIDERS.find((provider) => addressVariableOf(provider) === name);
  if (!moved || !URL.canParse(value.trim())) return [];
  const url = new URL(value.trim());
  const owner = providerAt(url) ?? moved;
  return isOwnAddress(owner, url) || !owner.keyVariable ? [] : [owner.keyVariable];
}

export function split(spec: string): { provider?: Provider; model: string } {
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
    throw new UsageError(`No address for ${provider.name}: set ${addressVariableOf(provider)} to ${example}.`);
  }
  const url = parseBaseURL(baseURL);
  // One provider's address gets that provider's key, whichever variable led there.
  const apiKey = keyOf(providerAt(url) ?? provider, env);
  if (!moved || provider.name !== "openai") return { provider, model, baseURL, apiKey };
  // OPENAI_BASE_URL is the usual way to reach anybody's server, so it says little about who answers there.
  return { provider: serverAt(url) ?? (OPENAI_MODEL.test(model) ? provider : CUSTOM), model, baseURL, apiKey };
}

function atGivenAddress(spec: string, baseURL: string, env: Environment): Route {
  const url = parseBaseURL(baseURL);
  const host = providerAt(url);
  // The journal's id for a model at no preset's address.
  const isCustom = spec.startsWith(`${CUSTOM.name}/`);
  const { provider: named, model } = isCustom ? { provider: CUSTOM, model: spec.replace(/^\w+\//, "") } : split(spec);
  const tied =
    host ?? [named, ...PROVIDERS].find((each) => each && keyOf(each, env) && originOf(each, env) === url.origin);
  const apiKey = (tied && keyOf(tied, env)) ?? (env[GIVEN_ADDRESS_KEY]?.trim() || undefined);
  // At a router, another provider's prefix is part of the model's name. A shared key marks a region of the same one.
  const isOwnPrefix = !host || named?.keyVariable === host.keyVariable;
  // A provider may also serve Anthropic's API, under a path of its own.
  if (named?.api === "anthropic" && !url.pathname.includes("/api/v1"))
    return { provider: named, model, baseURL, apiKey };
  return { provider: host ?? named ?? serverAt(url) ?? CUSTOM, model: isOwnPrefix ? model : spec, baseURL, apiKey };
}

export function unknownProvider(spec: string): string {
  const names = PROVIDERS.map(({ name }) => name).join(", ");
  return `Unknown provider in ${JSON.stringify(spec)}: write provider/name with one of ${names}, local, or give the server's address (--base-url).`;
}

function adviceOnName(spec: string, named: Provider | undefined): string {
  const provider = named ?? providerNamed(spec);
  if (!provider) return unknownProvider(spec);
  return `"${spec}" names no model: write it like ${provider.name}/${provider.exampleModel}.`;
}

function addressVariableOf({ name }: Provider): string {
  return `${name.toUpperCase().replace(/\W/g, "_")}_BASE_URL`;
}

function movedAddressOf(provider: Provider, env: Environment): string | undefined {
  return env[addressVariableOf(provider)]?.trim() || undefined;
}

function originOf(provider: Provider, env: Environment): string | undefined {
  const address = movedAddressOf(provider, env) ?? provider.baseURL;
  return address && URL.canParse(address) ? new URL(address).origin : undefined;
}

function keyOf({ keyVariable }: Provider, env: Environment): string | undefined {
  return (keyVariable && env[keyVariable]?.trim()) || undefined;
}
