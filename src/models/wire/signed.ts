import { type AssistantMessage, type JsonObject, type Message, textOf } from "../../core/index.ts";

/** Says whose signed or encrypted reasoning may go back to a model: its own, until it has refused it. */
export class Signatures {
  readonly #modelId: string;
  readonly #hasAny: (message: AssistantMessage) => boolean;
  /** By message, because one thread's bad signature must not cost other threads their reasoning. */
  readonly #refused = new WeakSet<Message>();

  constructor(modelId: string, hasAny: (message: AssistantMessage) => boolean = () => true) {
    this.#modelId = modelId;
    this.#hasAny = hasAny;
  }

  readonly areValid = (message: Message): boolean =>
    message.role === "assistant" &&
    message.provider?.model === this.#modelId &&
    this.#hasAny(message) &&
    !this.#refused.has(message);

  /** Returns whether there were any to give up. */
  giveUp(messages: readonly Message[]): boolean {
    const signed = messages.filter(this.areValid);
    for (const message of signed) this.#refused.add(message);
    return signed.length > 0;
  }
}

/**
 * A reply's pieces in the order in which they came. The layout holds reasoning whole, and for text and calls only
 * their places: those come from the message, since the journal's copy may have been redacted or edited.
 */
export function inOriginalOrder(
  layout: readonly JsonObject[],
  message: AssistantMessage,
  calls: readonly unknown[],
  writeText: (text: string, place?: JsonObject) => unknown[],
): unknown[] {
  let text = textOf(message.parts);
  if (!text.trim() && calls.length === 0) return [];
  const unplaced = [...calls];
  const lastText = layout.findLastIndex(({ type }) => type === "text");
  const placed = layout.flatMap((place, position): unknown[] => {
    if (place.type === "tool_use") return unplaced.splice(0, 1);
    if (place.type !== "text") return [place];
    const own = position === lastText ? text : text.slice(0, Number(place.length));
    text = text.slice(own.length);
    return writeText(own, place);
  });
  return [...placed, ...writeText(text), ...unplaced];
}
