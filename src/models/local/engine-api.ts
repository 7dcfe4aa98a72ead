/** The part of node-llama-cpp that is used. It is an optional peer, so its own types may be absent. */
import type { Json } from "../../core/index.ts";

export interface EngineModule {
  getLlama(options: {
    build: "never";
    gpu: "auto" | false;
    progressLogs: false;
    logLevel: "error";
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  resolveChatWrapper(model: LlamaModel, options: { customWrapperSettings: { qwen: QwenOptions } }): ChatWrapper;
  QwenChatWrapper: new (options: QwenOptions) => ChatWrapper;
  LlamaChat: new (options: { contextSequence: Sequence; chatWrapper: ChatWrapper }) => LlamaChat;
  SpecialTokensText: new (value: string) => { readonly value: string };
}

export interface QwenOptions {
  readonly thoughts: "auto" | "discourage";
  readonly _flatFunctionResultString: boolean;
}

export interface Llama {
  readonly gpu: string | false;
  readonly cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<Grammar>;
}

export type Grammar = object;

export interface LlamaModel {
  readonly llama: Llama;
  readonly trainContextSize: number;
  readonly tokenizer: unknown;
  tokenize(text: string): number[];
  createContext(options: { contextSize: number; threads: number }): Promise<{ getSequence(): Sequence }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number; threads: number }): Promise<{
    getEmbeddingFor(tokens: number[]): Promise<{ readonly vector: readonly number[] }>;
  }>;
}

export interface Sequence {
  readonly model: LlamaModel;
  readonly contextSize: number;
  readonly nextTokenIndex: number;
  readonly tokenMeter: { readonly usedOutputTokens: number };
  compareContextTokens(tokens: number[]): { firstDifferentIndex: number };
  adaptStateToTokens(tokens: number[], allowShift: false): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  clearHistory(): Promise<void>;
  saveStateToFile(path: string): Promise<unknown>;
  loadStateFromFile(path: string, risk: { acceptRisk: true }): Promise<void>;
}

export interface PromptText {
  tokenize(tokenizer: unknown): number[];
  mapValues(map: (value: unknown) => unknown): PromptText;
  toString(): string;
}

export interface ChatWrapper {
  generateContextState(options: { chatHistory: readonly Turn[]; availableFunctions?: Functions }): {
    readonly contextText: PromptText;
  };
}

export type Functions = Readonly<Record<string, { readonly description: string; readonly params: object }>>;

export type Turn =
  | { readonly type: "system" | "user"; readonly text: string }
  | { readonly type: "model"; readonly response: ResponseItem[] };

export type ResponseItem =
  | string
  | { readonly type: "segment"; readonly segmentType: "thought"; readonly text: string; readonly ended: true }
  | {
      readonly type: "functionCall";
      readonly name: string;
      readonly params: Json;
      readonly result: string;
      readonly startsNewChunk: boolean;
    };

export interface FunctionCall {
  readonly functionName: string;
  readonly params: Json;
}

export interface LlamaChat {
  generateResponse(
    history: readonly Turn[],
    options: {
      signal: AbortSignal;
      maxTokens: number;
      temperature: number;
      topP: number;
      topK: number;
      repeatPenalty: false;
      budgets: { thoughtTokens: number };
      customStopTriggers?: readonly string[];
      grammar?: Grammar;
      functions?: Functions;
      onResponseChunk(chunk: { readonly type?: "segment"; readonly text: string }): void;
      onFunctionCall(call: FunctionCall): void;
    },
  ): Promise<{ readonly functionCalls?: readonly FunctionCall[]; readonly metadata: { readonly stopReason: string } }>;
  dispose(): void;
}
