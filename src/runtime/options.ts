import type {
  ClientTerms,
  Decision,
  Embedder,
  Example,
  Json,
  JsonObject,
  Limits,
  Locals,
  Memory,
  Model,
  Part,
  ProtocolName,
  ReadCall,
  Reading,
  Reason,
  RegisteredContext,
  RequestSettings,
  RunContext,
  RunPolicy,
  Schema,
  Store,
  Tool,
} from "../core/index.ts";
import type { Prices } from "../models/price.ts";
import type { ModelSettings } from "../models/resolve.ts";
import type { RedactionOptions } from "../safety/index.ts";
import type { WindowOptions } from "../window/index.ts";
import type { Instructions } from "./instructions.ts";
import type { EventOf, NameOf, StepOf, WithCall, WithResult } from "./typed.ts";

export type Input = string | readonly Part[];

export interface AgentOptions<
  Output = string,
  Context = RegisteredContext,
  Tools extends readonly Tool[] = readonly Tool[],
> {
  readonly name?: string;
  /** Tells apart agents of one name on one store, so that a server takes up only its own runs. */
  readonly id?: string;
  /** "provider/name", a model, or a list tried in order. The default is `GLASSLOOP_MODEL`, then the local model. */
  readonly model?: string | Model | readonly (string | Model)[];
  /** For the models that are named by a string. */
  readonly modelSettings?: ModelSettings;
  /** Prices by model id, such as "qwen/qwen-plus". They replace any that a model has. */
  readonly prices?: Prices;
  /** Restates a reply that could not be parsed. The default is the model that wrote it. */
  readonly repairModel?: string | Model;
  /** How often a failing model is asked again before the next one is tried. */
  readonly modelRetries?: number;
  readonly instructions?: Instructions<Context>;
  readonly tools?: Tools;
  /** AGENTS.md and skills, as `readProject` gives them. They are added to `instructions` and `tools`. */
  readonly project?: { readonly instructions: string; readonly tools: readonly Tool[] };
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
  /** Makes a run's `locals` each time that it is driven, in whichever process, unless its caller gave some. */
  readonly locals?: (run: Pick<RunContext<Context>, "userId" | "context">) => Maybe<Locals>;
  readonly hooks?: Hooks<Context, NoInfer<Tools>>;
  /** Hears every event of every run. */
  readonly onEvent?: (event: EventOf<NoInfer<Tools>>) => void;
}

export interface LocalsOptions {
  /** Any object, for tools, hooks and `instructions`. It is never stored, so a resume needs it again. */
  readonly locals?: Locals;
}

export interface DriveOptions<Tools = readonly Tool[]> extends LocalsOptions {
  /** Cancels the run. */
  readonly signal?: AbortSignal;
  /** Lets what is running finish, starts nothing more, and leaves the run to be resumed. */
  readonly pause?: AbortSignal;
  /** @internal For a server: asked before each step of the run and of its sub-agents. A reason stops that run. */
  readonly mayStep?: (runId: string) => Promise<Reason | undefined>;
  readonly onEvent?: (event: EventOf<Tools>) => void;
}

export interface HandOverOptions {
  /** Takes over a thread that belongs to another agent, or to no user, with all that it holds. */
  readonly handOver?: boolean;
}

export interface StartOptions<Context = RegisteredContext>
  extends HandOverOptions,
    LocalsOptions,
    Pick<RunPolicy, "allowTools" | "readOnly" | "dryRun" | "autoApprove"> {
  readonly threadId?: string;
  /** What was said before the task, for a new thread: OpenAI, Anthropic or AI SDK messages. */
  readonly history?: readonly object[];
  /**
   * A run of this thread. It and all later turns leave the model's history, as when a user edits a message. With
   * `history` and no `threadId`, that run's thread stays as it is, and the new one only asks before it repeats a write.
   */
  readonly replaces?: string;
  /** Tools that the caller's own client runs, and the shape of answer that it wants, for this run alone. */
  readonly client?: ClientTerms;
  /** An id of your own. Starting a second run with it is refused, which makes a retried request safe. */
  readonly runId?: string;
  readonly userId?: string;
  /** JSON for tools, stored with the run and unseen by the model. */
  readonly context?: Context;
  readonly limits?: Partial<Limits>;
  /** To find the run by, and to sum its usage by. `{ team: "sales" }` stands for `["team=sales"]`. */
  readonly labels?: readonly string[] | Readonly<Record<string, string>>;
  /** Nobody waits for it, so servers and workers let other runs go first. */
  readonly background?: boolean;
  readonly traceparent?: string;
  /** In place of the agent's. */
  readonly timeZone?: string;
  /** Another model wrote the task. It then vouches for no address and no preference, and taints the thread. */
  readonly writtenBy?: "model";
}

export type RunOptions<Context = RegisteredContext, Tools = readonly Tool[]> = StartOptions<Context> &
  DriveOptions<Tools>;

export interface SettleOptions {
  /** By the ids in `result.pending`: all of them, or some. */
  readonly decisions?: Readonly<Record<string, Decision>>;
  /** By id, the `request` that was shown to whoever decided. If the call has asked again since, it is refused. */
  readonly requests?: Readonly<Record<string, number>>;
  /** Who decided, for the journal. */
  readonly by?: string;
  readonly limits?: Partial<Limits>;
}

export interface ResumeOptions<Tools = readonly Tool[]> extends SettleOptions, DriveOptions<Tools>, HandOverOptions {
  /** Takes the thread from a driver that may still be alive. Only for a worker that holds its queue's lock. */
  readonly takeOver?: boolean;
}

export interface SteerOptions extends LocalsOptions {
  /** An id of your own. Words that are sent again with it count once. */
  readonly id?: string;
  /** Who sent them, for the journal. */
  readonly by?: string;
  /** For the run that they start, if the last has ended. The default is the last one's. */
  readonly timeZone?: string;
  /** @internal For a server: a run that the words start is queued, whoever drove the last. */
  readonly queued?: boolean;
}

export interface Steered {
  /** The run that has the words. */
  readonly runId: string;
  readonly threadId: string;
  /** False when the run that they were sent to had ended, so that they went to the thread's next. */
  readonly joined: boolean;
}

/** Each holds for one step. */
export interface StepChanges<Name = string> {
  /** Added to the history before the request is built. */
  readonly note?: string;
  /** The names of the tools to offer. Any other is refused. */
  readonly tools?: readonly Name[];
  readonly toolChoice?: "auto" | "none" | "required" | { readonly tool: Name };
  readonly model?: string | Model;
  readonly modelSettings?: RequestSettings;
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
export interface Hooks<Context = RegisteredContext, Tools = readonly Tool[]> {
  /** `steps` are the run's so far, and `agent` is the name of the one at work. */
  readonly beforeModel?: Hook<
    { readonly step: number; readonly steps: readonly StepOf<Tools>[]; readonly agent: string },
    Context,
    StepChanges<NameOf<Tools>>
  >;
  readonly afterModel?: Hook<
    Omit<Reading, "calls"> & { readonly step: number; readonly calls: readonly WithCall<ReadCall, Tools>[] },
    Context
  >;
  /** It runs again after an approval or a restart, when it may still deny, but its `input` is ignored. */
  readonly beforeTool?: Hook<
    WithCall<HookedCall, Tools>,
    Context,
    { readonly input: JsonObject } | { readonly deny: string }
  >;
  /** `data` replaces a successful result, before redaction. */
  readonly afterTool?: Hook<WithResult<HookedCall, Tools>, Context, { readonly data: Json }>;
}
