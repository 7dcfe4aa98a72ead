import { z } from "zod";
import type { EventType } from "../../core/index.ts";

// Members that are not named here pass through, since a later release may add some without a new format.
const { looseObject: object, array: list } = z;

const text = z.string();
const flag = z.boolean().optional();
const amount = z.number().nonnegative();
const whole = z.int().nonnegative();
const json = z.unknown().refine((value) => value !== undefined, "Invalid input: expected a value");
const members = z.record(text, z.unknown());
export const id = text.regex(/^[^\p{Cc}\p{Cs}]{1,1000}$/u, "Invalid input: expected an id");
const callId = text.regex(
  /^\d{1,9}(\.\d{1,9})+(\/\d{1,9}(\.\d{1,9})+)*$/,
  'Invalid input: expected a call id, such as "2.1"',
);
const protocol = z.enum(["native", "react"]);
const approver = z.enum(["user", "operator"]);
const reason = object({ code: text, message: text });
const LATEST_DATE = 8.64e15;

function optional<Shape extends Record<string, z.ZodType>>(shape: Shape): Record<string, z.ZodType> {
  return Object.fromEntries(Object.entries(shape).map(([name, type]) => [name, type.optional()]));
}

const usage = object({
  ...{ inputTokens: amount, outputTokens: amount, estimated: flag },
  ...optional({ cachedTokens: amount, cacheWriteTokens: amount, reasoningTokens: amount, costUsd: amount }),
});
const spent = object({ steps: whole, usage });
const someLimits = optional({ steps: amount, callsPerStep: amount, tokens: amount, costUsd: amount, seconds: amount });
const marks = { untrusted: flag, source: text.optional() };
const part = z.discriminatedUnion("type", [
  object({ type: z.literal("text"), text, ...marks }),
  object({ type: z.literal("image"), url: text.regex(/^(https?:|data:image\/)/), ...marks }),
]);
const taintSource = object({
  kind: z.enum(["tool", "input", "memory"]),
  name: text,
  runId: id,
  callId: text.optional(),
});

const toolSpec = object({
  ...{ name: text, description: text, inputSchema: members },
  effect: z.enum(["read", "fetch", "write"]),
  approval: z.enum(["always", "unless-tainted", "never", "function"]),
  ...{ trusted: flag, idempotent: flag, returnDirect: flag, cancelSiblings: flag },
  ...optional({ approver, requires: list(text), kind: z.enum(["question", "external", "agent", "fallback"]) }),
});
const config = object({
  ...{ name: text, instructions: text, tools: list(toolSpec) },
  models: list(
    object({
      id: text,
      ownAddress: flag,
      readsControlTokens: flag,
      ...optional({ address: text, keyProof: text, contextWindow: amount, maxOutputTokens: amount, protocol }),
    }),
  ),
  protocol: z.enum(["auto", "native", "react"]),
  ...optional({ output: object({ schema: members, retries: amount }), allowHosts: list(text) }),
});

const hint = text.optional();
const observation = z.discriminatedUnion("ok", [
  object({ ok: z.literal(true), tool: text, data: json, hint }),
  object({ ok: z.literal(false), tool: text, code: text, error: text, hint }),
]);
const result = {
  ...{ callId, observation, untrusted: flag, returnDirect: flag, rehearsed: flag },
  ...optional({ shownChars: whole, flagged: list(text), redacted: z.record(text, amount), spent }),
};
const changed = list(z.enum(["input", "preview", "approver"])).optional();
const masked = z.record(text, text).optional();
const shown = { masked, ...optional({ approver, input: members }) };
const approval = {
  ...{ why: text, changed },
  ...optional({ address: text, preview: text, taintedBy: list(taintSource) }),
  taintedValues: list(object({ path: text, value: text, source: taintSource })).optional(),
};
const asked = { id: callId, request: whole, tool: text, input: members, approver, masked };
const pending = z.discriminatedUnion("type", [
  object({ ...asked, type: z.literal("approval"), ...approval }),
  object({ ...asked, type: z.literal("question"), question: text }),
  object({ ...asked, type: z.enum(["unknown_outcome", "code_changed"]), why: text }),
  object({ ...asked, type: z.literal("input"), name: text }),
]);
const decision = z.discriminatedUnion("type", [
  object({ type: z.literal("approve"), input: members.optional() }),
  object({ type: z.literal("deny") }),
  object({ type: z.literal("input"), data: json }),
  object({ type: z.literal("answer"), text }),
  object({ type: z.enum(["happened", "retry"]) }),
]);
const verdict = z.discriminatedUnion("ok", [
  object({ ok: z.literal(true), needsApproval: flag, changed, ...optional({ input: members, address: text }) }),
  object({ ok: z.literal(false), code: z.enum(["invalid_input", "denied", "unavailable"]), problem: text }),
]);
const example = object({
  ...{ task: text, answer: text },
  calls: list(object({ tool: text, input: members, result: json, thought: text.optional() })),
});

const MEMBERS: Readonly<Record<EventType, Record<string, z.ZodType>>> = {
  "run.started": {
    ...{ agent: text, input: list(part), today: text, queued: flag },
    ...optional({ agentId: text, writtenBy: z.literal("model"), time: text, timeZone: text, fence: text }),
    limits: object({ ...someLimits, steps: amount, callsPerStep: amount }),
    ...optional({ userId: id, traceparent: text, copyOf: id }),
    policy: object({ allowTools: list(text).optional(), readOnly: flag, dryRun: flag, confirmWrites: flag }).optional(),
    parent: object({ runId: id, callId, taint: list(taintSource) }).optional(),
  },
  "run.resumed": { limits: object(someLimits).optional(), queued: flag, fence: text.optional() },
  "run.forked": { from: id, step: whole, ...optional({ model: text, instructions: text, edited: callId }) },
  "run.interrupted": { cause: z.enum(["cancelled", "superseded", "seconds"]) },
  "run.finished": {
    status: z.enum(["completed", "waiting", "stopped", "cancelled", "failed"]),
    ...{ reason: reason.optional(), fallback: flag, masked },
  },
  "agent.configured": { config },
  "memory.recalled": { memories: list(object({ id: text, text, tainted: flag })) },
  "examples.chosen": { examples: list(example) },
  "context.compacted": {
    ...{ strategy: z.enum(["mask", "summary", "slide"]), through: whole, tokensBefore: amount, tokensAfter: amount },
    ...optional({ summary: text, index: text, usage }),
  },
  "context.overflowed": { model: text, tokens: amount, budget: amount },
  "context.kept": { model: text },
  "model.unreadable": { text, reply: members },
  "timer.set": { callId, wakeAt: amount },
  "timer.fired": { wakeAt: amount },
  "tool.called": { callId, parentId: callId, tool: text, input: members },
  "tool.rejoined": { callId },
  "tool.closing": { callId, why: text },
  "tool.diverged": { callId, why: text },
  "input.requested": { callId, name: text, ...shown },
  "step.started": { step: whole, last: flag, now: text.optional() },
  "model.requested": { model: text, protocol },
  "model.failed": { model: text, reason, ...optional({ retryInMs: amount, usage, contextWindow: amount }) },
  "model.interrupted": { text, usage, reasoning: text.optional() },
  "aside.requested": { model: text, purpose: text },
  "aside.finished": { model: text, purpose: text, ...optional({ usage, reason }) },
  "images.omitted": { images: list(object({ seq: whole, index: whole })) },
  "model.replied": {
    ...{ text, usage },
    calls: list(object({ tool: text, input: members, ...optional({ providerId: text, problem: text }) })),
    ...optional({ reasoning: text, repairs: list(reason), fault: reason, repairUsage: usage, firstTokenMs: amount }),
  },
  "protocol.switched": { model: text, protocol, why: text },
  "output.checked": { problem: text.optional() },
  "hint.added": { text },
  "note.added": { text },
  "loop.noticed": { message: text },
  "warning.raised": { code: text, message: text },
  "tool.checked": { callId, verdict },
  "tool.started": { callId, repeatable: z.boolean(), childRunId: id.optional() },
  "tool.retried": { callId, error: text, retryInMs: amount },
  "tool.replaced": { callId, tool: text, error: text },
  "tool.suspended": { callId, ...optional({ pending: list(pending), spent }) },
  "tool.finished": result,
  "tool.reported": { ...result, ofRun: id },
  "approval.requested": { callId, ...approval, ...shown },
  "question.asked": { callId, question: text },
  "outcome.lost": { callId, why: text, ...shown },
  "decision.made": { callId, decision, by: text.optional() },
};

const stamp = { threadId: id, runId: id, seq: whole, at: whole.max(LATEST_DATE) };

export const EVENT_SHAPES: ReadonlyMap<unknown, z.ZodType> = new Map(
  Object.entries(MEMBERS).map(([type, shape]) => [type, object({ ...stamp, ...shape })]),
);

/** What is wrong with a value, if anything, with the path of the member at fault. */
export function problemWith(value: unknown, shape: z.ZodType): string | undefined {
  const [issue] = shape.safeParse(value).error?.issues ?? [];
  return issue && `${issue.path.join(".") || "it"} is wrong. ${issue.message}.`;
}
