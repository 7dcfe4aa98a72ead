import type { Attributes } from "@opentelemetry/api";
import type { JournalEvent } from "../core/index.ts";

/** What is said of an event that is a moment, not a stretch of time. Never text that a user, model or tool wrote. */
export function detailsOf(event: JournalEvent): Attributes | undefined {
  switch (event.type) {
    case "approval.requested":
    case "input.requested":
      return { "glassloop.call.id": event.callId, "glassloop.wake_at": event.expiresAt };
    case "timer.set":
      return { "glassloop.call.id": event.callId, "glassloop.wake_at": event.wakeAt };
    case "context.overflowed":
      return { "glassloop.tokens": event.tokens, "glassloop.budget": event.budget };
    case "agent.handedOff":
      return { "glassloop.from": event.from, "glassloop.to": event.to };
    case "approval.granted":
    case "question.asked":
    case "outcome.lost":
    case "tool.retried":
    case "tool.reported":
      return { "glassloop.call.id": event.callId };
    case "decision.made":
      return { "glassloop.call.id": event.callId, "glassloop.code": event.decision.type };
    case "context.compacted":
      return {
        "glassloop.code": event.strategy,
        "glassloop.tokens_before": event.tokensBefore,
        "glassloop.tokens_after": event.tokensAfter,
      };
    case "protocol.switched":
      return { "glassloop.code": event.protocol };
    case "warning.raised":
      return { "glassloop.code": event.code };
    case "message.received":
    case "images.omitted":
    case "loop.noticed":
      return {};
    default:
      return undefined;
  }
}
