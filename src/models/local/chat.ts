import {
  type Json,
  type Message,
  ModelError,
  type ModelReply,
  type ModelRequest,
  type StreamOptions,
} from "../../core/index.ts";
import { type ChatEntry, type Sampling, weightsFile } from "./catalog.ts";
import { type ChatModel, loadChatModel } from "./chat-model.ts";
import { threadCount } from "./engine.ts";
import type { Sequence } from "./engine-api.ts";
import { generate } from "./generate.ts";
import { readPrompt } from "./prefix-cache.ts";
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
interface Session {
  readonly chatModel: ChatModel;
  readonly sequence: Sequence;
  readonly contextWindow: number;
  readonly inTurn: Queue;
}

/** If the window filled, the engine would drop history without a word. */
const MARGIN_TOKENS = 32;

const NO_TASK: Message = { role: "user", parts: [], seq: 0 };

const sessions = new Map<string, Promise<Session>>();

export async function chat(settings: ChatSettings, request: ModelRequest, options: StreamOptions): Promise<ModelReply> {
  const key = JSON.stringify([weightsFile(settings.entry), settings.contextWindow, settings.threads]);
  const session = await shared(sessions, key, () => openSession(settings));
  return session.inTurn(() => reply(session, settings, request, options), options.signal);
}

export async function renderPrompt(settings: ChatSettings, request: ModelRequest): Promise<Json> {
  const chatModel = await loadChatModel(settings.entry, settings.contextWindow);
  const prompt = chatModel.template.render(request, settings.thinkingTokens > 0);
  return { prompt, ...samplingFor(chatModel, settings, request), stop: request.stop };
}

async function openSession({ entry, contextWindow: wanted, threads }: ChatSettings): Promise<Session> {
  const chatModel = await loadChatModel(entry, wanted);
  const { model } = chatModel;
  const contextSize = Math.min(wanted, model.trainContextSize);
  const context = await model.createContext({ contextSize, threads: threadCount(model.llama, threads) });
  return { chatModel, sequence: context.getSequence(), contextWindow: contextSize, inTurn: queue() };
}

async function reply(
  { chatModel, sequence, contextWindow }: Session,
  settings: ChatSettings,
  request: ModelRequest,
  options: StreamOptions,
): Promise<ModelReply> {
  const { template, vocabulary, file } = chatModel;
  const { thinkingTokens } = settings;
  const render = (messages: ModelRequest["messages"]): string =>
    template.render({ ...request, messages }, thinkingTokens > 0, vocabulary.shield);
  const prompt = render(request.messages);
  const promptTokens = vocabulary.tokenize(prompt);
  const inputTokens = promptTokens.length;
  const room = contextWindow - MARGIN_TOKENS - inputTokens;
  if (room <= 0) {
    const message = `The request has ${inputTokens} tokens, and the model's window is ${contextWindow}.`;
    throw new ModelError("context_overflow", message, { contextWindow });
  }

  // Only the instructions and tools go to disk: other runs will send them too, and they hold nothing of a user's.
  const held = promptTokens.slice(0, -1);
  const prefix = options.personal ? [] : commonStart(vocabulary.tokenize(render([NO_TASK])), held);
  const cachedTokens = await readPrompt(sequence, file, held, prefix, options);

  const maxTokens = Math.min(room, request.maxOutputTokens ?? Infinity, settings.maxOutputTokens);
  const sampling = samplingFor(chatModel, settings, request);
  // Reasoning that took all of a short limit would leave no reply.
  const generation = {
    request,
    prompt,
    promptTokens,
    sampling,
    maxTokens,
    thinkingTokens: Math.min(thinkingTokens, maxTokens * 0.75),
  };
  const { outputTokens, ...said } = await generate(chatModel, sequence, generation, options);
  return { ...said, usage: { inputTokens, outputTokens, cachedTokens, costUsd: 0 } };
}

function commonStart(left: number[], right: number[]): number[] {
  const end = left.findIndex((token, index) => token !== right[index]);
  return end < 0 ? left : left.slice(0, end);
}

function samplingFor(
  { model, template }: ChatModel,
  { entry, thinkingTokens, temperature }: ChatSettings,
  request: ModelRequest,
): Sampling {
  const thinks = thinkingTokens > 0 && template.mayThink;
  const listed = (thinks && entry.thinkingSampling) || entry.sampling;
  const inFile = ("file" in entry && model.fileInfo.metadata.general?.sampling) || {};
  const advised = inFile.temp ?? listed.temperature;
  return {
    ...listed,
    topP: inFile.top_p ?? listed.topP,
    topK: inFile.top_k ?? listed.topK,
    // A request may ask for less randomness than the publisher does, but not of a model that thinks: it would loop.
    temperature: temperature ?? (thinks ? advised : Math.min(advised, request.defaultTemperature ?? Infinity)),
  };
}
