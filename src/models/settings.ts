import {
  isCurrency,
  type JsonObject,
  type KeysOf,
  type ModelInfo,
  type ModelRequest,
  type ProtocolName,
  type RequestSettings,
  refuseUnknown,
  UsageError,
} from "../core/index.ts";

/** For a million tokens. Cached tokens cost as much as other input unless they have a price here. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cachedInput?: number;
  readonly cacheWrite?: number;
  /** An ISO code such as "CNY". The default is "USD". */
  readonly currency?: string;
}

export interface Timeouts {
  /** From sending the request to the first byte of the reply's body. Default 300,000. */
  readonly firstByteMs?: number;
  /** Between any two bytes after that. Default 120,000, or 300,000 for the Responses API. */
  readonly stallMs?: number;
  /** Without new content, however many keep-alives arrive. Default five times `stallMs`. */
  readonly progressMs?: number;
}

export interface ConnectionSettings {
  readonly baseURL?: string;
  readonly apiKey?: string;
  readonly headers?: Readonly<Record<string, string>>;
  /** Replaces the built-in HTTP client, and with it the handling of proxy variables. */
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
  readonly timeouts?: Timeouts;
}

export interface ModelSettings extends ConnectionSettings {
  readonly temperature?: number;
  readonly maxOutputTokens?: number;
  readonly contextWindow?: number;
  /** Added to every request's body, over our own fields. */
  readonly extraBody?: JsonObject;
  readonly price?: Price;
  readonly protocol?: ProtocolName;
  readonly startsInReasoning?: boolean;
  /** Whether the server reads a control token in a message as that token. The default goes by the model's name. */
  readonly readsControlTokens?: boolean;
  /** On, off, or a budget of tokens. Left to the provider when absent. */
  readonly thinking?: boolean | number;
  /** Whether it is shown tools' images. The default is yes, unless its name is that of a text-only model. */
  readonly vision?: boolean;
  /** Which of OpenAI's two APIs to speak. The default is "responses" at OpenAI's own address, and "chat" elsewhere. */
  readonly api?: "chat" | "responses";
  /** For the embedded model only. */
  readonly threads?: number;
}

const SETTINGS: KeysOf<ModelSettings> = {
  ...{ baseURL: 1, apiKey: 1, api: 1, headers: 1, fetch: 1, timeouts: 1, extraBody: 1, price: 1, protocol: 1 },
  ...{ temperature: 1, maxOutputTokens: 1, contextWindow: 1, thinking: 1, threads: 1 },
  ...{ startsInReasoning: 1, readsControlTokens: 1, vision: 1 },
};

export function checkSettings(settings: ModelSettings, known: object = SETTINGS): void {
  refuseUnknown(settings, known, "A model", "setting");
  refuseUnknown(settings.timeouts, { firstByteMs: 1, stallMs: 1, progressMs: 1 }, "A model's `timeouts`");
  if (settings.price) checkPrice(settings.price);
  requireOneOf("api", settings.api, ["chat", "responses"]);
  requireOneOf("protocol", settings.protocol, ["native", "react"]);
}

export function checkPrice(price: Price, name = "price"): void {
  refuseUnknown(price, { input: 1, output: 1, cachedInput: 1, cacheWrite: 1, currency: 1 }, `A model's \`${name}\``);
  const { currency, input = null, output = null, ...rest } = price ?? {};
  requireAtLeast(0, { input, output, ...rest }, `${name}.`);
  if (currency === undefined || isCurrency(currency)) return;
  throw new UsageError(`${name}.currency must be an ISO code such as "CNY"; got ${JSON.stringify(currency)}.`);
}

function requireOneOf(name: string, value: string | undefined, allowed: readonly string[]): void {
  if (value === undefined || allowed.includes(value)) return;
  throw new UsageError(`A model's ${name} must be "${allowed.join('" or "')}"; got ${JSON.stringify(value)}.`);
}

export function requireName(model: string): void {
  if (typeof model !== "string" || !model.trim()) throw new UsageError("The model needs a name: set `model`.");
}

/** Checks the settings and returns what may be said of the model in public. */
export function describeModel(provider: string, model: string, settings: ModelSettings): ModelInfo {
  requireName(model);
  const { contextWindow, maxOutputTokens, temperature, thinking, price } = settings;
  const { protocol, startsInReasoning, readsControlTokens } = settings;
  const budget = typeof thinking === "boolean" ? undefined : thinking;
  requireAtLeast(1, { contextWindow, maxOutputTokens });
  requireAtLeast(0, { temperature, thinking: budget });
  if (price) checkPrice(price);
  return {
    id: `${provider}/${model}`,
    contextWindow,
    maxOutputTokens,
    protocol,
    startsInReasoning,
    readsControlTokens,
  };
}

export function requireAtLeast(least: number, values: object, prefix = ""): void {
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && !(Number.isFinite(value) && value >= least)) {
      throw new UsageError(`${prefix}${name} must be a number, ${least} or more; got ${String(value)}.`);
    }
  }
}

/** The model's own settings, with the request's in their place. */
export function settingsFor(own: RequestSettings, { settings }: ModelRequest): RequestSettings {
  return {
    temperature: settings?.temperature ?? own.temperature,
    maxOutputTokens: settings?.maxOutputTokens ?? own.maxOutputTokens,
    thinking: settings?.thinking ?? own.thinking,
  };
}

/** The lower of the user's limit and the request's own. */
export function outputLimit(...limits: (number | undefined)[]): number | undefined {
  const lowest = Math.min(...limits.map((limit) => limit ?? Infinity));
  return lowest === Infinity ? undefined : lowest;
}
