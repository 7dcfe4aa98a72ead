import type { Compaction } from "./compaction.ts";
import type { Json, JsonObject, JsonSchema } from "./json.ts";
import type { ImageRef, Part } from "./messages.ts";
import type {
  ModelInfo,
  ProtocolName,
  ReadCall,
  Reading,
  Reason,
  RequestSettings,
  ToolChoice,
  ToolDefinition,
  WireRecord,
} from "./model.ts";
import type { Observation } from "./observation.ts";
import type { TaintedValue, TaintSource } from "./policy/taint.ts";
import type { Example, ToolOutcome, ToolSpec } from "./tool-spec.ts";
import type { Usage } from "./usage.ts";

/** Everything about an agent that a request is built from. */
export interface AgentConfig {
  readonly name: string;
  /** After a handoff: the agent that the thread still belongs to. */
  readonly owner?: string;
  readonly instructions: string;
  readonly tools: readonly ToolSpec[];
  readonly models: readonly ModelInfo[];
  readonly protocol: ProtocolName | "auto";
  readonly output?: OutputConfig;
  /** Hosts that a `fetch` tool may always reach; "*.example.com" covers its subdomains. */
  readonly allowHosts?: readonly string[];
}

export interface OutputConfig {
  readonly schema: JsonSchema;
  readonly retries: number;
  readonly fallback?: Json;
}

export interface Limits {
  readonly steps: number;
  /** The calls in one reply, and the calls that one tool has under way at once. */
  readonly callsPerStep: number;
  /** The calls and waits that tools make in one step. The default is 1,000. */
  readonly childCalls?: number;
  readonly tokens?: number;
  /** In the currency that the run's models are priced in. */
  readonly cost?: number;
  readonly costUsd?: number;
  /** Time spent working. Time spent `waiting` does not count. */
  readonly seconds?: number;
}

/** What one run may do, within what its agent can. */
export interface RunPolicy {
  /** Only these tools are offered, and only they run. */
  readonly allowTools?: readonly string[];
  readonly readOnly?: boolean;
  /** Writes give their previews and change nothing. */
  readonly dryRun?: boolean;
  /** Every write asks first, whatever its own policy. A fork sets this. */
  readonly confirmWrites?: boolean;
  /** These tools wrote in turns that the run replaces, so they ask before they write again. */
  readonly confirmTools?: readonly string[];
  /** Rules that approve in a person's place: a tool's name, or "name:glob" for calls whose paths all match. */
  readonly autoApprove?: readonly string[];
}

/** What the program at the other end asks of one run. Its text is untrusted, and taints the thread. */
export interface ClientTerms {
  /** Tools that it runs itself. */
  readonly tools?: readonly ToolDefinition[];
  /** The first step must call one of those tools, or this one. */
  readonly toolChoice?: "required" | { readonly tool: string };
  readonly outputSchema?: JsonSchema;
  /** It did not say which person is asking, so the run and its sub-agents have no long-term memory. */
  readonly anonymous?: boolean;
}

/** What `beforeModel` chose for one step, in place of the agent's own. */
export interface StepControl {
  /** Only these are offered, and only they run. */
  readonly tools?: readonly string[];
  readonly toolChoice?: ToolChoice;
  readonly model?: ModelInfo;
  readonly modelSettings?: RequestSettings;
}

export type Decision =
  /** `input` edits the arguments. `remember` allows the tool, or the call's host, for the rest of the thread. */
  | { readonly type: "approve"; readonly input?: JsonObject; readonly remember?: "tool" | "host" }
  | { readonly type: "deny"; readonly reason?: string }
  | { readonly type: "answer"; readonly text: string }
  | { readonly type: "input"; readonly data: Json }
  | { readonly type: "happened"; readonly result?: Json }
  | { readonly type: "retry" };

/** What the driver learnt about a call that `decide` cannot work out by itself. */
export type Verdict =
  /** `input` is set when a hook changed the arguments. */
  | {
      readonly ok: true;
      readonly input?: JsonObject;
      readonly address?: string;
      /** The user or a tool gave this very address before the model wrote it. */
      readonly addressGiven?: boolean;
      readonly needsApproval?: boolean;
      /** No remembered approval and no rule covers it. */
      readonly mustAsk?: boolean;
      /** What is no longer as it was shown to the person who approved the call. */
      readonly changed?: readonly Premise[];
      /** Its preview failed while an earlier write was still to come, so it is asked about after that one. */
      readonly asksInTurn?: boolean;
    }
  | { readonly ok: false; readonly code: "invalid_input" | "denied" | "unavailable"; readonly problem: string };

/** What an approval is bound to. */
export type Premise = "input" | "preview" | "approver";

export type Approver = "user" | "operator";

/** What a person is shown of a call that waits for them. Events of the first release have none of it. */
export interface Shown {
  readonly approver?: Approver;
  readonly input?: JsonObject;
  /** For each redaction placeholder in the request, a form that a person can recognise, such as `110105****002X`. */
  readonly masked?: Readonly<Record<string, string>>;
}

export interface ApprovalRequest {
  /** Why a person is asked, in plain words. */
  readonly why: string;
  /** The same as a code. The first release recorded none. */
  readonly code?: "always" | "rule" | "tainted" | "composed_address" | "fork" | "repeat" | "changed" | "instructions";
  /** When the request lapses, in milliseconds since the epoch. */
  readonly expiresAt?: number;
  /** Set when a person is asked again, because this changed after they had approved. */
  readonly changed?: readonly Premise[];
  /** What the tool will be given, where its schema's defaults or conversions make that differ from the input. */
  readonly validated?: Json;
  readonly address?: string;
  readonly preview?: string;
  readonly taintedBy?: readonly TaintSource[];
  readonly taintedValues?: readonly TaintedValue[];
}

export interface InputRequest {
  /** What `waitFor` was given, or the name of a tool with no `run`. */
  readonly name: string;
  readonly schema?: JsonSchema;
  /** When the wait ends, in milliseconds since the epoch. */
  readonly expiresAt?: number;
  /** Set when it asks again: why the last input was refused. */
  readonly problem?: string;
}

export interface Doubt {
  readonly why: string;
  /** The same as a code. The first release recorded none. */
  readonly code?: "process_stopped" | "timeout" | "error";
}

/** Something that only a person or another program can settle. */
export type Pending = {
  /** The call's id. That of a tool's own call reads "2.1.1", and one inside a sub-agent "2.1/1.1". */
  readonly id: string;
  /** The `seq` of the event that asked. */
  readonly request: number;
  readonly tool: string;
  readonly input: JsonObject;
  readonly approver: Approver;
  readonly masked?: Shown["masked"];
} & Ask;

export type Ask =
  | ({ readonly type: "approval" } & ApprovalRequest)
  | { readonly type: "question"; readonly question: string }
  | ({ readonly type: "input" } & InputRequest)
  | ({ readonly type: "unknown_outcome" } & Doubt)
  | { readonly type: "code_changed"; readonly why: string; readonly facts?: Divergence };

/** How a call's code left its earlier path. It names calls and tools, and holds no argument. */
export interface Divergence {
  readonly change: "differs" | "missing" | "unknown_tool" | "invalid_input";
  /** The child call that it made before, its tool, and the tool that it would now call. */
  readonly childId?: string;
  readonly was?: string;
  readonly now?: string;
}

/** A call that a tool's code makes. */
export interface ChildCall {
  readonly tool: string;
  /** As the code gave it, before any hook or person changed it. */
  readonly input: JsonObject;
  /** Set when it is one of the runtime's own operations, and no tool. */
  readonly kind?: "once" | "sleep" | "waitFor";
  /** Finds it again when the code runs again. Without one, its position does. */
  readonly key?: string;
  /** Placeholders for values that the code itself gave. They are hidden only from the journal. */
  readonly own?: readonly string[];
}

/** A write below a call, as a report of that call lists it. */
export interface WriteMade {
  readonly tool: string;
  /** The start of its arguments, as JSON. */
  readonly input: string;
  readonly outcome: "done" | "unknown";
}

/** A write that outlasts the turn which made it. */
export interface StandingWrite extends WriteMade {
  /** The key of the model's call that led to it. */
  readonly call: string;
  /** The start of that call's result. */
  readonly result?: string;
}

/** The turns that leave the history when a run takes an earlier one's place. The journal keeps them. */
export interface Withdrawal {
  readonly runId: string;
  /** The `seq` of the first message that goes. */
  readonly from: number;
  readonly writes: readonly StandingWrite[];
  /** Some of them may live on in a summary. */
  readonly summarised?: boolean;
}

/** What a sub-agent's run has used so far. */
export interface Spent {
  readonly steps: number;
  readonly usage: Usage;
}

export interface ToolResult extends ToolOutcome {
  readonly callId: string;
  readonly shownChars?: number;
  /** What the tool's `show` lets a caller with the `user` role see. */
  readonly display?: Json;
  /** Passages of untrusted output that read like instructions. */
  readonly flagged?: readonly string[];
  /** How many values of each kind were redacted. */
  readonly redacted?: Readonly<Record<string, number>>;
  /** It is a dry run's preview: nothing was written. */
  readonly rehearsed?: boolean;
  readonly spent?: Spent;
  /** The writes of a sub-agent's run. */
  readonly writes?: readonly WriteMade[];
}

/** What the state does not say of a request's body. Without a `form`, that of this model's last request holds. */
export type SentRecord = Partial<WireRecord>;

export type Reply = Reading & {
  readonly usage: Usage;
  /** What a second model spent on restating the reply. Only in journals of the first release. */
  readonly repairUsage?: Usage;
  readonly firstTokenMs?: number;
  readonly providerData?: Json;
  readonly sent?: SentRecord;
};

/** The result of a write that came after the run had stopped waiting for it. */
export interface LateResult extends ToolResult {
  readonly ofRun: string;
}

export interface RecalledMemory {
  readonly id: string;
  readonly text: string;
  readonly tainted?: boolean;
  /** The thread in which a model wrote it, with `remember`. */
  readonly savedIn?: string;
}

/** A message from before the thread began. A reply's results follow it, one for each call and in their order. */
export type EarlierMessage =
  | { readonly role: "user" | "system"; readonly parts: readonly Part[] }
  | {
      readonly role: "assistant";
      readonly text: string;
      readonly reasoning?: string;
      readonly calls: readonly ReadCall[];
    }
  | { readonly role: "tool"; readonly observation: Observation; readonly shownChars?: number };

export type EndStatus = "completed" | "waiting" | "stopped" | "cancelled" | "failed";

export interface Ending {
  readonly status: EndStatus;
  readonly reason?: Reason;
  readonly output?: Json;
  /** The output is the caller's fallback, not the model's. */
  readonly fallback?: boolean;
  /** For each redaction placeholder in the output, a form that a person can recognise. */
  readonly masked?: Shown["masked"];
  /** When a waiting run should be resumed, in milliseconds since the epoch. */
  readonly wakeAt?: number;
  /** The run that starts at once, with the user's words that came too late for this one. */
  readonly nextRunId?: string;
}

/** Each event type, and what it holds. */
export interface EventData {
  "run.started": {
    readonly agent: string;
    /** For an agent with no name, the module that made it. Otherwise its name. The first release recorded none. */
    readonly agentId?: string;
    /** Where in that module it was made, which tells a bundle's unnamed agents apart. */
    readonly agentSite?: string;
    /** It was left for the agent's servers and workers to drive. */
    readonly queued?: boolean;
    /** Another model wrote the task, so it vouches for nothing. */
    readonly writtenBy?: "model";
    readonly input: readonly Part[];
    /** The input is the messages that were waiting in the thread's inbox. */
    readonly fromInbox?: boolean;
    readonly limits: Limits;
    /** The date that the model is told. */
    readonly today: string;
    /** The time that it is told, as in "07:00 Asia/Shanghai (UTC+08:00)". */
    readonly time?: string;
    readonly timeZone?: string;
    /** On a thread's first run: the marker of the fences around untrusted text. */
    readonly fence?: string;
    readonly userId?: string;
    readonly context?: Json;
    readonly policy?: RunPolicy;
    readonly client?: ClientTerms;
    readonly replaces?: Withdrawal;
    readonly labels?: readonly string[];
    /** Nobody waits for it, so it gives way to runs that somebody does wait for. */
    readonly background?: boolean;
    /** Set on a sub-agent's run, whose input a model wrote and whose taint is inherited. */
    readonly parent?: { readonly runId: string; readonly callId: string; readonly taint: readonly TaintSource[] };
    /** The W3C trace context of the request that started it. */
    readonly traceparent?: string;
    /** Set by a server with a webhook: where any process leaves notice that the run waits or has ended. */
    readonly outbox?: string;
    /** Set on an earlier run that a fork copied as its history: the run that really happened. */
    readonly copyOf?: string;
    /** Set where a fork gave the run to another user: the one whose words it holds. Deleting them deletes it too. */
    readonly firstUserId?: string;
    /** Set on a run that was read from another program's log: the format of its messages. */
    readonly importedFrom?: string;
  };
  /** Each has an event of its own, because compaction and `read_result` know a message by its `seq`. */
  "history.added": { readonly message: EarlierMessage };
  /** The earlier messages are all there, and the task follows them. */
  "history.ended": { readonly messages: number };
  /** A driver took the run up again. Whatever was running before is no longer. */
  "run.resumed": { readonly limits?: Partial<Limits>; readonly queued?: boolean; readonly fence?: string };
  /** The events before this one are a copy of another run's. `step` is the first that is the fork's own. */
  "run.forked": {
    readonly from: string;
    readonly step: number;
    /** These two replace the agent's own for as long as the run lasts. */
    readonly model?: string;
    readonly instructions?: string;
    /** The call whose observation was edited. */
    readonly edited?: string;
  };
  "run.interrupted": { readonly cause: "cancelled" | "superseded" | "seconds" };
  /** The driver let go. Only `completed` and `cancelled` are for good. */
  "run.finished": Ending;
  "agent.configured": { readonly config: AgentConfig };
  /** `agent.configured` follows. */
  "agent.handedOff": { readonly from: string; readonly to: string };
  /** The user's words, sent while the run was under way. They join the history when the next step or run starts. */
  "message.received": { readonly id: string; readonly input: readonly Part[]; readonly by?: string };
  "memory.recalled": { readonly memories: readonly RecalledMemory[] };
  /** What the tools know of things that the task names, such as which of its words are files. */
  "hint.added": { readonly text: string };
  "examples.chosen": { readonly examples: readonly Example[] };
  "step.started": {
    readonly step: number;
    /** It asks for the best answer so far. */
    readonly last?: boolean;
    /** The date and time, told again after a wait. */
    readonly now?: string;
    /** The agent's models by position, when one that failed lately is tried later than its turn. */
    readonly order?: readonly number[];
    readonly control?: StepControl;
  };
  /** The next request is over this model's budget, or holds more turns than the window keeps. */
  "context.overflowed": { readonly model: string; readonly tokens: number; readonly budget: number };
  "context.compacted": Compaction & { readonly usage?: Usage };
  /** Compaction found nothing to leave out, so the request goes as it is. */
  "context.kept": { readonly model: string };
  /** The request is this model's rendering, in this protocol, of the state at this event. */
  "model.requested": { readonly model: string; readonly protocol: ProtocolName };
  /** One attempt failed. `retryInMs` is set when the same model will be asked again. */
  "model.failed": {
    readonly model: string;
    readonly reason: Reason;
    readonly retryInMs?: number;
    /** What a discarded reply cost. */
    readonly usage?: Usage;
    /** The model's real window, learnt from this failure. */
    readonly contextWindow?: number;
    readonly sent?: SentRecord;
  };
  /** The run was stopped while the model was writing. This is what it had written. */
  "model.interrupted": { readonly text: string; readonly reasoning?: string; readonly usage: Usage };
  /** A reply that may hold a call in no known form. `model.replied` follows, with or without a repair. */
  "model.unreadable": { readonly text: string; readonly reply: Reply };
  "model.replied": Reply;
  /** A request that is no step of the run. The purpose is `summary`, `repair`, or a model's own code for an extra one. */
  "aside.requested": { readonly model: string; readonly purpose: string };
  /** `reason` is set when it failed or was refused. */
  "aside.finished": {
    readonly model: string;
    readonly purpose: string;
    readonly usage?: Usage;
    readonly reason?: Reason;
  };
  /** After a refusal, the step is tried without these images. If it is then answered, they stay out for good. */
  "images.omitted": { readonly images: readonly ImageRef[] };
  "protocol.switched": { readonly model: string; readonly protocol: ProtocolName; readonly why: string };
  "output.checked": { readonly value: Json } | { readonly problem: string };
  /** A word to the model from the runtime or a hook. */
  "note.added": { readonly text: string };
  "loop.noticed": { readonly message: string; readonly tools?: readonly string[] };
  "warning.raised": Reason;
  /** A time that the run was waiting for has come. */
  "timer.fired": { readonly wakeAt: number };
  /** A tool's code made a call of its own. */
  "tool.called": { readonly callId: string; readonly parentId: string } & ChildCall;
  /** The parent's code ran again and asked for this unfinished call again, so it may go on. */
  "tool.rejoined": { readonly callId: string };
  /** The tool's code has ended, so its unfinished calls are given up. `why` completes "… because". */
  "tool.closing": { readonly callId: string; readonly why: string };
  /** The tool's code ran again and did not make the calls that it had made. */
  "tool.diverged": { readonly callId: string; readonly why: string; readonly facts?: Divergence };
  "tool.checked": { readonly callId: string; readonly verdict: Verdict };
  /** For a write this is the intent, and is on disk before the tool runs. */
  "tool.started": { readonly callId: string; readonly repeatable: boolean; readonly childRunId?: string };
  "tool.retried": { readonly callId: string; readonly error: string; readonly retryInMs: number };
  /** The call passes to the tool's fallback. */
  "tool.replaced": { readonly callId: string; readonly tool: string; readonly error: string; readonly stack?: string };
  /** The call waits for its children, and holds no process. The members but `callId` tell of a sub-agent's run. */
  "tool.suspended": {
    readonly callId: string;
    readonly pending?: readonly Pending[];
    readonly wakeAt?: number;
    readonly spent?: Spent;
    readonly writes?: readonly WriteMade[];
  };
  "tool.finished": ToolResult;
  "tool.reported": LateResult;
  "approval.requested": { readonly callId: string } & ApprovalRequest & Shown;
  /** One of the run's `autoApprove` rules approved the call, and nobody was asked. */
  "approval.granted": { readonly callId: string; readonly rule: string };
  "question.asked": { readonly callId: string; readonly question: string };
  "input.requested": { readonly callId: string } & InputRequest & Shown;
  "timer.set": { readonly callId: string; readonly wakeAt: number };
  /** A write started, and nobody knows whether it took effect. */
  "outcome.lost": { readonly callId: string; readonly stack?: string } & Doubt & Shown;
  "decision.made": { readonly callId: string; readonly decision: Decision; readonly by?: string };
}

export type EventType = keyof EventData;

/** An event before the driver has stamped it. */
export type NewEvent<Type extends EventType = EventType> = {
  [Each in Type]: { readonly type: Each } & EventData[Each];
}[Type];

export interface Stamp {
  readonly threadId: string;
  readonly runId: string;
  /** Its place in the thread, from 1, without gaps. */
  readonly seq: number;
  /** Milliseconds since the epoch. */
  readonly at: number;
}

export type JournalEvent<Type extends EventType = EventType> = NewEvent<Type> & Stamp;

/** Streamed to whoever is watching, and never stored. */
export type LiveEvent = { readonly threadId: string; readonly runId: string } & (
  | { readonly type: "text.streamed" | "reasoning.streamed"; readonly step: number; readonly text: string }
  /** The text streamed in this step so far is void. */
  | { readonly type: "stream.reset"; readonly step: number }
  /** Tokens of the prompt that a local model has read. */
  | { readonly type: "prompt.read"; readonly step: number; readonly done: number; readonly total: number }
  /** `display` is what the tool's `show` makes of the data, for a caller with the `user` role. */
  | { readonly type: "tool.progressed"; readonly callId: string; readonly data: Json; readonly display?: Json }
  /** An event of the sub-agent behind a call. Its own thread holds the stored copy. */
  | { readonly type: "subagent.relayed"; readonly callId: string; readonly event: RunEvent }
);

export type RunEvent = JournalEvent | LiveEvent;

export function isJournalled(event: RunEvent): event is JournalEvent {
  return "seq" in event;
}
