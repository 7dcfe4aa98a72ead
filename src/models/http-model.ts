import {
  type Json,
  type Model,
  ModelError,
  type ModelInfo,
  type ModelReply,
  type ModelRequest,
  type Reason,
  type StreamOptions,
  type Usage,
} from "../core/index.ts";
import { outputThatFits } from "./http/classify.ts";
import { cutShort, type Endpoint } from "./http/endpoint.ts";
import type { EventReader } from "./http/exchange.ts";
import { Refusal } from "./http/refusal.ts";
import { loadTariff, type Tariff } from "./price.ts";
import type { Provider } from "./providers.ts";
import { describeModel, type ModelSettings } from "./settings.ts";
import { truncationWarning } from "./truncation.ts";
import { Draft } from "./wire/draft.ts";
import { type WireTools, withRealNames } from "./wire/tools.ts";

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
}

export interface ReplyReader extends EventReader {
  /** Takes a reply that came as one JSON document although a stream was asked for. */
  readWhole(document: Json): void;
  finish(): ModelReply;
}

/** What differs between one HTTP API and another. */
export interface Api<Sent extends Outgoing> {
  readonly endpoint: Endpoint;
  /** `outputCeiling` is set once the provider has said that a longer reply would not fit. */
  write(request: ModelRequest, outputCeiling?: number): Sent;
  reader(sent: Sent, draft: Draft): ReplyReader;
  /** Changes how later requests are written, if that would meet the refusal, and says what it changed. */
  amend(refusal: Refusal, sent: Sent): Reason | undefined;
  /** A last look at a finished reply. It may warn or throw. */
  review?(request: ModelRequest, sent: Sent, reply: ModelReply, options: StreamOptions): Promise<void> | undefined;
  check(signal: AbortSignal): Promise<void>;
}

/** Providers refuse one parameter at a time. */
const MAX_AMENDMENTS = 8;
export const BYTES_PER_TOKEN = 4;

/** A model behind HTTP: sends a request, amends it for as long as refusals say how, and prices the reply. */
export function httpModel<Sent extends Outgoing>(
  provider: Provider,
  target: Target,
  openApi: (info: ModelInfo) => Api<Sent>,
): Model {
  const info = describeModel(provider.name, target.model, target);
  const api = openApi(info);
  let loading: Promise<Tariff | undefined> | undefined;
  const tariff = (): Promise<Tariff | undefined> => (loading ??= loadTariff(provider, target.model, target.price));

  async function ask(request: ModelRequest, sent: Sent, draft: Draft, options: StreamOptions): Promise<ModelReply> {
    const reader = api.reader(sent, draft);
    const promptTokens = Math.ceil(sent.textBytes / BYTES_PER_TOKEN);
    const document = await api.endpoint.post(sent.body, promptTokens, options, reader);
    if (document !== undefined) reader.readWhole(document);
    else if (reader.state === "open") throw cutShort();
    const reply = reader.finish();
    const cut = truncationWarning(info, provider, promptTokens, reply.usage?.inputTokens ?? 0);
    if (cut) options.onDelta({ type: "warning", ...cut });
    await api.review?.(request, sent, reply, options);
    return withRealNames(reply, sent.tools);
  }

  async function priced(reply: ModelReply, sent: Sent): Promise<ModelReply> {
    const usage = reply.usage ?? estimateUsage(sent, reply);
    const costUsd = (await tariff())?.(usage) ?? usage.costUsd;
    return { ...reply, usage: costUsd === undefined ? usage : { ...usage, costUsd } };
  }

  async function stream(request: ModelRequest, options: StreamOptions): Promise<ModelReply> {
    let outputCeiling: number | undefined;
    for (let amendments = 0; ; amendments++) {
      const sent = api.write(request, outputCeiling);
      const draft = new Draft(options.onDelta);
      try {
        return await priced(await ask(request, sent, draft, options), sent);
      } catch (error) {
        options.signal.throwIfAborted();
        if (draft.shown) options.onDelta({ type: "reset" });
        // JSON.parse takes any depth, but JSON.stringify runs out of stack.
        if (error instanceof RangeError) throw new ModelError("reply_too_large", "The reply is nested too deeply.");
        if (!(error instanceof Refusal)) throw error;
        const { failedGeneration: text, message: finishDetail } = error.complaint;
        if (text !== undefined) {
          return priced(withRealNames({ text, calls: [], finish: "rejected_call", finishDetail }, sent.tools), sent);
        }
        if (amendments === MAX_AMENDMENTS) throw error;
        const room = outputThatFits(error.complaint, sent.maxOutputTokens);
        const change = room ? loweredOutput(room) : api.amend(error, sent);
        if (!change) throw namingTool(error, sent.tools);
        outputCeiling = room ?? outputCeiling;
        options.onDelta({ type: "warning", ...change });
      }
    }
  }

  return {
    ...info,
    stream,
    render: (request) => JSON.parse(api.write(request).body.toString()),
    check: (signal) => api.check(signal),
    hasPrice: async () => (await tariff()) !== undefined,
    secrets: () => api.endpoint.secrets,
  };
}

function loweredOutput(room: number): Reason {
  return {
    code: "output_limit_lowered",
    message: `The output limit did not fit, so it was lowered to ${room} tokens.`,
  };
}

/** Without counts, a run on a server that reports none could pass any limit on tokens or cost. */
function estimateUsage(sent: Outgoing, { text, reasoning = "", calls }: ModelReply): Usage {
  const written = calls.map((call) => call.name + (typeof call.arguments === "string" ? call.arguments : ""));
  const outputTokens = Math.ceil(Buffer.byteLength(text + reasoning + written.join("")) / BYTES_PER_TOKEN);
  return { inputTokens: Math.ceil(sent.textBytes / BYTES_PER_TOKEN), outputTokens, estimated: true };
}

/** Providers point at a bad definition by its position, which the user never sees. */
function namingTool(refusal: Refusal, tools: WireTools): ModelError {
  const { text } = refusal.complaint;
  const position = (/function_declarations\[(\d+)/.exec(text) ?? /\btools[.[](\d+)/.exec(text))?.[1];
  const name = position && [...tools.names.values()][Number(position)];
  if (!name || refusal.code !== "bad_request") return refusal;
  return new ModelError("bad_request", `The tool "${name}" was refused. ${refusal.message}`, {
    status: refusal.status,
  });
}
