import type { Json, JsonObject } from "./json.ts";
import type { ToolDefinition } from "./model.ts";
import type { Observation } from "./observation.ts";

/**
 * `read` changes nothing and may be repeated. `fetch` reads from an address that the model picks,
 * so its arguments can carry data out. `write` changes something.
 */
export type ToolEffect = "read" | "fetch" | "write";

export type ApprovalPolicy = "always" | "unless-tainted" | "never";

export const SEARCH_TOOLS = "search_tools";
export const CALL_TOOL = "call_tool";

/** The part of a tool that is data. The journal holds it and `decide` reads it. */
export interface ToolSpec extends ToolDefinition {
  readonly effect: ToolEffect;
  /** "function": the tool's own function gives the verdict when the call is checked. */
  readonly approval: ApprovalPolicy | "function";
  /** Who may approve a call on a server. The default is an operator. */
  readonly approver?: "user" | "operator";
  /** Its output holds no text that a stranger could have written. */
  readonly trusted?: boolean;
  /** A write that is safe to repeat with the same idempotency key. */
  readonly idempotent?: boolean;
  /** Tools that must have succeeded in the thread first. */
  readonly requires?: readonly string[];
  readonly returnDirect?: boolean;
  /** When a call fails, the other calls of its step are cancelled. */
  readonly cancelSiblings?: boolean;
  /** How long a request for approval stands before it lapses. */
  readonly approvalTimeoutMs?: number;
  /** The tools that its code may call. */
  readonly uses?: readonly string[];
  /** A call below it may write: one of `uses` at any depth, or a sub-agent's. */
  readonly childWrites?: boolean;
  /** It is there only as another tool's fallback or in its `uses`, so the model is not offered it. */
  readonly hidden?: boolean;
  /** It is left out of requests, and the model finds it by search. In a journal, true also where that was automatic. */
  readonly deferred?: boolean;
  /** It is the runtime's `search_tools` or `call_tool`, which any run may use to reach the tools that it is allowed. */
  readonly forDeferred?: boolean;
  /**
   * Who gives the result, if no code of the tool's does: a person, another program, or a sub-agent's run.
   * `fallback` is how the first release wrote `hidden`.
   */
  readonly kind?: "question" | "external" | "agent" | "fallback";
  /** When a call succeeds, the thread passes to the agent of this name. */
  readonly handsTo?: string;
}

/** Whether a call to it may change something, by itself or through its children. */
export function mayWrite(spec: ToolSpec | undefined): boolean {
  return spec?.effect === "write" || spec?.childWrites === true;
}

export function isRepeatable(spec: ToolSpec): boolean {
  return spec.effect !== "write" || spec.idempotent === true;
}

/** A worked run, shown to the model as earlier turns. */
export interface Example {
  readonly task: string;
  readonly calls: readonly ExampleCall[];
  readonly answer: string;
}

export interface ExampleCall {
  readonly tool: string;
  readonly input: JsonObject;
  readonly result: Json;
  readonly thought?: string;
}

/** How one execution of a tool ended. */
export interface ToolOutcome {
  readonly observation: Observation;
  readonly untrusted?: boolean;
  readonly returnDirect?: boolean;
  /** Of what the tool threw, with its causes. It is for the developer, and no part of the observation. */
  readonly stack?: string;
}
