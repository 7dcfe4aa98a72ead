import { z } from "zod";

export const id = z.string().min(1).max(200);
const object = z.record(z.string(), z.any());
const mark = { untrusted: z.boolean().optional(), source: z.string().optional() };

/** For a query or a path, where a number arrives as text. */
export function wholeNumber(least: number, most: number = 2 ** 31 - 1): z.ZodCoercedNumber {
  return z.coerce.number().int().min(least).max(most);
}

export const limits = z
  .strictObject({
    steps: z.int().positive(),
    callsPerStep: z.int().positive(),
    childCalls: z.int().positive(),
    tokens: z.int().positive(),
    cost: z.number().positive(),
    costUsd: z.number().positive(),
    seconds: z.number().positive(),
  })
  .partial();

const part = z.discriminatedUnion("type", [
  z.strictObject({ type: z.literal("text"), text: z.string(), ...mark }),
  z.strictObject({ type: z.literal("image"), url: z.string(), ...mark }),
  z.strictObject({
    type: z.literal("file"),
    name: z.string().max(255),
    mediaType: z.string().max(255),
    data: z.string(),
  }),
]);

export const timeZone = z.string().max(100).describe("The user's, as an IANA name such as Asia/Shanghai");

const input = z.union([z.string(), z.array(part)], { error: "expected text, or a list of text and image parts" });

// Strict, so that a misspelt `readOnly` is refused rather than ignored.
export const chat = z.strictObject({
  input,
  threadId: id.optional(),
  limits: limits.optional(),
  allowTools: z.array(z.string()).optional(),
  readOnly: z.boolean().optional(),
  dryRun: z.boolean().optional(),
  timeZone: timeZone.optional(),
  userId: id.optional().describe("Another caller's is for operators only"),
  context: z.any().optional().describe("Operators only"),
  autoApprove: z.array(z.string()).optional().describe("Operators only. Each is TOOL or TOOL:GLOB."),
  labels: z.union([z.array(z.string()), z.record(z.string(), z.string())], { error: "expected strings" }).optional(),
  background: z.boolean().optional().describe("It gives way to other runs. The default is true with respond-async."),
});

export type Task = z.infer<typeof chat>;

export const message = z.strictObject({
  input,
  timeZone: timeZone.optional().describe("For the run that it starts, if it starts one"),
});

const request = z.int().optional().describe("The pending call's `request`, so that no later one is settled by mistake");

export const decision = z.discriminatedUnion("type", [
  z.strictObject({
    type: z.literal("approve"),
    input: object.optional(),
    remember: z.enum(["tool", "host"]).optional(),
    request,
  }),
  z.strictObject({ type: z.literal("deny"), reason: z.string().optional(), request }),
  z.strictObject({ type: z.literal("answer"), text: z.string(), request }),
  z.strictObject({ type: z.literal("input"), data: z.any(), request }),
  z.strictObject({ type: z.literal("happened"), result: z.any().optional(), request }),
  z.strictObject({ type: z.literal("retry"), request }),
]);

export const fork = z.strictObject({
  step: z.int().positive(),
  model: z.string().optional(),
  instructions: z.string().optional(),
  observation: z.strictObject({ callId: z.string(), data: z.any() }).optional(),
});

export const status = z.enum(["running", "completed", "waiting", "stopped", "cancelled", "failed"]);
export const memoryKind = z.enum(["preference", "fact", "exchange", "document"]);

// Replies are loose, because later releases may add fields.
export const reason = z.looseObject({ code: z.string(), message: z.string() });
export const usage = z.looseObject({
  inputTokens: z.number(),
  outputTokens: z.number(),
  cachedTokens: z.number().optional(),
  costUsd: z.number().optional(),
  costIn: z.record(z.string(), z.number()).optional().describe("The cost in other currencies"),
  unpricedTokens: z.number().optional().describe("Tokens that the cost leaves out"),
});
export const runRef = z.looseObject({ runId: id, threadId: id });

const pending = z.looseObject({
  id: z.string(),
  request: z.int(),
  type: z.enum(["approval", "question", "input", "unknown_outcome", "code_changed"]),
  tool: z.string(),
  input: object,
  approver: z.enum(["user", "operator"]),
  name: z.string().optional().describe("Of the input that it waits for"),
  schema: object.optional(),
  expiresAt: z.number().optional(),
});

const wakeAt = z.number().optional().describe("When a waiting run goes on by itself, in milliseconds since the epoch");

export const result = runRef.extend({
  status,
  reason: reason.optional(),
  output: z.any().optional(),
  cutOff: z.string().optional(),
  steps: z.array(
    z.looseObject({ number: z.int(), thought: z.string(), calls: z.array(object), observations: z.array(object) }),
  ),
  usage,
  pending: z.array(pending),
  activeAgent: z.string().optional().describe("Who has the thread now, if the agent can hand it off"),
  nextRunId: id.optional().describe("The run that has the messages which came too late for this one"),
  wakeAt,
  warnings: z.array(reason),
});

export const run = runRef.extend({
  agent: z.string(),
  task: z.string(),
  status,
  reason: reason.optional(),
  wakeAt,
  userId: id.optional(),
  labels: z.array(z.string()).optional(),
  background: z.boolean().optional(),
  parentRunId: id.optional(),
  forkedFrom: id.optional(),
  steps: z.int(),
  usage,
  startedAt: z.number(),
  updatedAt: z.number(),
});

export const runPage = z.looseObject({ runs: z.array(run), next: id.optional() });

export const eventPage = z.looseObject({
  events: z.array(runRef.extend({ type: z.string(), seq: z.int(), at: z.number() })),
  next: z.int().optional(),
});

export const memory = z.looseObject({
  id: z.string(),
  text: z.string(),
  kind: memoryKind,
  topic: z.string().optional(),
  source: z.string().optional(),
  tainted: z.boolean().optional(),
  at: z.number(),
  score: z.number().optional(),
});
