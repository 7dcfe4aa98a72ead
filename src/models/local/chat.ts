import {
  isJsonObject,
  type Json,
  type Message,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type RawCall,
  type StreamOptions,
} from "../../core/index.ts";
import { type ChatEntry, type Sampling, weightsFile } from "./catalog.ts";
import { type LoadedModel, loadModel, threadCount } from "./engine.ts";
import type { ChatWrapper, FunctionCall, Sequence } from "./engine-api.ts";
import { splitOpening } from "./opening.ts";
import { evaluate, restorePrefixes } from "./prefix-cache.ts";
import { callableFunctions, turnsOf, withTools } from "./prompt.ts";
import { type Queue, queue, shared } from "./sharing.ts";

export interface ChatSettings {
  readonly entry: ChatEntry;
  readonly contextWindow: number;
  readonly maxOutputTokens: number;
  /** Zero switches thinking off. */
  readonly thinkingTokens: number;
  readonly temperature?: number;
  readonly threads?: number;
}

/** One evaluated context. Requests take turns on it, and each pays only for where it differs from the last. */
interface Session extends LoadedModel {
  readonly sequence: Sequence;
  readonly inTurn: Queue;
}

/** Room for the engine's own markup. If the window filled, it would drop history without a word. */
const MARGIN_TOKENS = 32;

/** These are left to the engine, which evaluates them in the same pass as it starts the reply, but cannot be cancelled in it. */
const LAST_BATCH_TOKENS = 128;

const sessions = new Map<string, Promise<Session>>();
const formats = new Map<string, ChatWrapper>();

export async function chat(settings: ChatSettings, request: ModelRequest, options: StreamOptions): Promise<ModelReply> {
  const key = JSON.stringify([weightsFile(settings.entry), settings.contextWindow, settings.threads]);
  const session = await shared(sessions, key, () => openSession(settings));
  return session.inTurn(() => generate(session, settings, request, options), options.signal);
}

export async function renderPrompt(settings: ChatSettings, request: ModelRequest): Promise<Json> {
  const wrapper = wrapperFor(await loadModel(settings.entry), settings, request);
  const prompt = wrapper.generateContextState({ chatHistory: turnsOf(request) }).contextText.toString();
  return { prompt, ...samplingFor(settings, request), stop: request.stop };
}

async function openSession({ entry, contextWindow, threads }: ChatSettings): Promise<Session> {
  const loaded = await loadModel(entry);
  const { model } = loaded;
  const context = await model.createContext({ contextSize: contextWindow, threads: threadCount(model.llama, threads) });
  return { ...loaded, sequence: context.getSequence(), inTurn: queue() };
}

async function generate(
  session: Session,
  settings: ChatSettings,
  request: ModelRequest,
  { signal, onDelta }: StreamOptions,
): Promise<ModelReply> {
  const { api, model, sequence } = session;
  const chatWrapper = wrapperFor(session, settings, request);
  const { inputTokens, cachedTokens } = await readPrompt(session, chatWrapper, settings, request, signal);
  const room = settings.contextWindow - MARGIN_TOKENS - inputTokens;
  const mayCall = request.tools.length > 0 && request.toolChoice !== "none";
  const { opening, rest: grammar } = splitOpening(undefined);
  const said = { text: opening, reasoning: "" };
  if (opening) onDelta({ type: "text", text: opening });
  const generatedBefore = sequence.tokenMeter.usedOutputTokens;
  const llamaChat = new api.LlamaChat({ contextSequence: sequence, chatWrapper });
  try {
    const { functionCalls = [], metadata } = await llamaChat.generateResponse(turnsOf(request, opening), {
      signal,
      ...samplingFor(settings, request),
      maxTokens: Math.min(room, request.maxOutputTokens ?? Infinity, settings.maxOutputTokens),
      // The engine's default penalty spoils what an agent does most: copying paths and numbers.
      repeatPenalty: false,
      budgets: { thoughtTokens: settings.thinkingTokens },
      customStopTriggers: request.stop,
      grammar: grammar ? await model.llama.createGrammar({ grammar }) : undefined,
      functions: mayCall ? callableFunctions(request.tools) : undefined,
      onResponseChunk(chunk) {
        const type = chunk.type === "segment" ? "reasoning" : "text";
        const text = said[type] ? chunk.text : chunk.text.trimStart();
        said[type] += text;
        if (text) onDelta({ type, text });
      },
      onFunctionCall: (call) => onDelta({ type: "call", call: rawCall(call) }),
    });
    const outputTokens = sequence.tokenMeter.usedOutputTokens - generatedBefore;
    return {
      text: said.text.trimEnd(),
      reasoning: said.reasoning.trimEnd() || undefined,
      calls: functionCalls.map(rawCall),
      finish: metadata.stopReason === "maxTokens" ? "length" : "stop",
      usage: { inputTokens, outputTokens, cachedTokens, costUsd: 0 },
    };
  } finally {
    llamaChat.dispose();
  }
}

/** Evaluates what is new in the prompt, all but its last batch. */
async function readPrompt(
  { model, sequence, file }: Session,
  wrapper: ChatWrapper,
  { contextWindow }: ChatSettings,
  { instructions, messages }: ModelRequest,
  signal: AbortSignal,
): Promise<{ inputTokens: number; cachedTokens: number }> {
  const tokensOf = (shown: readonly Message[]): number[] =>
    wrapper
      .generateContextState({ chatHistory: turnsOf({ instructions, messages: shown }) })
      .contextText.tokenize(model.tokenizer);
  const prompt = tokensOf(messages);
  if (prompt.length + MARGIN_TOKENS >= contextWindow) {
    const message = `The request has ${prompt.length} tokens, and the model's window is ${contextWindow}.`;
    throw new ModelError("context_overflow", message, { contextWindow });
  }
  const held = sequence.compareContextTokens(prompt).firstDifferentIndex;
  // Instructions and tools, then examples: what other runs will send too, and nothing that a user said.
  const examples = messages.slice(
    0,
    Math.max(
      0,
      messages.findIndex((message) => message.seq > 0),
    ),
  );
  const prefixes = [[], examples].map((shown) => commonStart(tokensOf(shown), prompt.slice(0, -1)));
  const restored = await restorePrefixes(sequence, file, prefixes, signal);
  const bulk = prompt.slice(0, -LAST_BATCH_TOKENS);
  if (sequence.compareContextTokens(prompt).firstDifferentIndex < bulk.length) await evaluate(sequence, bulk, signal);
  return { inputTokens: prompt.length, cachedTokens: Math.min(prompt.length - 1, Math.max(held, restored)) };
}

function commonStart(left: number[], right: number[]): number[] {
  const end = left.findIndex((token, index) => token !== right[index]);
  return end < 0 ? left : left.slice(0, end);
}

function wrapperFor(
  { api, model, file }: LoadedModel,
  { entry, thinkingTokens }: ChatSettings,
  request: ModelRequest,
): ChatWrapper {
  const thoughts = thinkingTokens > 0 || entry.small ? "auto" : "discourage";
  const key = `${thoughts} ${file}`;
  // Results go in as they are, as in Qwen's template, rather than as JSON strings.
  const qwen = { thoughts, _flatFunctionResultString: true } as const;
  const format =
    formats.get(key) ??
    (entry.format === "qwen"
      ? new api.QwenChatWrapper(qwen)
      : api.resolveChatWrapper(model, { customWrapperSettings: { qwen } }));
  formats.set(key, format);
  return withTools(api, format, request.tools);
}

function samplingFor({ entry, thinkingTokens, temperature }: ChatSettings, request: ModelRequest): Sampling {
  const sampling = (thinkingTokens > 0 && entry.thinkingSampling) || entry.sampling;
  // A request may ask for less randomness than the publisher does, never for more.
  return {
    ...sampling,
    temperature: temperature ?? Math.min(sampling.temperature, request.defaultTemperature ?? Infinity),
  };
}

function rawCall({ functionName, params }: FunctionCall): RawCall {
  return { name: functionName, arguments: isJsonObject(params) ? params : {} };
}
