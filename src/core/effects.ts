import type { ApprovalRequest, Ending, NewEvent } from "./events.ts";
import type { CallState } from "./state.ts";

/** What `decide` asks the driver to do. Each ends in an event, which changes what `decide` asks next. */
export type Effect =
  /** An event that follows from state alone. */
  | { readonly type: "record"; readonly event: NewEvent }
  | { readonly type: "callModel"; readonly step: number; readonly last: boolean }
  | { readonly type: "checkOutput"; readonly text: string }
  | { readonly type: "checkCall"; readonly call: CallState }
  | { readonly type: "askApproval"; readonly call: CallState; readonly request: ApprovalRequest }
  /** `rehearse` takes the write's preview in place of running it. */
  | { readonly type: "runCall"; readonly call: CallState; readonly rehearse: boolean }
  | { readonly type: "abortCall"; readonly call: CallState; readonly why: string }
  | { readonly type: "finish"; readonly ending: Ending };

export function record(event: NewEvent): Effect {
  return { type: "record", event };
}

export function finish(ending: Ending): Effect {
  return { type: "finish", ending };
}
