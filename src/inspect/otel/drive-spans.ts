import type { Attributes, Context } from "@opentelemetry/api";
import { addUsage, type JournalEvent, NO_USAGE, type Usage } from "../../core/index.ts";
import { contentOf, finishReasonOf, modelAttributes, outputMessages, usageAttributes } from "./conventions.ts";
import type { RunFacts } from "./facts.ts";
import { Operation, type Telemetry } from "./operation.ts";

const ABANDONED = { code: "abandoned" };

/** The spans of one stretch of a run: from where a driver takes it up to where that driver lets go. */
export class DriveSpans {
  readonly agent: Operation;
  readonly #telemetry: Telemetry;
  readonly #facts: RunFacts;
  readonly #tools = new Map<string, Operation>();
  #chat?: Operation;
  #usage: Usage = NO_USAGE;
  #lastAt = 0;

  constructor(telemetry: Telemetry, facts: RunFacts, agent: Operation) {
    this.#telemetry = telemetry;
    this.#facts = facts;
    this.agent = agent;
  }

  /** Where the sub-agent behind a call belongs. */
  contextOf(callId: string): Context {
    return (this.#tools.get(callId) ?? this.agent).context;
  }

  draw(event: JournalEvent): void {
    const { at } = event;
    this.#lastAt = at;
    const details = detailsOf(event);
    if (details) this.agent.note(event.type, at, details);
    if (event.type === "model.requested") this.#startChat(event);
    else if (event.type === "model.replied") this.#finishChat(event);
    else if (event.type === "model.failed") this.#endChat(at, event.reason);
    else if (event.type === "context.compacted") this.#usage = addUsage(this.#usage, event.usage);
    else if (event.type === "tool.started") this.#toolSpan(event.callId, at);
    else if (event.type === "tool.finished") this.#finishTool(event);
    else if (event.type === "tool.suspended") this.#endTool(event.callId, at);
    else if (event.type === "tool.replaced") this.#endTool(event.callId, at, { code: "failed", message: event.error });
    else if (event.type === "outcome.lost")
      this.#endTool(event.callId, at, { code: "outcome_unknown", message: event.why });
    else if (event.type === "run.finished") this.#finish(event);
  }

  /** For a run whose ending will never be heard, as when its journal failed. */
  abandon(): void {
    this.#endAll(this.#lastAt, ABANDONED, ABANDONED);
  }

  #startChat({ model, protocol, threadId, at }: JournalEvent<"model.requested">): void {
    this.#endChat(at, ABANDONED);
    const labels = modelAttributes(model);
    this.agent.span.setAttributes(labels);
    Object.assign(this.agent.labels, labels);
    this.#chat = new Operation(this.#telemetry, {
      ...{ operation: "chat", subject: labels["gen_ai.request.model"], at, parent: this.agent.context, labels },
      attributes: {
        "gen_ai.conversation.id": threadId,
        "glassloop.step": this.#facts.step,
        "glassloop.protocol": protocol,
      },
    });
  }

  #finishChat(reply: JournalEvent<"model.replied">): void {
    const { usage, repairUsage, firstTokenMs, repairs, fault, at } = reply;
    this.#usage = addUsage(addUsage(this.#usage, usage), repairUsage);
    const chat = this.#chat;
    if (!chat) return;
    chat.span.setAttributes({
      ...usageAttributes(usage),
      "gen_ai.response.finish_reasons": [finishReasonOf(reply)],
      "gen_ai.response.time_to_first_chunk": firstTokenMs === undefined ? undefined : firstTokenMs / 1000,
      "glassloop.repairs": repairs?.length ? repairs.map(({ code }) => code) : undefined,
      "glassloop.fault": fault?.code,
    });
    chat.setContent("gen_ai.output.messages", () => outputMessages(reply));
    this.#telemetry.tokens.record(usage.inputTokens, { ...chat.labels, "gen_ai.token.type": "input" });
    this.#telemetry.tokens.record(usage.outputTokens, { ...chat.labels, "gen_ai.token.type": "output" });
    this.#endChat(at);
  }

  #endChat(...ending: Parameters<Operation["end"]>): void {
    this.#chat?.end(...ending);
    this.#chat = undefined;
  }

  #toolSpan(callId: string, at: number): Operation {
    const call = this.#facts.calls.get(callId);
    const tool = new Operation(this.#telemetry, {
      ...{ operation: "execute_tool", subject: call?.tool, at, parent: this.agent.context },
      labels: { "gen_ai.tool.name": call?.tool },
      attributes: {
        "gen_ai.tool.type": "function",
        "gen_ai.tool.call.id": call?.providerId ?? callId,
        "glassloop.call.id": callId,
      },
    });
    if (call) tool.setContent("gen_ai.tool.call.arguments", () => contentOf(call.input));
    this.#endTool(callId, at, ABANDONED);
    this.#tools.set(callId, tool);
    return tool;
  }

  #finishTool({ callId, observation, untrusted, flagged, at }: JournalEvent<"tool.finished">): void {
    const tool = this.#tools.get(callId);
    if (!tool) {
      // It never ran, and its name may be the model's invention.
      const code = observation.ok ? undefined : observation.code;
      this.agent.note("tool.finished", at, { "glassloop.call.id": callId, "glassloop.code": code });
      return;
    }
    // A run that was resumed here, with no store to ask, names its tools only now.
    tool.labels["gen_ai.tool.name"] = observation.tool;
    tool.span.updateName(`execute_tool ${observation.tool}`);
    tool.span.setAttributes({ ...tool.labels, "glassloop.untrusted": untrusted, "glassloop.flagged": flagged?.length });
    if (observation.ok) tool.setContent("gen_ai.tool.call.result", () => contentOf(observation.data));
    this.#endTool(callId, at, observation.ok ? undefined : { code: observation.code, message: observation.error });
  }

  #endTool(callId: string, ...ending: Parameters<Operation["end"]>): void {
    this.#tools.get(callId)?.end(...ending);
    this.#tools.delete(callId);
  }

  #finish({ status, reason, output, at }: JournalEvent<"run.finished">): void {
    this.agent.span.setAttributes({ "glassloop.run.status": status, "glassloop.run.reason": reason?.code });
    if (output !== undefined) {
      this.agent.setContent("gen_ai.output.messages", () => outputMessages({ text: contentOf(output), calls: [] }));
    }
    this.#endAll(at, { code: reason?.code ?? status }, status === "failed" ? (reason ?? { code: status }) : undefined);
  }

  #endAll(at: number, ofOpenParts: { code: string }, ofRun?: { code: string }): void {
    this.#endChat(at, ofOpenParts);
    for (const callId of this.#tools.keys()) this.#endTool(callId, at, ofOpenParts);
    this.agent.span.setAttributes(usageAttributes(this.#usage));
    this.agent.end(at, ofRun);
  }
}

/** What is said of an event that is a moment, not a stretch of time. Never text that a user, model or tool wrote. */
function detailsOf(event: JournalEvent): Attributes | undefined {
  switch (event.type) {
    case "approval.requested":
    case "question.asked":
    case "outcome.lost":
    case "tool.retried":
    case "tool.reported":
      return { "glassloop.call.id": event.callId };
    case "decision.made":
      return { "glassloop.call.id": event.callId, "glassloop.code": event.decision.type };
    case "context.compacted":
      return { "glassloop.code": event.strategy };
    case "protocol.switched":
      return { "glassloop.code": event.protocol };
    case "warning.raised":
      return { "glassloop.code": event.code };
    case "loop.noticed":
      return {};
    default:
      return undefined;
  }
}
