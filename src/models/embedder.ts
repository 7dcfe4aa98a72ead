import { type Embedder, type Json, type KeysOf, ModelError, refuseUnknown } from "../core/index.ts";
import { withRetries } from "./fallback.ts";
import { parseBaseURL, urlUnder } from "./http/address.ts";
import { Endpoint } from "./http/endpoint.ts";
import { BYTES_PER_TOKEN } from "./http-model.ts";
import { CUSTOM, providerAt } from "./providers.ts";
import { type ConnectionSettings, requireAtLeast } from "./settings.ts";
import { countIn, listIn, objectIn } from "./wire/json-fields.ts";
import { serialise } from "./wire/serialise.ts";

export interface OpenAIEmbedderOptions extends ConnectionSettings {
  readonly baseURL: string;
  readonly model: string;
  /** Asks for shorter vectors, from models that can give them. */
  readonly dimensions?: number;
  /** Put before each text, for models trained that way, such as "query: " and "passage: " for E5. */
  readonly queryPrefix?: string;
  readonly passagePrefix?: string;
  /** Texts in one request. Default 10, which every known provider accepts. */
  readonly batchSize?: number;
}

const OPTIONS: KeysOf<OpenAIEmbedderOptions> = {
  ...{ baseURL: 1, apiKey: 1, headers: 1, fetch: 1, timeouts: 1 },
  ...{ model: 1, dimensions: 1, queryPrefix: 1, passagePrefix: 1, batchSize: 1 },
};

/** An embedder behind any OpenAI-compatible /embeddings endpoint. It retries as a model does. */
export function openaiEmbedder(options: OpenAIEmbedderOptions): Embedder {
  refuseUnknown(options, OPTIONS, "An embedder");
  const { model, dimensions, queryPrefix = "", passagePrefix = "", batchSize = 10 } = options;
  requireAtLeast(1, { dimensions, batchSize });
  const base = parseBaseURL(options.baseURL);
  const provider = providerAt(base) ?? CUSTOM;
  const endpoint = new Endpoint(provider, urlUnder(base, "/embeddings"), options);

  async function embedBatch(input: readonly string[], signal: AbortSignal): Promise<Float32Array[]> {
    const body = Buffer.from(serialise({ model, input, dimensions, encoding_format: "float" }));
    const reply = objectIn(await endpoint.post(body, body.length / BYTES_PER_TOKEN, { signal, onDelta() {} }));
    if (reply.error) throw endpoint.refusal(JSON.stringify(reply));
    const entries = listIn(reply.data).map(objectIn);
    if (entries.length !== input.length) throw unusable(`${entries.length} vectors for ${input.length} texts`);
    entries.sort((left, right) => (countIn(left.index) ?? 0) - (countIn(right.index) ?? 0));
    return entries.map(({ embedding }) => unitVector(listIn(embedding), dimensions));
  }

  return {
    // The address is left out: the same model gives the same vectors wherever it is served.
    id: [model, dimensions, passagePrefix.trim()].filter(Boolean).join(":"),
    async embed(texts, purpose, signal = new AbortController().signal) {
      const prefix = purpose === "query" ? queryPrefix : passagePrefix;
      const vectors: Float32Array[] = [];
      for (let start = 0; start < texts.length; start += batchSize) {
        // An empty string fails the whole batch.
        const input = texts.slice(start, start + batchSize).map((text) => prefix + text || " ");
        vectors.push(...(await withRetries(() => embedBatch(input, signal), signal)));
      }
      return vectors;
    },
  };
}

function unitVector(values: readonly Json[], dimensions: number | undefined): Float32Array {
  if (dimensions && values.length !== dimensions) throw unusable(`${values.length} dimensions, not ${dimensions}`);
  const vector = Float32Array.from(values, (value) => (typeof value === "number" ? value : Number.NaN));
  const length = Math.sqrt(vector.reduce((sum, value) => sum + value * value, 0));
  if (!(length > 0 && Number.isFinite(length))) throw unusable("a vector that is empty, zero or not numbers");
  return vector.map((value) => value / length);
}

function unusable(what: string): ModelError {
  return new ModelError("bad_request", `The embeddings endpoint returned ${what}.`);
}
