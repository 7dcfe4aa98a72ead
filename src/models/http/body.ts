import { StringDecoder } from "node:string_decoder";
import { createParser, type EventSourceParser } from "eventsource-parser";
import { MAX_REPLY_CHARS, replyTooLarge } from "../wire/draft.ts";

/** One event or one JSON document. Escapes make it longer than the content that it carries. */
const MAX_PENDING_CHARS = 4 * MAX_REPLY_CHARS;
/** Framing is about fifty times the content when each token has an event of its own. */
const MAX_BODY_BYTES = 64 * MAX_REPLY_CHARS;

/** Reads a body as server-sent events or as one document, by how it starts: Content-Type is often wrong. */
export class BodyReader {
  readonly #decoder = new StringDecoder("utf8");
  readonly #onEvent?: (data: string, name?: string) => void;
  #events?: EventSourceParser;
  #document = "";
  #bytes = 0;

  /** Without `onEvent`, the body is always a document. */
  constructor(onEvent?: (data: string, name?: string) => void) {
    this.#onEvent = onEvent;
  }

  /** Whether a document has begun, not counting the blank lines that keep a connection alive. */
  get hasDocument(): boolean {
    return this.#document.length > 0;
  }

  write(chunk: Uint8Array): void {
    this.#bytes += chunk.length;
    if (this.#bytes > MAX_BODY_BYTES) throw replyTooLarge();
    this.#take(this.#decoder.write(chunk));
  }

  /** The document, or nothing if the body was events. */
  end(): string | undefined {
    this.#take(this.#decoder.end());
    // Some servers leave out the blank line after their last event.
    this.#events?.feed("\n\n");
    return this.#events ? undefined : this.#document;
  }

  #take(text: string): void {
    if (!this.#events && !this.#document) {
      text = text.trimStart();
      if (this.#onEvent && /^[:deir]/.test(text)) this.#events = this.#openEvents(this.#onEvent);
    }
    if (this.#events) this.#events.feed(text);
    else this.#document += text;
    if (this.#document.length > MAX_PENDING_CHARS) throw replyTooLarge();
  }

  #openEvents(onEvent: (data: string, name?: string) => void): EventSourceParser {
    return createParser({
      maxBufferSize: MAX_PENDING_CHARS,
      onEvent: ({ data, event }) => onEvent(data, event),
      onError(error) {
        if (error.type === "max-buffer-size-exceeded") throw replyTooLarge();
        // An error written into the stream bare, or as the "error:" field that llama.cpp once used.
        if (error.field === "error") onEvent(error.value ?? "", "error");
        else if (error.line?.startsWith('{"error"')) onEvent(error.line, "error");
      },
    });
  }
}
