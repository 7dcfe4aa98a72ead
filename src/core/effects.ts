import type { CallState } from "./calls/state.ts";
import type { ApprovalRequest, Ending, EventData, NewEvent } from "./events.ts";
import type { ProtocolName } from "./model.ts";

/** One of the agent's models, by its position, and how calls are asked of it. */
export interface Attempt {
  readonly position: number;
  readonly protocol: ProtocolName;
}

/** What `decide` asks the driver to do. Each ends in an event, which changes what `decide` asks next. */
export type Effect =
  /** An event that follows from state alone. */
  | { readonly type: "record"; readonly event: NewEvent }
  | { readonly type: "handOff"; readonly to: string }
  | { readonly type: "prepareStep"; readonly step: number; readonly last: boolean }
  /** `fitted` says that compaction has done what it can, so the request is not measured again. */
  | ({ readonly type: "askModel"; readonly afterMs?: number; readonly fitted?: boolean } & Attempt)
  /** `refused` says that the provider, and not our own count, found the request too long. */
  | ({ readonly type: "compact"; readonly refused: boolean } & Attempt)
  | ({ readonly type: "repairReply"; readonly unreadable: EventData["model.unreadable"] } & Attempt)
  | { readonly type: "checkOutput"; readonly text: string }
  | { readonly type: "checkCall"; readonly call: CallState }
  | { readonly type: "askApproval"; readonly call: CallState; readonly request: ApprovalRequest }
  /** `dryRun` takes the write's preview in place of running it. */
  | { readonly type: "runCall"; readonly call: CallState; readonly dryRun: boolean }
  | { readonly type: "abortCall"; readonly call: CallState; readonly why: string }
  /** `holds` keeps the process for it. Otherwise it fires here only if something else keeps the run going. */
  | { readonly type: "wait"; readonly wakeAt: number; readonly holds: boolean }
  | { readonly type: "finish"; readonly ending: Ending };

export type EffectOf<Type extends Effect["type"]> = Extract<Effect, { readonly type: Type }>;

export function record(event: NewEvent): Effect {
  return { type: "record", event };
}

export function finish(ending: Ending): Effect {
  return { type: "finish", ending };
}
