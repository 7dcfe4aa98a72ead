import type { CallState, JournalEvent, Json, JsonObject, Observation, Pending } from "../../../core/index.ts";
import { isToolPart, isUnfinished, type ToolPart, type UiPart } from "./parts.ts";

/** Each piece of progress sends all of it again, so only the end of a long text is kept. */
const PROGRESS_CHARS = 4000;

/** A request that the caller can settle from the chat, and the part that shows it. */
export interface Ask {
  readonly pending: Pending;
  readonly part: ToolPart;
}

/** The tool parts of one step's calls. */
export class CallParts {
  readonly #runId: string;
  /** By call id. A call has several if it had to ask again in a later step of the message. */
  readonly #parts = new Map<string, ToolPart[]>();
  readonly #counts = new Map<string, number>();

  constructor(runId: string) {
    this.#runId = runId;
  }

  /** Gives a call a part, unless it has one. */
  show(into: UiPart[], { call, input }: CallState): void {
    if (!this.#parts.get(call.id)?.length) this.#add(into, call.id, call.tool, input);
  }

  /** The part of the model's own call. */
  of(callId: string): ToolPart | undefined {
    return this.#parts.get(callId)?.at(-1);
  }

  /**
   * The client sends answers by itself only once every call in the message's last step is settled. So requests go in
   * that step, and get a step of their own when a call that the user cannot settle is open there.
   */
  ask(into: UiPart[], requests: readonly Pending[]): Ask[] {
    const lastStep = (): ToolPart[] =>
      into.slice(into.findLastIndex(({ type }) => type === "step-start")).filter(isToolPart);
    const own = requests.map(({ id }) => this.of(id));
    if (requests.length > 0 && lastStep().some((part) => isUnfinished(part) && !own.includes(part))) {
      into.push({ type: "step-start" });
    }
    return requests.map((pending, index) => {
      const { id, input, request } = pending;
      const name = pending.type === "input" ? pending.name : pending.tool;
      const shown = own[index];
      const part =
        shown?.type === `tool-${name}` && lastStep().includes(shown) ? shown : this.#add(into, id, name, input);
      const isApproval = pending.type === "approval";
      set(part, {
        state: isApproval ? "approval-requested" : "input-available",
        providerExecuted: isApproval,
        approval: isApproval ? { id: `${part.toolCallId}#${request}` } : undefined,
        toolMetadata: { glassloop: pending },
        input,
      });
      return { pending, part };
    });
  }

  decide({ callId, decision }: JournalEvent<"decision.made">): void {
    for (const part of this.#parts.get(callId) ?? []) {
      const { approval } = part;
      if (decision.type === "input") set(part, { state: "output-available", output: decision.data });
      else if (decision.type !== "deny") set(part, { state: "input-available" });
      else if (approval) set(part, { state: "output-denied", approval: { ...approval, approved: false } });
      else set(part, { state: "output-error", errorText: decision.reason ?? "denied" });
    }
  }

  progress(callId: string, data: Json): void {
    const part = this.of(callId);
    if (!part || !isUnfinished(part)) return;
    const earlier = typeof part.output === "string" ? part.output : "";
    const output = typeof data === "string" ? (earlier + data).slice(-PROGRESS_CHARS) : data;
    set(part, { state: "output-available", output, preliminary: true });
  }

  finish({ callId, observation, display }: JournalEvent<"tool.finished">, given: Json | undefined): void {
    for (const [id, parts] of this.#parts) {
      // A refusal stays as the user gave it.
      for (const part of parts.filter(({ state }) => state !== "output-denied" && state !== "output-error")) {
        if (id === callId) set(part, outcomeOf(observation, display ?? given));
        // What a sub-agent asked for ends in its own journal.
        else if (id.startsWith(`${callId}/`) && isUnfinished(part)) set(part, outcomeOf(observation, null));
      }
    }
  }

  /** Takes the open calls out of a message that the user has written past, so that the next one can show them. */
  takeOpenFrom(message: UiPart[]): void {
    const isOpen = (part: UiPart): boolean => isToolPart(part) && isUnfinished(part);
    message.splice(0, message.length, ...message.filter((part) => !isOpen(part)));
    for (const [id, parts] of this.#parts)
      this.#parts.set(
        id,
        parts.filter((part) => !isOpen(part)),
      );
  }

  #add(into: UiPart[], callId: string, tool: string, input: JsonObject): ToolPart {
    // The client finds a part by this id in any message, so none is used twice.
    const count = (this.#counts.get(callId) ?? 0) + 1;
    const toolCallId = `${this.#runId}:${callId}${count > 1 ? `~${count}` : ""}`;
    const part: ToolPart = {
      type: `tool-${tool}`,
      toolCallId,
      state: "input-available",
      input,
      providerExecuted: true,
    };
    this.#counts.set(callId, count);
    this.#parts.set(callId, [...(this.#parts.get(callId) ?? []), part]);
    into.push(part);
    return part;
  }
}

/** `shown` stands in for the data. A user's view has emptied the data and the error. */
export function outcomeOf(observation: Observation, shown?: Json): Pick<ToolPart, "state" | "output" | "errorText"> {
  return observation.ok
    ? { state: "output-available", output: shown === undefined ? observation.data : shown }
    : { state: "output-error", errorText: observation.error || observation.code };
}

function set(part: ToolPart, changes: Pick<ToolPart, "state"> & Partial<ToolPart>): void {
  const cleared = { output: undefined, preliminary: undefined, errorText: undefined, approval: undefined };
  Object.assign(part, cleared, { providerExecuted: true }, changes);
}
