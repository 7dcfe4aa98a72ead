import {
  failure,
  type Json,
  messageOf,
  type Observation,
  observationText,
  type Part,
  type ReadCall,
  type Reason,
  UsageError,
} from "../../core/index.ts";
import { grouped } from "../../core/text.ts";
import { INPUT_LIMIT } from "../input.ts";
import { BadMessage, type Item, itemsOf } from "./items.ts";

export interface AnsweredCall extends ReadCall {
  readonly observation: Observation;
}

export interface Reply {
  readonly role: "assistant";
  readonly text: string;
  readonly reasoning?: string;
  readonly calls: readonly AnsweredCall[];
}

/** A conversation in no API's format. Every call has exactly one result. */
export type Turn = { readonly role: "user" | "system"; readonly parts: readonly Part[] } | Reply;

export interface Conversation {
  readonly turns: readonly Turn[];
  /** What was mended or left out, each with the index of its turn. */
  readonly warnings: readonly (Reason & { readonly turn: number })[];
}

const MOST_ITEMS = 20_000;
const MOST_CALLS_IN_A_REPLY = 1000;
const DEEPEST = 100;
const NO_RESULT = "No result was recorded for this call. It may or may not have run.";

/** Reads OpenAI, Anthropic or AI SDK messages. `name` is what an error calls them. */
export function readConversation(messages: unknown, name = "history"): Conversation {
  if (!Array.isArray(messages)) throw new UsageError(`${name} must be a list of messages.`);
  const builder = new Builder();
  let [chars, items] = [0, 0];
  for (const [index, given] of messages.entries()) {
    try {
      const json = jsonOf(given);
      chars += json.length;
      if (chars > INPUT_LIMIT) throw new UsageError(`${name} has over ${grouped(INPUT_LIMIT)} characters.`);
      const found = itemsOf(JSON.parse(json) as Json);
      items += found.length || 1;
      if (items > MOST_ITEMS) throw new UsageError(`${name} has over ${grouped(MOST_ITEMS)} messages and parts.`);
      builder.addMessage(found);
    } catch (cause) {
      if (!(cause instanceof BadMessage)) throw cause;
      throw new UsageError(`${name}[${index}] cannot be read: ${cause.message}.`, "invalid", { cause });
    }
  }
  return builder.finish();
}

/** The AI SDK takes a file as bytes too, which JSON would write as a list of numbers. */
function jsonOf(message: unknown): string {
  const depths = new Map<unknown, number>();
  function storable(this: Record<string, unknown>, key: string, value: unknown): unknown {
    const held = this[key];
    if (held instanceof Uint8Array || held instanceof ArrayBuffer)
      return Buffer.from(new Uint8Array(held)).toString("base64");
    if (typeof value !== "object") return typeof value === "bigint" ? String(value) : value;
    const depth = (depths.get(this) ?? 0) + 1;
    if (depth > DEEPEST) throw new Error(`it is nested over ${DEEPEST} deep`);
    depths.set(value, depth);
    return value;
  }
  try {
    return JSON.stringify(message, storable) ?? "null";
  } catch (error) {
    throw new BadMessage(messageOf(error));
  }
}

type OpenCall = ReadCall & { observation?: Observation };
type OpenReply = { role: "assistant"; text: string; reasoning?: string; calls: OpenCall[] };

/** Joins items into turns, and gives each result to its call, wherever the result stood. */
class Builder {
  readonly #turns: (OpenReply | { role: "user" | "system"; parts: Part[] })[] = [];
  readonly #warnings: (Reason & { turn: number })[] = [];
  /** By id, the calls without a result in the latest reply that used it. Some providers number each reply's from 0. */
  readonly #unanswered = new Map<string, { reply: OpenReply; calls: OpenCall[] }>();
  /** The reply that further text and calls join. */
  #open?: OpenReply;

  addMessage(items: readonly Item[]): void {
    // A UI message has each result beside its call, so a result does not end a reply until something is said after it.
    let answered = false;
    for (const item of items) {
      const isSaid = item.type === "text" || item.type === "reasoning";
      if ((item.type === "step" && this.#open?.calls.length) || (isSaid && answered)) {
        [this.#open, answered] = [undefined, false];
      }
      answered ||= item.type === "result";
      this.#add(item);
    }
    if (answered) this.#open = undefined;
  }

  finish(): Conversation {
    const turns = this.#turns.map((turn, index): Turn => {
      if (turn.role !== "assistant") return turn;
      const calls = turn.calls.map(({ observation, ...call }) => {
        if (observation) return { ...call, observation };
        this.#mend(
          `A call to ${call.tool} has no result, so the model is told that it may or may not have run.`,
          index,
        );
        return { ...call, observation: failure(call.tool, "outcome_unknown", NO_RESULT) };
      });
      return { ...turn, calls };
    });
    return { turns, warnings: this.#warnings };
  }

  #add(item: Item): void {
    if (item.type === "user" || item.type === "system") this.#say(item.type, item.parts);
    else if (item.type === "call") this.#call(item.id, { ...item.call });
    else if (item.type === "result") this.#answer(item.id, item.observation);
    else if (item.type === "warning") {
      this.#warnings.push({ code: item.code, message: item.message, turn: this.#turns.length - 1 });
    } else if ("text" in item && item.text.trim()) {
      const reply = this.#reply();
      reply[item.type] = reply[item.type] ? `${reply[item.type]}\n\n${item.text}` : item.text;
    }
  }

  #say(role: "user" | "system", parts: readonly Part[]): void {
    if (parts.length === 0) return;
    this.#open = undefined;
    const last = this.#turns.at(-1);
    if (last?.role === role) last.parts.push(...parts);
    else this.#turns.push({ role, parts: [...parts] });
  }

  #reply(): OpenReply {
    if (!this.#open) {
      this.#open = { role: "assistant", text: "", calls: [] };
      this.#turns.push(this.#open);
    }
    return this.#open;
  }

  #call(id: string, call: OpenCall): void {
    const reply = this.#reply();
    if (reply.calls.push(call) > MOST_CALLS_IN_A_REPLY)
      throw new BadMessage(`it has over ${grouped(MOST_CALLS_IN_A_REPLY)} calls`);
    const known = this.#unanswered.get(id);
    if (known?.reply === reply) known.calls.push(call);
    else this.#unanswered.set(id, { reply, calls: [call] });
  }

  #answer(id: string, observation: Observation): void {
    const call = this.#unanswered.get(id)?.calls.shift();
    if (call) {
      call.observation = { ...observation, tool: call.tool };
      return;
    }
    const source = observation.tool || "a tool";
    this.#say("user", [{ type: "text", text: observationText(observation) || "(empty)", untrusted: true, source }]);
    this.#mend(`A result of ${source} has no call, so it is kept as untrusted text.`, this.#turns.length - 1);
  }

  #mend(message: string, turn: number): void {
    this.#warnings.push({ code: "history_mended", message, turn });
  }
}
