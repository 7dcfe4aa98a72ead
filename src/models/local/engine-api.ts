/** The part of node-llama-cpp that is used. It is an optional peer, so its own types may be absent. */
export interface EngineModule {
  getLlama(options: {
    build: "never";
    gpu: "auto" | false;
    progressLogs: false;
    logLevel: "error";
    logger(level: string, message: string): void;
  }): Promise<Llama>;
  LlamaGrammarEvaluationState: new (options: { model: LlamaModel; grammar: object }) => GrammarState;
  TokenBias: { for(model: LlamaModel): TokenBias };
}

export interface Llama {
  readonly gpu: string | false;
  readonly cpuMathCores: number;
  maxThreads: number;
  loadModel(options: { modelPath: string; gpuLayers: { fitContext: ContextToFit } }): Promise<LlamaModel>;
  createGrammar(options: { grammar: string }): Promise<object>;
}

export interface ContextToFit {
  readonly contextSize: number;
  readonly embeddingContext?: boolean;
}

export type GrammarState = object;

export interface TokenBias {
  set(token: number, bias: "never"): TokenBias;
}

export interface LlamaModel {
  readonly llama: Llama;
  readonly trainContextSize: number;
  readonly fileInfo: { readonly metadata: Metadata };
  readonly tokens: {
    readonly bos: number | null;
    readonly bosString: string | null;
    readonly eosString: string | null;
    readonly shouldPrependBosToken: boolean;
  };
  tokenize(text: string, specialTokens?: boolean, options?: "trimLeadingSpace"): number[];
  detokenize(tokens: readonly number[], specialTokens: boolean, before: readonly number[]): string;
  isEogToken(token: number): boolean;
  createContext(options: { contextSize: number; threads: number }): Promise<{ getSequence(): Sequence }>;
  createEmbeddingContext(options: { contextSize: number; batchSize: number; threads: number }): Promise<{
    getEmbeddingFor(tokens: number[]): Promise<{ readonly vector: readonly number[] }>;
  }>;
}

export interface Metadata {
  readonly general?: {
    readonly sampling?: { readonly temp?: number; readonly top_p?: number; readonly top_k?: number };
  };
  readonly tokenizer?: {
    readonly chat_template?: string;
    readonly "chat_template.tool_use"?: string;
    readonly ggml?: { readonly tokens?: readonly string[]; readonly token_type?: readonly number[] };
  };
}

export interface Sequence {
  readonly model: LlamaModel;
  readonly contextSize: number;
  readonly nextTokenIndex: number;
  compareContextTokens(tokens: number[]): { firstDifferentIndex: number };
  adaptStateToTokens(tokens: number[], allowShift: false): Promise<void>;
  evaluateWithoutGeneratingNewTokens(tokens: number[]): Promise<void>;
  /** Generates until the model ends its reply. Tokens given to `next` are evaluated in place of the one generated. */
  evaluate(tokens: number[], options: EvaluateOptions): AsyncGenerator<number, void, number[] | undefined>;
  clearHistory(): Promise<void>;
  saveStateToFile(path: string): Promise<unknown>;
  loadStateFromFile(path: string, risk: { acceptRisk: true }): Promise<void>;
}

export interface EvaluateOptions {
  readonly temperature: number;
  readonly topP: number;
  readonly topK: number;
  readonly seed: number;
  readonly repeatPenalty?: { readonly penalty: number; readonly presencePenalty: number; punishTokens(): number[] };
  readonly tokenBias?: TokenBias;
  grammarEvaluationState(): GrammarState | undefined;
}
