import type { Span, SpanKind } from "../run/spans.ts";
import type { Tone } from "../ui/tone.ts";

export const SPAN_TONES: Readonly<Record<SpanKind, Tone>> = {
  model: "model",
  tool: "tool",
  compaction: "plain",
  wait: "wait",
};

export function toneOfSpan({ kind, failed }: Span): Tone {
  return failed ? "bad" : SPAN_TONES[kind];
}
