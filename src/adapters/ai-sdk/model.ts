import {
  type JsonObject,
  LONGEST_TIMER_MS,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type StreamOptions,
  type Usage,
  UsageError,
} from "../../core/index.ts";
import { loadTariff, type Tariff } from "../../models/price.ts";
import { CUSTOM, providerNamed } from "../../models/providers.ts";
import { describeModel, type ModelSettings, outputLimit, type Timeouts } from "../../models/settings.ts";
import { Draft } from "../../models/wire/draft.ts";
import { wireName } from "../../models/wire/names.ts";
import { keysInEnvironment, modelErrorOf } from "./errors.ts";
import { promptOf } from "./prompt.ts";
import { ReplyBuilder } from "./reply.ts";

/** The part of an AI SDK language model that is used. */
export interface AiSdkModel {
  readonly specificationVersion: "v2" | "v3" | "v4";
  readonly provider: string;
  readonly modelId: string;
  doStream(options: never): PromiseLike<{ readonly stream: ReadableStream<unknown> }>;
}

type SharedSetting = "temperature" | "maxOutputTokens" | "contextWindow" | "price" | "protocol" | "headers";

export interface AiSdkModelSettings extends Pick<ModelSettings, SharedSetting> {
  /** As in the SDK, such as `{ anthropic: { thinking: … } }`. */
  readonly providerOptions?: Readonly<Record<string, JsonObject>>;
  readonly timeouts?: Pick<Timeouts, "firstByteMs" | "stallMs">;
}

const VERSIONS: readonly unknown[] = ["v2", "v3", "v4"];
const BYTES_PER_TOKEN = 4;

/** A language model of AI SDK 5, 6 or 7 as ours. Only its provider is used: retries and the loop stay ours. */
export function fromAiSdkModel(model: AiSdkModel, settings: AiSdkModelSettings = {}): Model {
  if (!VERSIONS.includes(model?.specificationVersion) || typeof model.doStream !== "function") {
    throw new UsageError(
      'fromAiSdkModel takes a language model of AI SDK 5, 6 or 7, such as gateway("provider/name").',
    );
  }
  const [providerName = ""] = model.provider.split(".");
  const provider = providerNamed(providerName) ?? CUSTOM;
  const info = describeModel(providerName, model.modelId, settings);
  let loading: Promise<Tariff | undefined> | undefined;
  const tariff = (): Promise<Tariff | undefined> => (loading ??= loadTariff(provider, model.modelId, settings.price));

  const callOptions = (request: ModelRequest): object => ({
    prompt: promptOf(request, { id: info.id, specificationVersion: model.specificationVersion }),
    ...(request.tools.length > 0 && {
      tools: request.tools.map((tool) => ({ ...definitionOf(tool), type: "function" })),
      toolChoice: { type: request.toolChoice ?? "auto" },
    }),
    temperature: settings.temperature ?? request.defaultTemperature,
    maxOutputTokens: outputLimit(settings.maxOutputTokens, request.maxOutputTokens),
    stopSequences: request.stop,
    providerOptions: settings.providerOptions,
  });

  async function stream(request: ModelRequest, { signal, onDelta }: StreamOptions): Promise<ModelReply> {
    const draft = new Draft(onDelta);
    const builder = new ReplyBuilder(draft, new Map(request.tools.map(({ name }) => [wireName(name), name])));
    const options = callOptions(request);
    try {
      await readStream(model, { ...options, headers: settings.headers }, builder, signal, settings.timeouts);
      const reply = builder.finish();
      const usage = reply.usage ?? estimateUsage(options, reply);
      return { ...reply, usage: { ...usage, costUsd: (await tariff())?.(usage) } };
    } catch (error) {
      signal.throwIfAborted();
      if (draft.shown) onDelta({ type: "reset" });
      throw modelErrorOf(error, info.id, provider);
    }
  }

  return {
    ...info,
    stream,
    render: (request) => JSON.parse(JSON.stringify(callOptions(request))),
    hasPrice: async () => (await tariff()) !== undefined,
    secrets: keysInEnvironment,
  };
}

function definitionOf({ name, description, inputSchema }: ModelRequest["tools"][number]): object {
  const safe = wireName(name);
  return { name: safe, description: safe === name ? description : `${name}: ${description}`, inputSchema };
}

/** Ends on abort or silence, even if the provider pays no heed to its signal. */
async function readStream(
  model: AiSdkModel,
  options: object,
  builder: ReplyBuilder,
  signal: AbortSignal,
  { firstByteMs = 300_000, stallMs = 120_000 }: Timeouts = {},
): Promise<void> {
  signal.throwIfAborted();
  const stop = new AbortController();
  const stopped = new Promise<never>((_, reject) =>
    stop.signal.addEventListener("abort", () => reject(stop.signal.reason)),
  );
  const passOn = (): void => stop.abort(signal.reason);
  let timer: NodeJS.Timeout | undefined;
  const allow = (ms: number): void => {
    const giveUp = (): void => stop.abort(new ModelError("timeout", `${model.modelId} was silent for ${ms / 1000} s.`));
    clearTimeout(timer);
    timer = setTimeout(giveUp, Math.min(ms, LONGEST_TIMER_MS));
  };
  const write = (part: JsonObject): void => {
    builder.read(part);
    if (String(part.type).endsWith("-delta")) allow(stallMs);
  };
  const read = async (): Promise<void> => {
    const { stream } = await model.doStream({ ...options, abortSignal: stop.signal } as never);
    await stream.pipeTo(new WritableStream({ write }), { signal: stop.signal });
  };
  signal.addEventListener("abort", passOn);
  allow(firstByteMs);
  try {
    await Promise.race([stopped, read()]);
  } finally {
    clearTimeout(timer);
    signal.removeEventListener("abort", passOn);
  }
}

/** Without counts, a run could pass any limit on tokens or cost. */
function estimateUsage(sent: object, { text, reasoning, calls }: ModelReply): Usage {
  const withoutImages = (_key: string, value: { type?: unknown } | null): unknown =>
    value?.type === "file" ? 0 : value;
  const tokensIn = (value: unknown): number =>
    Math.ceil(Buffer.byteLength(JSON.stringify(value, withoutImages)) / BYTES_PER_TOKEN);
  const written = [text, reasoning ?? "", ...calls.map((call) => [call.name, call.arguments])];
  return { inputTokens: tokensIn(sent), outputTokens: tokensIn(written), estimated: true };
}
