// Written by `npm run events` from the types in core/events.ts. Do not edit.
import { z } from "zod";
import type { EventType } from "../../core/index.ts";
import * as v from "./values.ts";

const stamp = { threadId: v.id, runId: v.id, seq: v.whole, at: v.time, callId: v.absent, usage: v.absent };
const Part = z.discriminatedUnion("type", [z.looseObject({ type: z.literal(["text"]), text: z.string(), untrusted: z.boolean().optional(), source: z.string().optional(), note: z.literal(["date", "hint", "memory", "runtime", "summary"]).optional() }), z.looseObject({ type: z.literal(["image"]), url: v.imageUrl, untrusted: z.boolean().optional(), source: z.string().optional() })]);
const Limits = z.looseObject({ steps: v.amount, callsPerStep: v.amount, childCalls: v.amount.optional(), tokens: v.amount.optional(), cost: v.amount.optional(), costUsd: v.amount.optional(), seconds: v.amount.optional() });
const RunPolicy = z.looseObject({ allowTools: z.array(z.string()).optional(), readOnly: z.boolean().optional(), dryRun: z.boolean().optional(), confirmWrites: z.boolean().optional(), confirmTools: z.array(z.string()).optional(), autoApprove: z.array(z.string()).optional() });
const ToolDefinition = z.looseObject({ name: z.string(), description: z.string(), inputSchema: z.record(z.string(), z.unknown()) });
const ClientTerms = z.looseObject({ tools: z.array(ToolDefinition).optional(), toolChoice: z.union([z.literal(["required"]), z.looseObject({ tool: z.string() })]).optional(), outputSchema: z.record(z.string(), z.unknown()).optional() });
const StandingWrite = z.looseObject({ call: z.string(), result: z.string().optional(), tool: z.string(), input: z.string(), outcome: z.literal(["done", "unknown"]) });
const Withdrawal = z.looseObject({ runId: v.id, from: v.amount, writes: z.array(StandingWrite), summarised: z.boolean().optional() });
const TaintSource = z.looseObject({ kind: z.literal(["input", "memory", "tool"]), name: z.string(), runId: v.id, callId: v.callId.optional() });
const ReadCall = z.looseObject({ providerId: z.string().optional(), tool: z.string(), input: v.members, problem: z.string().optional(), providerData: v.json.optional() });
const Attachment = z.looseObject({ name: z.string(), mediaType: v.mediaType, data: z.string() });
const Observation = z.discriminatedUnion("ok", [z.looseObject({ tool: z.string(), ok: z.literal([true]), data: v.json, hint: z.string().optional(), attachments: z.array(Attachment).optional() }), z.looseObject({ tool: z.string(), ok: z.literal([false]), code: z.literal(["cancelled", "denied", "expired", "failed", "invalid_input", "invalid_output", "not_allowed", "not_run", "out_of_order", "outcome_unknown", "timeout", "unavailable", "unknown_tool"]), error: z.string(), hint: z.string().optional() })]);
const EarlierMessage = z.discriminatedUnion("role", [z.looseObject({ role: z.literal(["system", "user"]), parts: z.array(Part) }), z.looseObject({ role: z.literal(["assistant"]), text: z.string(), reasoning: z.string().optional(), calls: z.array(ReadCall) }), z.looseObject({ role: z.literal(["tool"]), observation: Observation, shownChars: v.whole.optional() })]);
const Reason = z.looseObject({ code: z.string(), message: z.string(), facts: v.members.optional() });
const ToolSpec = z.looseObject({ effect: z.literal(["fetch", "read", "write"]), approval: z.literal(["always", "function", "never", "unless-tainted"]), approver: z.literal(["operator", "user"]).optional(), trusted: z.boolean().optional(), idempotent: z.boolean().optional(), requires: z.array(z.string()).optional(), returnDirect: z.boolean().optional(), cancelSiblings: z.boolean().optional(), approvalTimeoutMs: v.amount.optional(), uses: z.array(z.string()).optional(), childWrites: z.boolean().optional(), hidden: z.boolean().optional(), deferred: z.boolean().optional(), forDeferred: z.boolean().optional(), kind: z.literal(["agent", "external", "fallback", "question"]).optional(), handsTo: z.string().optional(), name: z.string(), description: z.string(), inputSchema: z.record(z.string(), z.unknown()) });
const ModelInfo = z.looseObject({ id: z.string(), address: z.string().optional(), ownAddress: z.boolean().optional(), keyProof: z.string().optional(), contextWindow: v.amount.optional(), maxOutputTokens: v.amount.optional(), protocol: z.literal(["native", "react"]).optional(), startsInReasoning: z.boolean().optional(), readsControlTokens: z.boolean().optional() });
const OutputConfig = z.looseObject({ schema: z.record(z.string(), z.unknown()), retries: v.amount, fallback: v.json.optional() });
const AgentConfig = z.looseObject({ name: z.string(), owner: z.string().optional(), instructions: z.string(), tools: z.array(ToolSpec), models: z.array(ModelInfo), protocol: z.literal(["auto", "native", "react"]), output: OutputConfig.optional(), allowHosts: z.array(z.string()).optional() });
const RecalledMemory = z.looseObject({ id: z.string(), text: z.string(), tainted: z.boolean().optional() });
const ExampleCall = z.looseObject({ tool: z.string(), input: v.members, result: v.json, thought: z.string().optional() });
const Example = z.looseObject({ task: z.string(), calls: z.array(ExampleCall), answer: z.string() });
const ToolChoice = z.union([z.literal(["required"]), z.literal(["none"]), z.looseObject({ tool: z.string() })]);
const RequestSettings = z.looseObject({ temperature: v.amount.optional(), maxOutputTokens: v.amount.optional(), thinking: z.union([v.amount, z.literal([false]), z.literal([true])]).optional() });
const StepControl = z.looseObject({ tools: z.array(z.string()).optional(), toolChoice: ToolChoice.optional(), model: ModelInfo.optional(), modelSettings: RequestSettings.optional() });
const Usage = z.looseObject({ inputTokens: v.amount, outputTokens: v.amount, cachedTokens: v.amount.optional(), cacheWriteTokens: v.amount.optional(), reasoningTokens: v.amount.optional(), costUsd: v.amount.optional(), costIn: z.record(z.string(), v.amount).optional(), unpricedTokens: v.amount.optional(), estimated: z.boolean().optional() });
const ReplyFault = z.looseObject({ code: z.literal(["cut_off", "empty", "invented_result", "no_answer", "repeating", "unparsed"]), message: z.string() });
const Reply = z.looseObject({ text: z.string(), reasoning: z.string().optional(), calls: z.array(ReadCall), repairs: z.array(Reason).optional(), fault: ReplyFault.optional(), usage: Usage, repairUsage: Usage.optional(), firstTokenMs: v.amount.optional(), providerData: v.json.optional() });
const ImageRef = z.looseObject({ seq: v.whole, index: v.whole });
const Verdict = z.discriminatedUnion("ok", [z.looseObject({ ok: z.literal([true]), input: v.members.optional(), address: z.string().optional(), addressGiven: z.boolean().optional(), needsApproval: z.boolean().optional(), mustAsk: z.boolean().optional(), changed: z.array(z.literal(["approver", "input", "preview"])).optional() }), z.looseObject({ ok: z.literal([false]), code: z.literal(["denied", "invalid_input", "unavailable"]), problem: z.string() })]);
const TaintedValue = z.looseObject({ path: z.string(), value: z.string(), source: TaintSource });
const Pending = z.discriminatedUnion("type", [z.looseObject({ id: v.callId, request: v.whole, tool: z.string(), input: v.members, approver: z.literal(["operator", "user"]), masked: z.record(z.string(), z.string()).optional(), type: z.literal(["approval"]), why: z.string(), code: z.literal(["always", "changed", "composed_address", "fork", "instructions", "repeat", "rule", "tainted"]).optional(), expiresAt: v.amount.optional(), changed: z.array(z.literal(["approver", "input", "preview"])).optional(), validated: v.json.optional(), address: z.string().optional(), preview: z.string().optional(), taintedBy: z.array(TaintSource).optional(), taintedValues: z.array(TaintedValue).optional() }), z.looseObject({ id: v.callId, request: v.whole, tool: z.string(), input: v.members, approver: z.literal(["operator", "user"]), masked: z.record(z.string(), z.string()).optional(), type: z.literal(["question"]), question: z.string() }), z.looseObject({ id: v.callId, request: v.whole, tool: z.string(), input: v.members, approver: z.literal(["operator", "user"]), masked: z.record(z.string(), z.string()).optional(), type: z.literal(["input"]), name: z.string(), schema: z.record(z.string(), z.unknown()).optional(), expiresAt: v.amount.optional(), problem: z.string().optional() }), z.looseObject({ id: v.callId, request: v.whole, tool: z.string(), input: v.members, approver: z.literal(["operator", "user"]), masked: z.record(z.string(), z.string()).optional(), type: z.literal(["unknown_outcome"]), why: z.string(), code: z.literal(["error", "process_stopped", "timeout"]).optional() }), z.looseObject({ id: v.callId, request: v.whole, tool: z.string(), input: v.members, approver: z.literal(["operator", "user"]), masked: z.record(z.string(), z.string()).optional(), type: z.literal(["code_changed"]), why: z.string() })]);
const Spent = z.looseObject({ steps: v.whole, usage: Usage });
const WriteMade = z.looseObject({ tool: z.string(), input: z.string(), outcome: z.literal(["done", "unknown"]) });
const Decision = z.discriminatedUnion("type", [z.looseObject({ type: z.literal(["approve"]), input: v.members.optional(), remember: z.literal(["host", "tool"]).optional() }), z.looseObject({ type: z.literal(["deny"]), reason: z.string().optional() }), z.looseObject({ type: z.literal(["answer"]), text: z.string() }), z.looseObject({ type: z.literal(["input"]), data: v.json }), z.looseObject({ type: z.literal(["happened"]), result: v.json.optional() }), z.looseObject({ type: z.literal(["retry"]) })]);

export const EVENT_CHECKS: Readonly<Record<EventType, z.ZodType>> = {
  "run.started": z.looseObject({ ...stamp, agent: z.string(), agentId: z.string().optional(), queued: z.boolean().optional(), writtenBy: z.literal(["model"]).optional(), input: z.array(Part), fromInbox: z.boolean().optional(), limits: Limits, today: z.string(), time: z.string().optional(), timeZone: z.string().optional(), fence: z.string().optional(), userId: v.id.optional(), context: v.json.optional(), policy: RunPolicy.optional(), client: ClientTerms.optional(), replaces: Withdrawal.optional(), labels: z.array(z.string()).optional(), background: z.boolean().optional(), parent: z.looseObject({ runId: v.id, callId: v.callId, taint: z.array(TaintSource) }).optional(), traceparent: z.string().optional(), copyOf: v.id.optional(), firstUserId: z.string().optional(), importedFrom: z.string().optional() }),
  "history.added": z.looseObject({ ...stamp, message: EarlierMessage }),
  "history.ended": z.looseObject({ ...stamp, messages: v.amount }),
  "run.resumed": z.looseObject({ ...stamp, limits: z.looseObject({ steps: v.amount.optional(), callsPerStep: v.amount.optional(), childCalls: v.amount.optional(), tokens: v.amount.optional(), cost: v.amount.optional(), costUsd: v.amount.optional(), seconds: v.amount.optional() }).optional(), queued: z.boolean().optional(), fence: z.string().optional() }),
  "run.forked": z.looseObject({ ...stamp, from: v.id, step: v.whole, model: z.string().optional(), instructions: z.string().optional(), edited: v.callId.optional() }),
  "run.interrupted": z.looseObject({ ...stamp, cause: z.literal(["cancelled", "seconds", "superseded"]) }),
  "run.finished": z.looseObject({ ...stamp, status: z.literal(["cancelled", "completed", "failed", "stopped", "waiting"]), reason: Reason.optional(), output: v.json.optional(), fallback: z.boolean().optional(), masked: z.record(z.string(), z.string()).optional(), wakeAt: v.amount.optional(), nextRunId: z.string().optional() }),
  "agent.configured": z.looseObject({ ...stamp, config: AgentConfig }),
  "agent.handedOff": z.looseObject({ ...stamp, from: z.string(), to: z.string() }),
  "message.received": z.looseObject({ ...stamp, id: z.string(), input: z.array(Part), by: z.string().optional() }),
  "memory.recalled": z.looseObject({ ...stamp, memories: z.array(RecalledMemory) }),
  "hint.added": z.looseObject({ ...stamp, text: z.string() }),
  "examples.chosen": z.looseObject({ ...stamp, examples: z.array(Example) }),
  "step.started": z.looseObject({ ...stamp, step: v.whole, last: z.boolean().optional(), now: z.string().optional(), order: z.array(v.amount).optional(), control: StepControl.optional() }),
  "context.overflowed": z.looseObject({ ...stamp, model: z.string(), tokens: v.amount, budget: v.amount }),
  "context.compacted": z.looseObject({ ...stamp, strategy: z.literal(["mask", "slide", "summary"]), through: v.whole, summary: z.string().optional(), index: z.string().optional(), tokensBefore: v.amount, tokensAfter: v.amount, usage: Usage.optional() }),
  "context.kept": z.looseObject({ ...stamp, model: z.string() }),
  "model.requested": z.looseObject({ ...stamp, model: z.string(), protocol: z.literal(["native", "react"]) }),
  "model.failed": z.looseObject({ ...stamp, model: z.string(), reason: Reason, retryInMs: v.amount.optional(), usage: Usage.optional(), contextWindow: v.amount.optional() }),
  "model.interrupted": z.looseObject({ ...stamp, text: z.string(), reasoning: z.string().optional(), usage: Usage }),
  "model.unreadable": z.looseObject({ ...stamp, text: z.string(), reply: Reply }),
  "model.replied": z.looseObject({ ...stamp, text: z.string(), reasoning: z.string().optional(), calls: z.array(ReadCall), repairs: z.array(Reason).optional(), fault: ReplyFault.optional(), usage: Usage, repairUsage: Usage.optional(), firstTokenMs: v.amount.optional(), providerData: v.json.optional() }),
  "aside.requested": z.looseObject({ ...stamp, model: z.string(), purpose: z.string() }),
  "aside.finished": z.looseObject({ ...stamp, model: z.string(), purpose: z.string(), usage: Usage.optional(), reason: Reason.optional() }),
  "images.omitted": z.looseObject({ ...stamp, images: z.array(ImageRef) }),
  "protocol.switched": z.looseObject({ ...stamp, model: z.string(), protocol: z.literal(["native", "react"]), why: z.string() }),
  "output.checked": z.union([z.looseObject({ ...stamp, value: v.json, problem: v.absent }), z.looseObject({ ...stamp, problem: z.string(), value: v.absent })]),
  "note.added": z.looseObject({ ...stamp, text: z.string() }),
  "loop.noticed": z.looseObject({ ...stamp, message: z.string(), tools: z.array(z.string()).optional() }),
  "warning.raised": z.looseObject({ ...stamp, code: z.string(), message: z.string(), facts: v.members.optional() }),
  "timer.fired": z.looseObject({ ...stamp, wakeAt: v.amount }),
  "tool.called": z.looseObject({ ...stamp, callId: v.callId, parentId: v.callId, tool: z.string(), input: v.members, kind: z.literal(["once", "sleep", "waitFor"]).optional(), key: z.string().optional(), own: z.array(z.string()).optional() }),
  "tool.rejoined": z.looseObject({ ...stamp, callId: v.callId }),
  "tool.closing": z.looseObject({ ...stamp, callId: v.callId, why: z.string() }),
  "tool.diverged": z.looseObject({ ...stamp, callId: v.callId, why: z.string() }),
  "tool.checked": z.looseObject({ ...stamp, callId: v.callId, verdict: Verdict }),
  "tool.started": z.looseObject({ ...stamp, callId: v.callId, repeatable: z.boolean(), childRunId: v.id.optional() }),
  "tool.retried": z.looseObject({ ...stamp, callId: v.callId, error: z.string(), retryInMs: v.amount }),
  "tool.replaced": z.looseObject({ ...stamp, callId: v.callId, tool: z.string(), error: z.string() }),
  "tool.suspended": z.looseObject({ ...stamp, callId: v.callId, pending: z.array(Pending).optional(), wakeAt: v.amount.optional(), spent: Spent.optional(), writes: z.array(WriteMade).optional() }),
  "tool.finished": z.looseObject({ ...stamp, callId: v.callId, shownChars: v.whole.optional(), display: v.json.optional(), flagged: z.array(z.string()).optional(), redacted: z.record(z.string(), v.amount).optional(), rehearsed: z.boolean().optional(), spent: Spent.optional(), writes: z.array(WriteMade).optional(), observation: Observation, untrusted: z.boolean().optional(), returnDirect: z.boolean().optional() }),
  "tool.reported": z.looseObject({ ...stamp, ofRun: v.id, callId: v.callId, shownChars: v.whole.optional(), display: v.json.optional(), flagged: z.array(z.string()).optional(), redacted: z.record(z.string(), v.amount).optional(), rehearsed: z.boolean().optional(), spent: Spent.optional(), writes: z.array(WriteMade).optional(), observation: Observation, untrusted: z.boolean().optional(), returnDirect: z.boolean().optional() }),
  "approval.requested": z.looseObject({ ...stamp, callId: v.callId, why: z.string(), code: z.literal(["always", "changed", "composed_address", "fork", "instructions", "repeat", "rule", "tainted"]).optional(), expiresAt: v.amount.optional(), changed: z.array(z.literal(["approver", "input", "preview"])).optional(), validated: v.json.optional(), address: z.string().optional(), preview: z.string().optional(), taintedBy: z.array(TaintSource).optional(), taintedValues: z.array(TaintedValue).optional(), approver: z.literal(["operator", "user"]).optional(), input: v.members.optional(), masked: z.record(z.string(), z.string()).optional() }),
  "approval.granted": z.looseObject({ ...stamp, callId: v.callId, rule: z.string() }),
  "question.asked": z.looseObject({ ...stamp, callId: v.callId, question: z.string() }),
  "input.requested": z.looseObject({ ...stamp, callId: v.callId, name: z.string(), schema: z.record(z.string(), z.unknown()).optional(), expiresAt: v.amount.optional(), problem: z.string().optional(), approver: z.literal(["operator", "user"]).optional(), input: v.members.optional(), masked: z.record(z.string(), z.string()).optional() }),
  "timer.set": z.looseObject({ ...stamp, callId: v.callId, wakeAt: v.amount }),
  "outcome.lost": z.looseObject({ ...stamp, callId: v.callId, why: z.string(), code: z.literal(["error", "process_stopped", "timeout"]).optional(), approver: z.literal(["operator", "user"]).optional(), input: v.members.optional(), masked: z.record(z.string(), z.string()).optional() }),
  "decision.made": z.looseObject({ ...stamp, callId: v.callId, decision: Decision, by: z.string().optional() }),
};
