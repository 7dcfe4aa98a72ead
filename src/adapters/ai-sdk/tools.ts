import type { Schema, StandardSchema } from "../../core/index.ts";
import { type JsonObject, messageOf, type Tool, ToolError, UsageError } from "../../core/index.ts";
import type { ToolOverrides } from "../../tools/mcp/config.ts";
import { loadPeer } from "../../tools/peer.ts";
import { outsideSchema, validatorOf } from "../../tools/schema.ts";
import { tool } from "../../tools/tool.ts";
import { type OverridesByName, overridesFor, resultOfBlocks } from "../foreign-tools.ts";

/** The part of an AI SDK tool that is used, as versions 5 to 7 have it. */
export interface AiSdkTool {
  readonly description?: unknown;
  readonly inputSchema?: unknown;
  readonly needsApproval?: unknown;
  readonly execute?: (input: never, options: never) => unknown;
  readonly toModelOutput?: (output: never) => unknown;
}

/** What the SDK's `jsonSchema()` and `zodSchema()` make. */
interface SdkSchema {
  readonly jsonSchema: JsonObject | PromiseLike<JsonObject>;
  validate?(value: unknown): Checked | PromiseLike<Checked>;
}

type Checked = { readonly success: true; readonly value: unknown } | { readonly success: false; readonly error: Error };

/** An AI SDK tool set as our tools. Each is a write with untrusted output unless `overrides` says otherwise. */
export async function fromAiSdkTools(
  tools: Readonly<Record<string, AiSdkTool>>,
  overrides: OverridesByName = {},
): Promise<Tool[]> {
  if (Array.isArray(tools) || typeof tools.execute === "function") {
    throw new UsageError("fromAiSdkTools takes tools by name, such as { weather }.");
  }
  const given = overridesFor(Object.keys(tools), overrides);
  return Promise.all(Object.entries(tools).map(([name, foreign]) => toolOf(name, foreign, given.get(name))));
}

async function toolOf(name: string, foreign: AiSdkTool, overrides: ToolOverrides = {}): Promise<Tool> {
  const description = overrides.description ?? foreign.description ?? "";
  if (typeof description !== "string") throw new UsageError(`Give the tool ${name} a fixed description in overrides.`);
  const toModelOutput = foreign.toModelOutput && (await modelOutputOf(foreign));
  const definition = {
    name,
    // A function here needs the SDK's messages, which we do not have, so the tool always asks for approval.
    approval: foreign.needsApproval ? ("always" as const) : undefined,
    ...overrides,
    description,
    input: (await schemaOf(foreign.inputSchema)) as Record<string, unknown>,
  };
  // The SDK leaves such a tool to the user's browser.
  if (!foreign.execute) return tool({ effect: "read", approver: "user", ...definition });
  return tool({
    effect: "write",
    ...definition,
    run: async (input, { signal: abortSignal, idempotencyKey: toolCallId, context, locals, progress }) => {
      const options = { toolCallId, messages: [], abortSignal, context, experimental_context: context, locals };
      // What `toModelOutput` keeps out of a result must not reach a watcher, who may be another model.
      const report = toModelOutput ? (): void => {} : progress;
      const output = await lastOf(foreign.execute?.(input as never, options as never), report);
      return toModelOutput ? toModelOutput({ toolCallId, input, output }) : output;
    },
  });
}

async function schemaOf(schema: unknown): Promise<Schema> {
  if (!schema) return { type: "object", properties: {} };
  const standard = (schema as Partial<StandardSchema>)["~standard"];
  if (standard?.jsonSchema) return schema as StandardSchema;
  // Only the SDK can write Zod 3 as JSON Schema.
  if (standard) return standardFrom((await aiSdk()).asSchema(schema as never) as SdkSchema);
  return typeof schema === "function" ? schemaOf(schema()) : standardFrom(schema as SdkSchema);
}

async function standardFrom(schema: SdkSchema): Promise<Schema> {
  const json = await schema.jsonSchema;
  const check = validatorOf(outsideSchema(json));
  const validate: StandardSchema["~standard"]["validate"] = async (value) => {
    const own = await schema.validate?.(value);
    if (own?.success) return { value: own.value };
    // When both checks fail, our message is reported, because it is shorter than the SDK's.
    const checked = await check(value);
    if (!checked.ok) return { issues: [{ message: checked.problem }] };
    return own ? { issues: [{ message: messageOf(own.error) }] } : { value };
  };
  return { "~standard": { validate, jsonSchema: { input: () => json } } };
}

/** A tool that streams gives its result last. */
async function lastOf(returned: unknown, progress: (value: unknown) => void): Promise<unknown> {
  if (!(Symbol.asyncIterator in Object(returned))) return returned;
  let last: unknown;
  for await (last of returned as AsyncIterable<unknown>) progress(last);
  return last;
}

/** An author may use `toModelOutput` to keep part of a result from the model, so it is never skipped. */
async function modelOutputOf(foreign: AiSdkTool): Promise<(call: Record<string, unknown>) => Promise<unknown>> {
  // Version 5 passes the bare output. Nothing on a tool says which version it was written for.
  const takesCall = "ToolLoopAgent" in (await aiSdk());
  return async (call) => {
    const shown = await foreign.toModelOutput?.((takesCall ? call : call.output) as never);
    const { type, value, reason } = shown as { type: string; value?: unknown; reason?: string };
    if (type === "content") return resultOfBlocks(value as JsonObject[]);
    if (type === "text" || type === "json") return value;
    throw new ToolError(typeof value === "string" ? value : (JSON.stringify(value) ?? reason ?? type));
  };
}

function aiSdk(): Promise<{ asSchema(schema: never): unknown }> {
  return loadPeer(import("ai"), "This AI SDK tool", "ai");
}
