import { type JsonObject, type ModelInfo, type ProtocolName, UsageError } from "../core/index.ts";

/** US dollars for a million tokens. Cached tokens cost as much as other input unless they have a price here. */
export interface Price {
  readonly input: number;
  readonly output: number;
  readonly cachedInput?: number;
  readonly cacheWrite?: number;
}

export interface Timeouts {
  /** From sending the request to the first byte of the reply's body. Default 300,000. */
  readonly firstByteMs?: number;
  /** Between any two bytes after that. Default 120,000. */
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
  /** On, off, or a budget of tokens. Left to the provider when absent. */
  readonly thinking?: boolean | number;
}

/** Checks the settings and returns what may be said of the model in public. */
export function describeModel(provider: string, model: string, settings: ModelSettings): ModelInfo {
  if (typeof model !== "string" || !model.trim()) throw new UsageError("The model needs a name: set `model`.");
  const { contextWindow, maxOutputTokens, temperature, thinking, price, protocol, startsInReasoning } = settings;
  const budget = typeof thinking === "boolean" ? undefined : thinking;
  requireAtLeast(1, { contextWindow, maxOutputTokens });
  requireAtLeast(0, { temperature, thinking: budget });
  if (price) requireAtLeast(0, { ...price, input: price.input ?? null, output: price.output ?? null }, "price.");
  return { id: `${provider}/${model}`, contextWindow, maxOutputTokens, protocol, startsInReasoning };
}

export function requireAtLeast(least: number, values: object, prefix = ""): void {
  for (const [name, value] of Object.entries(values)) {
    if (value !== undefined && !(Number.isFinite(value) && value >= least)) {
      throw new UsageError(`${prefix}${name} must be a number, ${least} or more; got ${String(value)}.`);
    }
  }
}

/** The lower of the user's limit and the request's own. */
export function outputLimit(...limits: (number | undefined)[]): number | undefined {
  const lowest = Math.min(...limits.map((limit) => limit ?? Infinity));
  return lowest === Infinity ? undefined : lowest;
}
