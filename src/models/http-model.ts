import {
  type Json,
  type JsonObject,
  type Model,
  ModelError,
  type ModelInfo,
  type ModelReply,
  type ModelRequest,
  type Reason,
  type RenderOptions,
  type StreamOptions,
  type Usage,
} from "../core/index.ts";
import { estimateUsage } from "../window/usage.ts";
import { audited } from "./audit/index.ts";
import { addressOf, parseBaseURL } from "./http/address.ts";
import { outputCeilingIn, outputThatFits } from "./http/classify.ts";
import { cutShort, type Endpoint } from "./http/endpoint.ts";
import type { EventReader } from "./http/exchange.ts";
import { headerIn } from "./http/rate-limits.ts";
import { Refusal } from "./http/refusal.ts";
import { type KnownLimits, knownLimits, learningWindow } from "./limits.ts";
import { fetchListing, suggestModels } from "./listing.ts";
import { pricingOf } from "./price.ts";
import { type ApiName, isOwnAddress, type Provider, providerAt, usualApi } from "./providers.ts";
import { checkSettings, describeModel, type ModelSettings } from "./settings.ts";
import { imageLimits } from "./vision.ts";
import { adapted } from "./wire/adapt.ts";
import { Draft } from "./wire/draft.ts";
import { requireShallow, tooDeep, withUsage } from "./wire/finish.ts";
import { bodyWith, wireRecorder } from "./wire/sent.ts";
import { showingRealKeys, type WireTools, withRealNames } from "./wire/tools.ts";

export interface Target extends ModelSettings {
  readonly baseURL: string;
  /** The name that the server knows the model by. */
  readonly model: string;
}

export interface Outgoing {
  readonly body: Buffer;
  /** The size of the body without its images. */
  readonly textBytes: number;
  /** The body's fields other than messages and tools. */
  readonly fields: Readonly<Record<string, unknown>>;
  readonly tools: WireTools;
  readonly maxOutputTokens?: number;
  /** What refusals had taught of how to write the messages and tools. `write` takes it back. */
  readonly learnt?: JsonObject;
}

export interface ReplyReader extends EventReader {
  /** What the server has reported so far. It holds for a reply that is refused too. */
  readonly usage: Usage | undefined;
  /** Takes a reply that came as one JSON document although a stream was asked for. */
  readWhole(document: Json): void;
  finish(): ModelReply;
}

/** What differs between one HTTP API and another. */
export interface Api<Sent extends Outgoing> {
  readonly endpoint: Endpoint;
  readonly listURL: URL;
  /** `outputCeiling` is set once the provider has said that a longer reply would not fit. */
  write(request: ModelRequest, outputCeiling?: number, learnt?: JsonObject): Sent;
  reader(sent: Sent, draft: Draft): ReplyReader;
  /**
   * Changes how later requests are written, if that would meet the refusal.
   * Says what it changed, in words that follow the model's name.
   */
  amend(refusal: Refusal, sent: Sent): string | undefined;
  /** As `amend`, for what a finished reply shows. */
  review?(sent: Sent, reply: ModelReply): string | undefined;
  check(signal: AbortSignal): Promise<void>;
}

/** Providers refuse one parameter at a time. */
const MAX_AMENDMENTS = 8;
export const BYTES_PER_TOKEN = 4;

/** A model behind HTTP: sends a request, amends it for as long as refusals say how, and prices the reply. */
export function httpModel<Sent extends Outgoing>(
  provider: Provider,
  target: Target,
  apiName: ApiName,
  openApi: (info: ModelInfo, known: KnownLimits | undefined) => Api<Sent>,
): Model {
  const { model: name, ...settings } = target;
  checkSettings(settings);
  const base = parseBaseURL(target.baseURL);
  const described = describeModel(provider.name, name, target);
  const known = knownLimits(provider, name);
  const info: ModelInfo = {
    ...described,
    contextWindow: target.contextWindow ?? known?.window,
    address: addressOf(base, apiName === usualApi(provider, base) ? undefined : apiName),
    ownAddress: isOwnAddress(provider, base),
  };
  const api = openApi(info, known);
  const amended = (why: string): Reason => ({ code: "request_amended", message: `${info.id} ${why}.` });
  const { priced, members: pricing } = pricingOf(provider, name, target.price);
  const recordOf = wireRecorder({ thinking: target.thinking, vision: target.vision });
  /** The most that the model can write, once a refusal has said so. */
  let mostOutput: number | undefined;

  async function ask(request: ModelRequest, sent: Sent, options: StreamOptions): Promise<ModelReply> {
    const draft = new Draft(showingRealKeys(options.onDelta, sent.tools));
    const reader = api.reader(sent, draft);
    let reply: ModelReply;
    try {
      const document = await api.endpoint.post(sent.body, Math.ceil(sent.textBytes / BYTES_PER_TOKEN), options, reader);
      if (document !== undefined) reader.readWhole(document);
      else if (reader.state === "open") throw cutShort();
      reply = requireShallow(reader.finish());
    } catch (error) {
      const { aborted, reason } = options.signal;
      // A caller that has read enough aborts with a ModelError, and learns from it what the reply cost.
      if (aborted) throw withUsage(reason, await priced(reader.usage ?? estimateUsage(request, draft)));
      if (draft.shown) options.onDelta({ type: "reset" });
      const text = error instanceof Refusal ? error.providerError.failedGeneration : undefined;
      if (!(error instanceof Refusal) || text === undefined) {
        // JSON.parse takes any depth, but JSON.stringify runs out of stack.
        const isTooDeep = error instanceof RangeError;
        // A reply that was begun is billed, however it ended.
        const usage = reader.usage ?? (draft.size > 0 || isTooDeep ? estimateUsage(request, draft) : undefined);
        throw withUsage(isTooDeep ? tooDeep() : error, usage && (await priced(usage)));
      }
      reply = { text, calls: [], finish: "rejected_call", finishDetail: error.providerError.message };
    }
    const amendment = api.review?.(sent, reply);
    if (amendment) options.onDelta({ type: "warning", ...amended(amendment) });
    const usage = await priced(reader.usage ?? estimateUsage(request, reply));
    return { usage, ...withRealNames(reply, sent.tools) };
  }

  function write(request: ModelRequest, room?: number): Sent {
    const sent = api.write(request, room);
    return mostOutput && (sent.maxOutputTokens ?? 0) > mostOutput ? api.write(request, mostOutput) : sent;
  }

  function render(request: ModelRequest, { form, onWire }: RenderOptions = {}): Json {
    const sent = form ? api.write(request, undefined, (form.learnt ?? {}) as JsonObject) : write(request);
    onWire?.(recordOf(sent));
    return bodyWith(sent, form?.fields as JsonObject | undefined);
  }

  async function send(request: ModelRequest, options: StreamOptions): Promise<ModelReply> {
    let outputCeiling: number | undefined;
    for (let amendments = 0; ; amendments++) {
      const sent = write(request, outputCeiling);
      options.onWire?.(recordOf(sent));
      try {
        return await ask(request, sent, options);
      } catch (error) {
        if (!(error instanceof Refusal) || amendments === MAX_AMENDMENTS) throw error;
        const room = outputThatFits(error.providerError, sent.maxOutputTokens);
        const why = room ? undefined : api.amend(error, sent);
        if (!room && !why) throw await explained(error, sent, options);
        outputCeiling = room ?? outputCeiling;
        mostOutput = (room && outputCeilingIn(error.providerError)) || mostOutput;
        const change = why ? amended(why) : loweredOutput(room);
        options.onDelta({ type: "request", ...change, usage: error.usage });
        options.onDelta({ type: "warning", ...change });
      }
    }
  }

  /** Adds what the provider's own words leave out: which models it has, or which tool it means. */
  async function explained(refusal: Refusal, sent: Sent, { signal, onDelta }: StreamOptions): Promise<ModelError> {
    const { code, status, message, providerError } = refusal;
    if (code !== "not_found" || !/model|模型/i.test(providerError.text)) return namingTool(refusal, sent.tools);
    const listing = await fetchListing(api.endpoint, api.listURL, signal).catch(() => undefined);
    onDelta({ type: "request", code: "models_listed", message: `${api.listURL.host} was asked which models it has.` });
    signal.throwIfAborted();
    if (listing) return new ModelError(code, `${message}. ${suggestModels(name, listing.names)}`, { status });
    if (!provider.hosts || name === provider.exampleModel) return refusal;
    return new ModelError(code, `${message}. Try ${provider.name}/${provider.exampleModel}.`, { status });
  }

  const server = {
    modelId: info.id,
    isOllama: provider.name === "ollama",
    isHosted: known !== undefined,
    lacksWindow: target.contextWindow === undefined,
  };
  const isLlamaCpp = (): boolean => headerIn(api.endpoint.headers, "server") === "llama.cpp";
  // Hosted providers refuse what they cannot show to the model.
  const checked = providerAt(base) ? send : audited(send, server, isLlamaCpp);
  const vision = {
    limits: imageLimits(provider, name, target.vision),
    // Gateways turn these APIs into Chat Completions, and lose an image in a result or pass it on as text.
    inResults: apiName !== "chat" && providerAt(base)?.api === apiName,
  };
  return learningWindow({
    ...info,
    stream: (request, options) => checked(adapted(request, vision), options),
    render: (request, options) => render(adapted(request, vision), options),
    check: (signal) => api.check(signal),
    ...pricing,
    secrets: () => api.endpoint.secrets,
  });
}

function loweredOutput(room: number | undefined): Reason {
  return {
    code: "output_limit_lowered",
    message: `The output limit did not fit, so it was lowered to ${room} tokens.`,
  };
}

/** Providers point at a bad definition by its position, which the user never sees. */
function namingTool(refusal: Refusal, tools: WireTools): ModelError {
  const { text } = refusal.providerError;
  const position = (/function_declarations\[(\d+)/.exec(text) ?? /\btools[.[](\d+)/.exec(text))?.[1];
  const name = position && [...tools.names.values()][Number(position)];
  if (!name || refusal.code !== "bad_request") return refusal;
  return new ModelError("bad_request", `The tool "${name}" was refused. ${refusal.message}`, {
    status: refusal.status,
  });
}
