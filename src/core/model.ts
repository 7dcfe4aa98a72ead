import type { Json, JsonObject, JsonSchema } from "./json.ts";
import type { ImagePart, Message } from "./messages.ts";
import type { Usage } from "./usage.ts";

/** What may be said of a model in the journal: never a key. */
export interface ModelInfo {
  /** "provider/name". */
  readonly id: string;
  /** The base URL that requests go to, without credentials. A model in this process has none. */
  readonly address?: string;
  /** The address is its provider's own. */
  readonly ownAddress?: boolean;
  /** In a journal: shows that GLASSLOOP_API_KEY went to this address, so that it may go there again. */
  readonly keyProof?: string;
  readonly contextWindow?: number;
  readonly maxOutputTokens?: number;
  /** Where `protocol: "auto"` starts. The default is native. */
  readonly protocol?: ProtocolName;
  /** Its chat template opens the thinking block, so the reply holds only the closing tag. */
  readonly startsInReasoning?: boolean;
  /** Whether a control token written in a message is read as that token. The default follows from the model's name. */
  readonly readsControlTokens?: boolean;
}

export interface Model extends ModelInfo {
  /**
   * One attempt at one request. Reports each delta as it comes and resolves with the whole reply.
   * Rejects with a `ModelError`, or with the signal's reason once that aborts.
   */
  stream(request: ModelRequest, options: StreamOptions): Promise<ModelReply>;
  /** The body that `stream` would send for this request or, given a `form` that it once reported, did send then. */
  render?(request: ModelRequest, options?: RenderOptions): Json | Promise<Json>;
  /** Whether replies will carry a cost. A run with a cost limit is refused without one. */
  hasPrice?(): Promise<boolean>;
  /** Of its price, as an ISO code. The default is "USD". */
  readonly currency?: string;
  /** Adds the cost to tokens that the runtime had to count itself, as when a reply was cut short. */
  priceEstimate?(usage: Usage): Usage;
  /** Rejects with a `ModelError` when the model cannot answer. Spends no tokens. */
  check?(signal: AbortSignal): Promise<void>;
  countTokens?(text: string): number;
  /** Values that must never reach a journal, a log or an error. */
  secrets?(): readonly string[];
}

export type ProtocolName = "native" | "react";

export interface ToolDefinition {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: JsonSchema;
}

/** "none" keeps the definitions in the prompt, for the cache's sake, and forbids calls. Unset, the model chooses. */
export type ToolChoice = "none" | "required" | { readonly tool: string };

/** A tool's image that a text protocol has moved into a user turn. */
export interface ToolImage extends ImagePart {
  readonly tool: string;
}

/** `call_tool`, as a reply is read against it: a call to it is one to the tool that it names. */
export interface CallToolDefinition extends ToolDefinition {
  readonly reaches: readonly ToolDefinition[];
}

export interface RequestSettings {
  readonly temperature?: number;
  readonly maxOutputTokens?: number;
  /** On, off, or a budget in tokens. */
  readonly thinking?: boolean | number;
}

export interface ModelRequest {
  readonly instructions: string;
  readonly messages: readonly Message[];
  /** The same array from step to step while the tools are the same, so its rendering may be cached. */
  readonly tools: readonly ToolDefinition[];
  readonly toolChoice?: ToolChoice;
  /** For this request, in place of the model's own. */
  readonly settings?: RequestSettings;
  /** The shape of the final answer, for providers that can enforce it. The instructions state it too. */
  readonly outputSchema?: JsonSchema;
  readonly stop?: readonly string[];
  /** Used when the user set no temperature. */
  readonly defaultTemperature?: number;
  readonly maxOutputTokens?: number;
}

/** How a request was written for the wire. */
export interface WireRecord {
  /** The settings and learnt quirks that shaped the body, in the model's own terms. Never a key. */
  readonly form: JsonObject;
  /** Of the rest of the body: instructions, tools and messages. */
  readonly checksum?: number;
}

export interface RenderOptions {
  readonly form?: JsonObject;
  readonly onWire?: (wire: WireRecord) => void;
}

export interface StreamOptions extends Pick<RenderOptions, "onWire"> {
  readonly signal: AbortSignal;
  readonly onDelta: (delta: ModelDelta) => void;
  /** The instructions were made for this run and may hold a user's data, so no cache on disk may keep them. */
  readonly personal?: boolean;
}

export type ModelDelta =
  | { readonly type: "text" | "reasoning"; readonly text: string }
  /** A call whose arguments look complete. Only the finished reply is authoritative. */
  | { readonly type: "call"; readonly call: RawCall }
  /** What was streamed so far is void. */
  | { readonly type: "reset" }
  /** Tokens of the prompt that a local model has read. */
  | { readonly type: "progress"; readonly done: number; readonly total: number }
  /** A request other than the one that will be answered was sent, and has ended. */
  | ({ readonly type: "request"; readonly usage?: Usage } & Reason)
  | ({ readonly type: "warning" } & Reason);

export interface RawCall {
  readonly providerId?: string;
  readonly name: string;
  /** As sent: JSON text that may be malformed or cut off, or an object. */
  readonly arguments: string | JsonObject;
  /** Set when the stream leaves the arguments in doubt. Such a call never runs. */
  readonly problem?: string;
  readonly providerData?: Json;
}

/** A reply as the provider gave it. Its text may still hold thinking tags or leaked calls. */
export interface ModelReply {
  readonly text: string;
  readonly reasoning?: string;
  readonly calls: readonly RawCall[];
  /**
   * "rejected_call": the provider refused the model's own call; `text` is what it generated, `finishDetail` why.
   * "repeating": the model fell into a loop and was stopped; there is no text and no call.
   */
  readonly finish: "stop" | "length" | "rejected_call" | "repeating";
  readonly finishDetail?: string;
  readonly usage?: Usage;
  readonly providerData?: Json;
  readonly repairs?: readonly Repair[];
}

/** A reply as a protocol read it: the same shape whichever way calls were asked for. */
export interface Reading {
  /** The thought when there are calls, otherwise the answer. */
  readonly text: string;
  readonly reasoning?: string;
  readonly calls: readonly ReadCall[];
  readonly repairs?: readonly Repair[];
  /** Set when the reply is neither calls nor an answer. `calls` is then empty. */
  readonly fault?: ReplyFault;
}

export interface ReadCall {
  readonly providerId?: string;
  readonly tool: string;
  /** Empty when there is a `problem`, so that history never holds broken arguments. */
  readonly input: JsonObject;
  /** Why this call cannot run, worded for the model. It becomes the observation. */
  readonly problem?: string;
  readonly providerData?: Json;
}

export interface ReplyFault {
  readonly code: "empty" | "cut_off" | "unparsed" | "invented_result" | "no_answer" | "repeating";
  /** What to do instead, worded for the model. */
  readonly message: string;
}

/** Something that was mended between the wire and the journal. */
export type Repair = Reason;

export interface Reason {
  readonly code: string;
  readonly message: string;
  /** What the message was made from, for saying it in other words. */
  readonly facts?: JsonObject;
}

export interface Embedder {
  /** Names the vector space: vectors from different ids are never compared. */
  readonly id: string;
  /** One vector of unit length for each text. */
  embed(texts: readonly string[], purpose: "query" | "passage", signal?: AbortSignal): Promise<Float32Array[]>;
}
