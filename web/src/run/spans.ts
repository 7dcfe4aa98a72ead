import { callIn } from "../core.ts";
import type { Chapter } from "./trace.ts";

export type SpanKind = "model" | "tool" | "compaction" | "wait";

/** A stretch of the run's working time. A wait takes up none of it, and has only its `ms`. */
export interface Span {
  readonly kind: SpanKind;
  readonly step: number;
  readonly name: string;
  readonly start: number;
  readonly end: number;
  readonly ms: number;
  readonly failed?: boolean;
  readonly firstTokenMs?: number;
}

const known = new WeakMap<Chapter, readonly Span[]>();

/** Each model attempt, tool execution, compaction and wait of one step, in order of their starts. */
export function spansOf(chapter: Chapter): readonly Span[] {
  const spans = known.get(chapter) ?? measure(chapter);
  known.set(chapter, spans);
  return spans;
}

function measure({ number, entries, step }: Chapter): Span[] {
  const spans: Span[] = [];
  const open = new Map<string, Pick<Span, "kind" | "name" | "start">>();
  let previous = 0;
  let restingSince: number | undefined;
  const close = (key: string, end: number, more?: Partial<Span>): void => {
    const span = open.get(key);
    if (span) spans.push({ ...span, step: number, end, ms: end - span.start, ...more });
    open.delete(key);
  };
  for (const { event, clock } of entries) {
    const instant = { step: number, name: "", start: clock, end: clock };
    switch (event.type) {
      case "model.requested":
        open.set("model", { kind: "model", name: event.model, start: clock });
        break;
      case "model.replied":
        close("model", clock, { firstTokenMs: event.firstTokenMs });
        break;
      case "model.failed":
        close("model", clock, { failed: true });
        break;
      case "tool.started": {
        const name = callIn(step?.calls ?? [], event.callId)?.tool ?? "";
        open.set(event.callId, { kind: "tool", name, start: clock });
        break;
      }
      case "tool.finished":
        close(event.callId, clock, { name: event.observation.tool, failed: !event.observation.ok });
        break;
      case "tool.replaced": {
        const name = callIn(step?.calls ?? [], event.callId)?.call.tool ?? "";
        close(event.callId, clock, { name, failed: true });
        break;
      }
      case "tool.suspended":
      case "outcome.lost":
        close(event.callId, clock, { failed: event.type === "outcome.lost" });
        break;
      case "aside.requested":
        open.set("aside", {
          kind: event.purpose === "summary" ? "compaction" : "model",
          name: event.model,
          start: clock,
        });
        break;
      case "aside.finished":
        // A reason whose code is the purpose only says why the request was made.
        close("aside", clock, { failed: (event.reason?.code ?? event.purpose) !== event.purpose });
        break;
      case "context.compacted":
        // A summary's own request has been drawn already.
        if (spans.at(-1)?.kind === "compaction" && spans.at(-1)?.name) break;
        spans.push({ ...instant, kind: "compaction", start: previous, ms: clock - previous });
        break;
      case "run.finished":
      case "run.resumed":
        for (const key of open.keys()) close(key, clock);
        if (restingSince !== undefined) spans.push({ ...instant, kind: "wait", ms: event.at - restingSince });
        restingSince = event.type === "run.finished" && event.status === "waiting" ? event.at : undefined;
    }
    previous = clock;
  }
  return spans.sort((left, right) => left.start - right.start);
}

/** The time in which at least one span of a kind was open, so calls that ran side by side count once. */
export function timeIn(spans: readonly Span[], kind: SpanKind): number {
  let total = 0;
  let reached = 0;
  for (const span of spans) {
    if (span.kind !== kind) continue;
    total += kind === "wait" ? span.ms : Math.max(0, span.end - Math.max(span.start, reached));
    reached = Math.max(reached, span.end);
  }
  return total;
}
