// What the page reads of the server's replies, beyond core's own types.
import type { Json, Limits, ModelRequest, Phase, ToolEffect } from "../core.ts";

export interface Me {
  readonly auth: boolean;
  readonly userId?: string;
  readonly role: "user" | "operator";
}

export interface AgentInfo {
  readonly name: string;
  readonly models: readonly string[];
  readonly tools: readonly { readonly name: string; readonly description: string; readonly effect: ToolEffect }[];
  readonly limits: Limits;
  readonly memory: boolean;
  readonly maxBodyBytes: number;
}

export interface StepRequest {
  readonly model: string;
  readonly protocol: string;
  readonly request: ModelRequest;
  readonly body?: Json;
  readonly exact?: boolean;
}

export interface Finding {
  readonly code: string;
  readonly severity: "cause" | "warning" | "note";
  readonly step: number;
  readonly phase: Phase;
  /** Which of them a finding has depends on its code. */
  readonly facts: Readonly<Record<string, string | number | boolean | readonly (string | number)[] | undefined>>;
  readonly path?: readonly { readonly callId: string; readonly tool: string; readonly runId?: string }[];
  readonly message: string;
  readonly fix: string;
}

export interface Diagnosis {
  readonly summary: string;
  readonly findings: readonly Finding[];
  readonly checked: readonly string[];
  readonly unchecked: readonly string[];
  readonly time: Readonly<Record<`${"total" | "model" | "tools" | "retries" | "waiting" | "other"}Ms`, number>>;
  readonly tokens: {
    readonly input: readonly { readonly part: string; readonly tool?: string; readonly tokens: number }[];
  };
}
