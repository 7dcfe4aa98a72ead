import type { Attributes, Histogram, Meter, SpanContext } from "@opentelemetry/api";
import { costsOf, type Json, type Part, type Reading, sliceText, type Usage } from "../core/index.ts";

// The names and shapes of OpenTelemetry's conventions for generative AI.

const PROVIDER_NAMES = new Map([
  ["azure", "azure.ai.openai"],
  ["gemini", "gcp.gemini"],
  ["google", "gcp.gemini"],
  ["mistral", "mistral_ai"],
  ["amazon-bedrock", "aws.bedrock"],
  ["xai", "x_ai"],
]);
/** A collector refuses a whole batch for one span that is too large. */
const LONGEST_CONTENT = 16_000;
const TRACEPARENT = /^(?!ff)[\da-f]{2}-(?!0{32})([\da-f]{32})-(?!0{16})([\da-f]{16})-([\da-f]{2})(?:-|$)/;

export interface Instruments {
  readonly tokens: Histogram;
  readonly duration: Histogram;
}

export function instrumentsOf(meter: Meter): Instruments {
  const buckets = (first: number, factor: number): { explicitBucketBoundaries: number[] } => ({
    explicitBucketBoundaries: Array.from({ length: 14 }, (_, power) => first * factor ** power),
  });
  return {
    tokens: meter.createHistogram("gen_ai.client.token.usage", { unit: "{token}", advice: buckets(1, 4) }),
    duration: meter.createHistogram("gen_ai.client.operation.duration", { unit: "s", advice: buckets(0.01, 2) }),
  };
}

export function modelAttributes(id: string): { "gen_ai.provider.name": string; "gen_ai.request.model": string } {
  const [provider = "", ...name] = id.split("/");
  return {
    "gen_ai.provider.name": PROVIDER_NAMES.get(provider) ?? provider,
    "gen_ai.request.model": name.join("/") || id,
  };
}

export function usageAttributes(usage: Usage): Attributes {
  const costs = Object.entries(costsOf(usage)).map(([code, cost]) => [
    `glassloop.usage.cost_${code.toLowerCase()}`,
    cost,
  ]);
  return {
    "gen_ai.usage.input_tokens": usage.inputTokens,
    "gen_ai.usage.output_tokens": usage.outputTokens,
    "gen_ai.usage.cache_read.input_tokens": usage.cachedTokens,
    "gen_ai.usage.cache_write.input_tokens": usage.cacheWriteTokens,
    "gen_ai.usage.reasoning.output_tokens": usage.reasoningTokens,
    ...Object.fromEntries(costs),
    "glassloop.usage.unpriced_tokens": usage.unpricedTokens,
    "glassloop.usage.estimated": usage.estimated,
  };
}

export function finishReasonOf({ calls, fault }: Reading): string {
  if (fault?.code === "cut_off") return "length";
  return calls.length > 0 ? "tool_call" : "stop";
}

export function contentOf(value: Json | undefined): string {
  return shortened(typeof value === "string" ? value : (JSON.stringify(value) ?? ""));
}

export function inputMessages(input: readonly Part[]): string {
  const parts = input.map((part) => textPart(part.type === "text" ? part.text : "[image]"));
  return JSON.stringify([{ role: "user", parts }]);
}

export function outputMessages(reply: Reading): string {
  const parts = [
    ...(reply.reasoning ? [{ ...textPart(reply.reasoning), type: "reasoning" }] : []),
    ...(reply.text ? [textPart(reply.text)] : []),
    ...reply.calls.map(({ providerId: id, tool, input }) => ({
      type: "tool_call",
      id,
      name: tool,
      arguments: contentOf(input),
    })),
  ];
  return JSON.stringify([{ role: "assistant", parts, finish_reason: finishReasonOf(reply) }]);
}

export function remoteParent(traceparent = ""): SpanContext | undefined {
  const [, traceId, spanId, flags = ""] = TRACEPARENT.exec(traceparent.trim()) ?? [];
  return traceId && spanId ? { traceId, spanId, traceFlags: Number.parseInt(flags, 16), isRemote: true } : undefined;
}

function textPart(text: string): object {
  return { type: "text", content: shortened(text) };
}

function shortened(text: string): string {
  return text.length > LONGEST_CONTENT ? `${sliceText(text, 0, LONGEST_CONTENT)}…` : text;
}
