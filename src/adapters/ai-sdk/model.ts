import {
  type JsonObject,
  type KeysOf,
  LONGEST_TIMER_MS,
  type Model,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type RequestSettings,
  type StreamOptions,
  type Usage,
  UsageError,
} from "../../core/index.ts";
import { audited } from "../../models/audit/index.ts";
import { dialectOf } from "../../models/dialect.ts";
import { knownLimits, learningWindow } from "../../models/limits.ts";
import { pricingOf } from "../../models/price.ts";
import { CUSTOM, PROVIDERS } from "../../models/providers.ts";
import {
  checkSettings,
  describeModel,
  type ModelSettings,
  outputLimit,
  settingsFor,
  type Timeouts,
} from "../../models/settings.ts";
import { imageLimits } from "../../models/vision.ts";
import { adapted } from "../../models/wire/adapt.ts";
import { Draft } from "../../models/wire/draft.ts";
import { requireShallow, withUsage } from "../../models/wire/finish.ts";
import { wireName } from "../../models/wire/names.ts";
import { RefusedFields } from "../../models/wire/refused-fields.ts";
import { effortFor } from "../../models/wire/thinking.ts";
import { ASKED_IN_WORDS, forcedChoice, isAboutForcing, withDemand } from "../../models/wire/tool-choice.ts";
import { type PortableTools, portableTools, showingRealKeys, withRealNames } from "../../models/wire/tools.ts";
import { estimateUsage } from "../../window/usage.ts";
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

type SharedSetting =
  | "temperature"
  | "maxOutputTokens"
  | "contextWindow"
  | "price"
  | "protocol"
  | "headers"
  | "readsControlTokens"
  | "vision";

export interface AiSdkModelSettings extends Pick<ModelSettings, SharedSetting> {
  /** As in the SDK, such as `{ anthropic: { thinking: … } }`. */
  readonly providerOptions?: Readonly<Record<string, JsonObject>>;
  readonly timeouts?: Pick<Timeouts, "firstByteMs" | "stallMs">;
}

const SETTINGS: KeysOf<AiSdkModelSettings> = {
  ...{ temperature: 1, maxOutputTokens: 1, contextWindow: 1, price: 1, protocol: 1, headers: 1 },
  ...{ readsControlTokens: 1, vision: 1, providerOptions: 1, timeouts: 1 },
};
const VERSIONS: readonly unknown[] = ["v2", "v3", "v4"];

/** A language model of AI SDK 5, 6 or 7 as ours. Only its provider is used: retries and the loop stay ours. */
export function fromAiSdkModel(model: AiSdkModel, settings: AiSdkModelSettings = {}): Model {
  if (!VERSIONS.includes(model?.specificationVersion) || typeof model.doStream !== "function") {
    throw new UsageError(
      'fromAiSdkModel takes a language model of AI SDK 5, 6 or 7, such as gateway("provider/name").',
    );
  }
  checkSettings(settings, SETTINGS);
  const [providerName = ""] = model.provider.split(".");
  // The SDK calls some providers by their company, as the price list does: "google" for Gemini.
  const provider = PROVIDERS.find(({ name, priceList }) => [name, priceList].includes(providerName)) ?? CUSTOM;
  const info = describeModel(providerName, model.modelId, settings);
  const { priced, members: pricing } = pricingOf(provider, model.modelId, settings.price);

  const known = knownLimits(provider, model.modelId);
  const { schemas, assistantAfterTools } = dialectOf(model.modelId, undefined);
  // The SDK's providers rewrite schemas for themselves, but leave the names of arguments alone.
  const toolsOf = ({ tools }: ModelRequest): PortableTools =>
    portableTools(tools, schemas === "anthropic" ? schemas : "standard");

  const { specificationVersion } = model;
  const refused = new RefusedFields();
  const neverForces = dialectOf(model.modelId, provider.dialect).forcing === "never";

  const canForce = (request: ModelRequest): boolean =>
    !neverForces && !refused.has("tool_choice", request.settings?.thinking);

  function callOptions(request: ModelRequest, { definitions }: PortableTools = toolsOf(request)): object {
    const { temperature, maxOutputTokens, thinking } = settingsFor(settings, request);
    const choice = forcedChoice(request) && !canForce(request) ? "auto" : (request.toolChoice ?? "auto");
    // A forced choice is put in words too, since some providers take it and ignore it.
    const messages = withDemand(request);
    return {
      prompt: promptOf({ ...request, messages }, { id: info.id, specificationVersion, assistantAfterTools }),
      ...(definitions.length > 0 && {
        tools: definitions.map((tool) => ({ ...tool, type: "function" })),
        toolChoice: typeof choice === "string" ? { type: choice } : { type: "tool", toolName: wireName(choice.tool) },
      }),
      temperature: temperature ?? request.defaultTemperature,
      maxOutputTokens: outputLimit(maxOutputTokens, request.maxOutputTokens),
      ...(thinking !== undefined && specificationVersion === "v4" && { reasoning: reasoningLevel(thinking) }),
      stopSequences: request.stop,
      providerOptions: settings.providerOptions,
    };
  }

  async function send(request: ModelRequest, { signal, onDelta }: StreamOptions): Promise<ModelReply> {
    const tools = toolsOf(request);
    const draft = new Draft(showingRealKeys(onDelta, tools));
    const builder = new ReplyBuilder(draft, tools.names);
    const options = callOptions(request, tools);
    if (request.settings?.thinking !== undefined && specificationVersion !== "v4") {
      const message = `${info.id} ignores a step's thinking: before AI SDK 7, only its providerOptions can set that.`;
      onDelta({ type: "warning", code: "setting_ignored", message });
    }
    const usage = (): Promise<Usage> => priced(builder.usage ?? estimateUsage(request, draft));
    try {
      await readStream(model, { ...options, headers: settings.headers }, builder, signal, settings.timeouts);
      return { ...withRealNames(requireShallow(builder.finish()), tools), usage: await usage() };
    } catch (error) {
      signal.throwIfAborted();
      if (draft.shown) onDelta({ type: "reset" });
      const failure = modelErrorOf(error, info.id, provider);
      if (forcedChoice(request) && canForce(request) && draft.size === 0 && isAboutForcing(failure.message)) {
        refused.add("tool_choice", request.settings?.thinking);
        const amended = { code: "request_amended", message: `${info.id} ${ASKED_IN_WORDS}.` };
        onDelta({ type: "request", ...amended });
        onDelta({ type: "warning", ...amended });
        return send(request, { signal, onDelta });
      }
      throw withUsage(failure, builder.usage || draft.size > 0 ? await usage() : undefined);
    }
  }

  const isHosted = provider.hosts !== undefined || known !== undefined;
  const checked = audited(send, { modelId: info.id, isOllama: provider.name === "ollama", isHosted });
  // Never in a result: several of the SDK's providers would send the image's base64 as text.
  const vision = { limits: imageLimits(provider, model.modelId, settings.vision) };
  return learningWindow({
    ...info,
    contextWindow: info.contextWindow ?? known?.window,
    stream: (request, options) => checked(adapted(request, vision), options),
    render: (request) => JSON.parse(JSON.stringify(callOptions(adapted(request, vision)))),
    ...pricing,
    secrets: keysInEnvironment,
  });
}

function reasoningLevel(thinking: NonNullable<RequestSettings["thinking"]>): string {
  return thinking ? effortFor(thinking === true ? undefined : thinking) : "none";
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
