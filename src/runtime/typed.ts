import type {
  AsJson,
  EndStatus,
  Failure,
  Json,
  JsonObject,
  Pending,
  Reason,
  RunEvent,
  RunResult,
  Step,
  StepCall,
  Success,
  Tool,
} from "../core/index.ts";

// The core's types as an agent's caller sees them: narrowed by a tool's name, and by a run's status.

/** A list of tools of which the compiler knows nothing. */
// biome-ignore lint/suspicious/noExplicitAny: so that an agent with any tools is an `Agent`
export type AnyTools = any;

interface Known<Name = string, Input = JsonObject, Data = Json> {
  readonly name: Name;
  readonly input: Input;
  readonly data: Data;
}

/** Those that the runtime may add to any agent. */
type OwnTools = "read_result" | "remember" | "recall" | "forget" | "search_tools" | "call_tool";

type Or<Value, Otherwise> = unknown extends Value ? Otherwise : Value;

/** Each tool, and each below it in `uses` or as a fallback. */
type EachOf<Each> =
  Each extends Tool<infer Input, infer Data, infer Name, infer Below>
    ? string extends Name
      ? Known
      : (Name extends unknown ? Known<Name, Or<AsJson<Input>, JsonObject>, Or<Data, Json>> : never) | EachOf<Below>
    : never;

type Named<Each> = Each extends Known<infer Name, unknown, unknown> ? (string extends Name ? never : Each) : never;
type AllOf<Each, Key extends keyof Known> = (
  Each extends Known<unknown, unknown, unknown>
    ? (value: Each[Key]) => void
    : never
) extends (value: infer All) => void
  ? All
  : never;

/**
 * Where some tool's name is only known to be a string, as an MCP server's or a sub-agent's, no check of a name can rule
 * that tool out. Its types are made to fit every named tool's, so that the check still narrows to those.
 */
type WithOthers<Each extends Known<unknown, unknown, unknown>> = string extends Each["name"]
  ? Named<Each> | Known<string, JsonObject & AllOf<Named<Each>, "input">, Json & AllOf<Named<Each>, "data">>
  : Each | Known<OwnTools>;

type KnownOf<Tools> = 0 extends 1 & Tools
  ? Known
  : Tools extends readonly (infer Each)[]
    ? WithOthers<EachOf<Each> extends infer All extends Known<unknown, unknown, unknown> ? All : never>
    : Known;

export type NameOf<Tools> = KnownOf<Tools> extends { readonly name: infer Name extends string } ? Name : string;

/** Something that has a call's `tool` and `input`. The input is as it was written, so one that is then refused may not fit. */
export type WithCall<Base, Tools> = Base extends unknown
  ? KnownOf<Tools> extends infer Each
    ? Each extends Known<infer Name, infer Input, unknown>
      ? Omit<Base, "tool" | "input"> & { readonly tool: Name; readonly input: Input }
      : never
    : never
  : never;

type ObservationFor<Each> =
  Each extends Known<infer Name, unknown, infer Data>
    ?
        | (Omit<Success, "tool" | "data"> & { readonly tool: Name; readonly data: Data })
        | (Omit<Failure, "tool"> & { readonly tool: Name })
    : never;

export type ObservationOf<Tools> = ObservationFor<KnownOf<Tools>>;

/** A call with its observation, which a check of the call's `tool` narrows too. */
export type WithResult<Base, Tools> =
  KnownOf<Tools> extends infer Each
    ? Each extends Known<infer Name, infer Input, unknown>
      ? Omit<Base, "tool" | "input"> & {
          readonly tool: Name;
          readonly input: Input;
          readonly observation: ObservationFor<Each>;
        }
      : never
    : never;

export interface StepOf<Tools = AnyTools> extends Omit<Step, "calls" | "observations"> {
  readonly calls: readonly WithCall<StepCall, Tools>[];
  /** In call order. A call that is still pending has none yet. */
  readonly observations: readonly (ObservationOf<Tools> & { readonly callId: string })[];
}

export type PendingOf<Tools = AnyTools> = WithCall<Pending, Tools>;

interface AnyResult<Tools> extends Omit<RunResult, "status" | "reason" | "output" | "steps" | "pending"> {
  readonly steps: readonly StepOf<Tools>[];
  readonly pending: readonly PendingOf<Tools>[];
}

interface Completed<Output, Tools> extends AnyResult<Tools> {
  readonly status: "completed";
  readonly output: Output;
  readonly reason?: undefined;
}

interface NotCompleted<Output, Tools> extends AnyResult<Tools> {
  readonly status: Exclude<EndStatus, "completed">;
  /** A run that was stopped by its step limit has the best answer so far. */
  readonly output?: Output;
  readonly reason: Reason;
}

export type ResultOf<Output = string, Tools = AnyTools> = Completed<Output, Tools> | NotCompleted<Output, Tools>;

type Typed<Event, Tools> = Event extends { readonly type: "tool.called" }
  ? WithCall<Event, Tools>
  : Event extends { readonly type: "model.replied"; readonly calls: readonly (infer Call)[] }
    ? Omit<Event, "calls"> & { readonly calls: readonly WithCall<Call, Tools>[] }
    : Event extends { readonly type: "tool.finished" | "tool.reported" }
      ? Omit<Event, "observation"> & { readonly observation: ObservationOf<Tools> }
      : Event;

export type EventOf<Tools = AnyTools> = 0 extends 1 & Tools
  ? RunEvent
  : readonly Tool[] extends Tools
    ? RunEvent
    : Typed<RunEvent, Tools>;
