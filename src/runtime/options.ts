import type {
  Decision,
  Embedder,
  Example,
  Json,
  JsonObject,
  Limits,
  Memory,
  Model,
  Observation,
  Part,
  ProtocolName,
  Reading,
  RunContext,
  RunEvent,
  RunPolicy,
  Schema,
  Store,
  Tool,
} from "../core/index.ts";
import type { ModelSettings } from "../models/resolve.ts";
import type { RedactionOptions } from "../safety/index.ts";
import type { WindowOptions } from "../window/index.ts";
import type { Instructions } from "./instructions.ts";

export type Input = string | readonly Part[];

export interface AgentOptions<Output = string, Context = unknown> {
  readonly name?: string;
  /** Tells apart agents of one name on one store, so that a server takes up only its own runs. */
  readonly id?: string;
  /** "provider/name", a model, or a list tried in order. The default is `GLASSLOOP_MODEL`, then the local model. */
  readonly model?: string | Model | readonly (string | Model)[];
  /** For the models that are named by a string. */
  readonly modelSettings?: ModelSettings;
  /** Restates a reply that could not be parsed. The default is the model that wrote it. */
  readonly repairModel?: string | Model;
  /** How often a failing model is asked again before the next one is tried. */
  readonly modelRetries?: number;
  readonly instructions?: Instructions<Context>;
  readonly tools?: readonly Tool[];
  /** The shape of the answer. */
  readonly output?: Schema<Output>;
  /** How often the model may correct an answer that does not fit. The default is 2. */
  readonly outputRetries?: number;
  /** The output when the model never fits the schema. Without it the run fails. */
  readonly fallback?: NoInfer<Output>;
  readonly protocol?: ProtocolName | "auto";
  /** The default is in memory. */
  readonly store?: Store;
  readonly memory?: Memory;
  /** The most that recalled memories may add to a request. */
  readonly memoryTokens?: number;
  /** False keeps tasks and answers out of the memory, which then holds only what was saved on purpose. */
  readonly saveExchanges?: boolean;
  /** The IANA name of the zone whose date and time the model is told. The default is this process's. */
  readonly timeZone?: string;
  /** False sends the whole history every time. */
  readonly window?: WindowOptions | false;
  readonly limits?: Partial<Limits>;
  readonly examples?: readonly Example[];
  /** Chooses the examples nearest to the task. */
  readonly embedder?: Embedder;
  readonly redact?: RedactionOptions | false;
  /** Hosts that `fetch` tools may reach without asking; "*.example.com" covers subdomains. */
  readonly allowHosts?: readonly string[];
  readonly hooks?: Hooks<Context>;
  /** Hears every event of every run. */
  readonly onEvent?: (event: RunEvent) => void;
}

export interface DriveOptions {
  /** Cancels the run. */
  readonly signal?: AbortSignal;
  /** Lets what is running finish, starts nothing more, and leaves the run to be resumed. */
  readonly pause?: AbortSignal;
  readonly onEvent?: (event: RunEvent) => void;
}

export interface HandOverOptions {
  /** Takes over a thread that belongs to another agent, or to no user, with all that it holds. */
  readonly handOver?: boolean;
}

export interface StartOptions<Context = unknown>
  extends HandOverOptions,
    Pick<RunPolicy, "allowTools" | "readOnly" | "dryRun"> {
  readonly threadId?: string;
  /** An id of your own. Starting a second run with it is refused, which makes a retried request safe. */
  readonly runId?: string;
  readonly userId?: string;
  /** JSON for tools, stored with the run and unseen by the model. */
  readonly context?: Context;
  readonly limits?: Partial<Limits>;
  readonly traceparent?: string;
  /** In place of the agent's. */
  readonly timeZone?: string;
  /** Another model wrote the task. It then vouches for no address and no preference, and taints the thread. */
  readonly writtenBy?: "model";
}

export type RunOptions<Context = unknown> = StartOptions<Context> & DriveOptions;

export interface SettleOptions {
  /** By the ids in `result.pending`: all of them, or some. */
  readonly decisions?: Readonly<Record<string, Decision>>;
  /** By id, the `request` that was shown to whoever decided. If the call has asked again since, it is refused. */
  readonly requests?: Readonly<Record<string, number>>;
  /** Who decided, for the journal. */
  readonly by?: string;
  readonly limits?: Partial<Limits>;
}

export interface ResumeOptions extends SettleOptions, DriveOptions, HandOverOptions {
  /** Takes the thread from a driver that may still be alive. Only for a worker that holds its queue's lock. */
  readonly takeOver?: boolean;
}

export interface HookedCall {
  readonly id: string;
  readonly tool: string;
  readonly input: JsonObject;
}

// biome-ignore lint/suspicious/noConfusingVoidType: a hook with nothing to change returns nothing
type Hook<Subject, Context, Change = never> = (subject: Subject, run: RunContext<Context>) => Maybe<Change | void>;
type Maybe<Value> = Value | Promise<Value>;

/** What a hook changes is journalled. A model hook that throws fails the run; a tool hook that throws fails the call. */
export interface Hooks<Context = unknown> {
  /** `note` is added to the history before the request is built. */
  readonly beforeModel?: Hook<{ readonly step: number }, Context, { readonly note: string }>;
  readonly afterModel?: Hook<Reading & { readonly step: number }, Context>;
  /** It runs again after an approval or a restart, when it may still deny, but its `input` is ignored. */
  readonly beforeTool?: Hook<HookedCall, Context, { readonly input: JsonObject } | { readonly deny: string }>;
  /** `data` replaces a successful result, before redaction. */
  readonly afterTool?: Hook<HookedCall & { readonly observation: Observation }, Context, { readonly data: Json }>;
}
