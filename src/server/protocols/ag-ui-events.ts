import type { ClientTerms, JournalEvent, JsonObject, Pending, RunEvent, RunResult } from "../../core/index.ts";
import type { Position } from "../follow.ts";
import { GrowingText } from "./growing-text.ts";
import { asText, clientCalls, describePending, describeSleep } from "./turns.ts";

export type AgUiEvent = { readonly type: string } & Readonly<Record<string, unknown>>;

/** Stands for a call's id in the interrupt of a run that only sleeps. */
const SLEEP = "0";

const yesOrNo = { approved: { type: "boolean" }, reason: { type: "string" }, editedArgs: { type: "object" } };
const outcomes = { type: "string", enum: ["happened", "retry", "deny"] };

const ASKS: Readonly<Record<Pending["type"], { reason: string; responseSchema: object }>> = {
  approval: { reason: "tool_call", responseSchema: { type: "object", properties: yesOrNo, required: ["approved"] } },
  question: {
    reason: "input_required",
    responseSchema: { type: "object", properties: { answer: { type: "string" } }, required: ["answer"] },
  },
  input: { reason: "glassloop:input", responseSchema: {} },
  code_changed: {
    reason: "glassloop:code_changed",
    responseSchema: { type: "object", properties: { outcome: outcomes, result: {} }, required: ["outcome"] },
  },
  unknown_outcome: {
    reason: "glassloop:unknown_outcome",
    responseSchema: { type: "object", properties: { outcome: outcomes, result: {} }, required: ["outcome"] },
  },
};

/** It names the run, the call and the request, so a late or repeated resume can settle nothing else. */
export function interruptId(runId: string, { id, request }: Pick<Pending, "id" | "request">): string {
  return `${runId}:${id}:${request}`;
}

/** The model's own call, at the top of the tree that holds this one. A client is told of no others. */
function rootOf(callId: string): string {
  return /^\d+\.\d+/.exec(callId)?.[0] ?? callId;
}

/** Words one run's events as AG-UI's, closing whatever it opens. */
export class AgUiEvents {
  readonly #runId: string;
  readonly #client?: ClientTerms;
  readonly #known: ReadonlySet<string>;
  readonly #text = new GrowingText();
  #out: AgUiEvent[] = [];
  #step?: number;
  #messageId = "";
  #open?: "text" | "reasoning";
  #reasoned = false;
  #lastReply = "";
  #restedAt: number;

  /** `known` are the ids of the calls that the client has been sent before. */
  constructor({ runId, after }: Position, client: ClientTerms | undefined, known: ReadonlySet<string>) {
    this.#client = client;
    this.#known = known;
    this.#runId = runId;
    this.#restedAt = after;
  }

  of(event: RunEvent): AgUiEvent[] {
    if (event.type === "run.finished") this.#restedAt = event.seq;
    if (event.type === "step.started") this.#beginStep(event.step, event.seq);
    else if (event.type === "stream.reset") this.#text.reset();
    else if (event.type === "reasoning.streamed") this.#reason(event.text);
    else if (event.type === "text.streamed" && this.#step) this.#say(this.#text.add(event.text));
    else if (event.type === "model.replied") this.#reply(event);
    else if (event.type === "agent.handedOff") this.#tell("handoff", { from: event.from, to: event.to });
    else if (event.type === "tool.progressed") {
      this.#tell("progress", {
        toolCallId: `${this.#runId}:${rootOf(event.callId)}`,
        data: event.data ?? event.display,
      });
    } else if (event.type === "tool.finished" && rootOf(event.callId) === event.callId) {
      const { observation, display, callId } = event;
      if (this.#isClients(observation.tool)) return [];
      const toolCallId = `${this.#runId}:${callId}`;
      const content = asText(
        observation.ok
          ? (observation.data ?? display ?? { ok: true })
          : { error: observation.error || observation.code },
      );
      this.#out.push({
        type: "TOOL_CALL_RESULT",
        messageId: `${toolCallId}:result`,
        toolCallId,
        content,
        role: "tool",
      });
      for (const [index, { name, mediaType }] of ((observation.ok && observation.attachments) || []).entries()) {
        const path = `/runs/${encodeURIComponent(this.#runId)}/calls/${callId}/attachments/${index}`;
        this.#tell("attachment", { toolCallId, name, mediaType, path });
      }
    }
    return this.#out.splice(0);
  }

  /** `ids` are the client's own for this request. */
  ending(result: RunResult<unknown>, ids: { threadId: string; runId: string }): AgUiEvent[] {
    const { status, reason, output, wakeAt } = result;
    this.#close();
    // Only now have they passed their checks. The protocol ends a run for them, with no interrupt.
    const theirs = clientCalls(result.pending, this.#client);
    const pending = result.pending.filter((each) => !theirs.includes(each));
    for (const { id, tool, input } of theirs) this.#call(`${this.#runId}:${id}`, tool, input);
    // A tool's direct result, or a fallback, was in no reply.
    if (typeof output === "string" && output.trim() !== this.#lastReply.trim()) {
      this.#messageId = `${this.#runId}:output`;
      this.#say(output);
    }
    this.#endStep();
    if (status === "failed" || status === "stopped") return [...this.#out, { type: "RUN_ERROR", ...reason }];
    const interrupts: object[] = pending.map((each) => ({
      id: interruptId(this.#runId, each),
      ...ASKS[each.type],
      ...(each.type === "input" && each.schema && { responseSchema: each.schema }),
      message: describePending(each),
      toolCallId: `${this.#runId}:${rootOf(each.id)}`,
      metadata: { glassloop: each },
    }));
    // The protocol has no other way to say that a run is not over. Resuming this one picks the run up.
    if (result.pending.length === 0 && wakeAt !== undefined) {
      const id = interruptId(this.#runId, { id: SLEEP, request: this.#restedAt });
      interrupts.push({
        id,
        reason: "glassloop:sleep",
        message: describeSleep(wakeAt),
        metadata: { glassloop: { wakeAt } },
      });
    }
    const outcome =
      interrupts.length > 0
        ? { type: "interrupt", interrupts }
        : { type: status === "cancelled" ? "cancelled" : "success" };
    return [...this.#out, { type: "RUN_FINISHED", ...ids, outcome, result: output ?? undefined }];
  }

  /** For what the protocol has no event of its own. */
  #tell(name: string, value: object): void {
    this.#out.push({ type: "CUSTOM", name: `glassloop:${name}`, value });
  }

  #beginStep(step: number, seq: number): void {
    this.#endStep();
    this.#text.finish("");
    this.#step = step;
    this.#messageId = `${this.#runId}:${seq}`;
    this.#reasoned = false;
    this.#out.push({ type: "STEP_STARTED", stepName: `step ${step}` });
  }

  #endStep(): void {
    this.#close();
    if (this.#step) this.#out.push({ type: "STEP_FINISHED", stepName: `step ${this.#step}` });
    this.#step = undefined;
  }

  #reply({ text, reasoning = "", calls }: JournalEvent<"model.replied">): void {
    if (!this.#reasoned) this.#reason(reasoning);
    this.#say(this.#text.finish(text));
    this.#close();
    this.#lastReply = text;
    for (const [index, { tool, input }] of calls.entries()) {
      if (!this.#isClients(tool)) this.#call(`${this.#runId}:${this.#step}.${index + 1}`, tool, input);
    }
  }

  #call(toolCallId: string, toolCallName: string, input: JsonObject): void {
    if (this.#known.has(toolCallId)) return;
    this.#out.push(
      { type: "TOOL_CALL_START", toolCallId, toolCallName, parentMessageId: this.#messageId || undefined },
      { type: "TOOL_CALL_ARGS", toolCallId, delta: JSON.stringify(input) },
      { type: "TOOL_CALL_END", toolCallId },
    );
  }

  #isClients(tool: string): boolean {
    return this.#client?.tools?.some(({ name }) => name === tool) === true;
  }

  #say(delta: string): void {
    if (!delta) return;
    const messageId = this.#messageId;
    if (this.#open !== "text") {
      this.#close();
      this.#out.push({ type: "TEXT_MESSAGE_START", messageId, role: "assistant" });
      this.#open = "text";
    }
    this.#out.push({ type: "TEXT_MESSAGE_CONTENT", messageId, delta });
  }

  /** Reasoning that comes once the text has begun is left out, since a message cannot be opened twice. */
  #reason(delta: string): void {
    if (!delta || !this.#step || this.#open === "text") return;
    const messageId = `${this.#messageId}:reasoning`;
    if (!this.#open) {
      this.#out.push({ type: "REASONING_START", messageId });
      this.#out.push({ type: "REASONING_MESSAGE_START", messageId, role: "reasoning" });
    }
    this.#open = "reasoning";
    this.#reasoned = true;
    this.#out.push({ type: "REASONING_MESSAGE_CONTENT", messageId, delta });
  }

  #close(): void {
    if (this.#open === "text") this.#out.push({ type: "TEXT_MESSAGE_END", messageId: this.#messageId });
    const messageId = `${this.#messageId}:reasoning`;
    if (this.#open === "reasoning") {
      this.#out.push({ type: "REASONING_MESSAGE_END", messageId }, { type: "REASONING_END", messageId });
    }
    this.#open = undefined;
  }
}
