import type { Attributes, Context } from "@opentelemetry/api";
import { addUsage, type JournalEvent, NO_USAGE, type Usage } from "../core/index.ts";
import { contentOf, finishReasonOf, modelAttributes, outputMessages, usageAttributes } from "./conventions.ts";
import type { RunFacts } from "./facts.ts";
import { detailsOf } from "./moments.ts";
import { type Failure, Operation, type Telemetry } from "./operation.ts";

const ABANDONED = { code: "abandoned" };
const CANCELLED = { code: "cancelled" };

/** The spans of one stretch of a run: from where a driver takes it up to where that driver lets go. */
export class DriveSpans {
  readonly agent: Operation;
  readonly #telemetry: Telemetry;
  readonly #facts: RunFacts;
  readonly #tools = new Map<string, Operation>();
  /** Requests that are no step of the run, by purpose. */
  readonly #asides = new Map<string, Operation>();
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
    return this.#nearest(callId).context;
  }

  /** The span of a call, or of the nearest call above it that runs. An id holds its parent's, as "2.1.3" does "2.1". */
  #nearest(callId: string): Operation {
    return this.#tools.get(callId) ?? (callId.includes(".") ? this.#nearest(parentOf(callId)) : this.agent);
  }

  draw(event: JournalEvent): void {
    const { at } = event;
    this.#lastAt = at;
    const details = detailsOf(event);
    if (details) ("callId" in event ? this.#nearest(parentOf(event.callId)) : this.agent).note(event.type, at, details);
    if (event.type === "model.requested") this.#startChat(event);
    else if (event.type === "model.replied") this.#finishChat(event);
    else if (event.type === "model.failed") this.#endChat(at, event.reason, event.usage);
    else if (event.type === "model.interrupted") this.#endChat(at, CANCELLED, event.usage);
    else if (event.type === "aside.requested") this.#startAside(event);
    else if (event.type === "aside.finished") this.#finishAside(event);
    else if (event.type === "tool.started") this.#toolSpan(event.callId, at);
    else if (event.type === "tool.finished") this.#finishTool(event);
    else if (event.type === "tool.suspended") this.#suspendTool(event);
    else if (event.type === "tool.diverged")
      this.#endTool(event.callId, at, { code: "code_changed", message: event.why });
    else if (event.type === "tool.replaced") this.#endTool(event.callId, at, { code: "failed", message: event.error });
    else if (event.type === "outcome.lost")
      this.#endTool(event.callId, at, { code: "outcome_unknown", message: event.why });
    else if (event.type === "run.finished") this.#finish(event);
  }

  /** For a run whose ending will never be heard, as when its journal failed. */
  abandon(): void {
    this.#endAll(this.#lastAt, ABANDONED, ABANDONED);
  }

  #startChat(event: JournalEvent<"model.requested">): void {
    this.#endChat(event.at, ABANDONED);
    const labels = modelAttributes(event.model);
    this.agent.span.setAttributes(labels);
    Object.assign(this.agent.labels, labels);
    const { tools, toolChoice, modelSettings } = this.#facts.control ?? {};
    this.#chat = this.#chatSpan(event, {
      "gen_ai.request.temperature": modelSettings?.temperature,
      "gen_ai.request.max_tokens": modelSettings?.maxOutputTokens,
      "glassloop.protocol": event.protocol,
      "glassloop.tools": tools && [...tools],
      "glassloop.tool_choice": typeof toolChoice === "object" ? toolChoice.tool : toolChoice,
    });
  }

  #chatSpan({ model, threadId, at }: JournalEvent<"model.requested" | "aside.requested">, more: Attributes): Operation {
    const labels = modelAttributes(model);
    return new Operation(this.#telemetry, {
      ...{ operation: "chat", subject: labels["gen_ai.request.model"], at, parent: this.agent.context, labels },
      attributes: { "gen_ai.conversation.id": threadId, "glassloop.step": this.#facts.step, ...more },
    });
  }

  #finishChat(reply: JournalEvent<"model.replied">): void {
    const { usage, firstTokenMs, repairs, fault, at } = reply;
    this.#chat?.span.setAttributes({
      "gen_ai.response.finish_reasons": [finishReasonOf(reply)],
      "gen_ai.response.time_to_first_chunk": firstTokenMs === undefined ? undefined : firstTokenMs / 1000,
      "glassloop.repairs": repairs?.length ? repairs.map(({ code }) => code) : undefined,
      "glassloop.fault": fault?.code,
    });
    this.#chat?.setContent("gen_ai.output.messages", () => outputMessages(reply));
    this.#endChat(at, undefined, usage);
  }

  #endChat(at: number, error: Failure | undefined, usage?: Usage): void {
    this.#endRequest(this.#chat, at, error, usage);
    this.#chat = undefined;
  }

  #startAside(event: JournalEvent<"aside.requested">): void {
    this.#asides.set(event.purpose, this.#chatSpan(event, { "glassloop.purpose": event.purpose }));
  }

  #finishAside({ purpose, reason, usage, at }: JournalEvent<"aside.finished">): void {
    // A model's own extra request gives its purpose as the reason, which is no failure.
    this.#endRequest(this.#asides.get(purpose), at, reason?.code === purpose ? undefined : reason, usage);
    this.#asides.delete(purpose);
  }

  #endRequest(request: Operation | undefined, at: number, error: Failure | undefined, usage?: Usage): void {
    this.#usage = addUsage(this.#usage, usage);
    if (request && usage) {
      request.span.setAttributes(usageAttributes(usage));
      this.#telemetry.tokens.record(usage.inputTokens, { ...request.labels, "gen_ai.token.type": "input" });
      this.#telemetry.tokens.record(usage.outputTokens, { ...request.labels, "gen_ai.token.type": "output" });
    }
    request?.end(at, error);
  }

  #toolSpan(callId: string, at: number): Operation {
    const call = this.#facts.calls.get(callId);
    const tool = new Operation(this.#telemetry, {
      ...{ operation: "execute_tool", subject: call?.tool, at, parent: this.contextOf(parentOf(callId)) },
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
      this.#nearest(callId).note("tool.finished", at, { "glassloop.call.id": callId, "glassloop.code": code });
      return;
    }
    // A run that was resumed here, with no store to ask, names its tools only now.
    tool.labels["gen_ai.tool.name"] = observation.tool;
    tool.span.updateName(`execute_tool ${observation.tool}`);
    tool.span.setAttributes({ ...tool.labels, "glassloop.untrusted": untrusted, "glassloop.flagged": flagged?.length });
    if (observation.ok) tool.span.setAttributes({ "glassloop.attachments": observation.attachments?.length });
    if (observation.ok) tool.setContent("gen_ai.tool.call.result", () => contentOf(observation.data));
    this.#endTool(callId, at, observation.ok ? undefined : { code: observation.code, message: observation.error });
  }

  #suspendTool({ callId, at }: JournalEvent<"tool.suspended">): void {
    this.#tools.get(callId)?.span.setAttribute("glassloop.suspended", true);
    this.#endTool(callId, at);
  }

  #endTool(callId: string, ...ending: Parameters<Operation["end"]>): void {
    this.#tools.get(callId)?.end(...ending);
    this.#tools.delete(callId);
  }

  #finish({ status, reason, output, wakeAt, at }: JournalEvent<"run.finished">): void {
    this.agent.span.setAttributes({
      "glassloop.run.status": status,
      "glassloop.run.reason": reason?.code,
      "glassloop.wake_at": wakeAt,
    });
    if (output !== undefined) {
      this.agent.setContent("gen_ai.output.messages", () => outputMessages({ text: contentOf(output), calls: [] }));
    }
    this.#endAll(at, { code: reason?.code ?? status }, status === "failed" ? (reason ?? { code: status }) : undefined);
  }

  #endAll(at: number, ofOpenParts: { code: string }, ofRun?: { code: string }): void {
    this.#endChat(at, ofOpenParts);
    for (const aside of this.#asides.values()) aside.end(at, ofOpenParts);
    for (const callId of this.#tools.keys()) this.#endTool(callId, at, ofOpenParts);
    this.agent.span.setAttributes(usageAttributes(this.#usage));
    this.agent.end(at, ofRun);
  }
}

function parentOf(callId: string): string {
  return callId.slice(0, callId.lastIndexOf("."));
}
