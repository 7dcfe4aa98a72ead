import {
  ModelError,
  type ModelReply,
  type ModelRequest,
  runtimeNote,
  type StreamOptions,
  textOf,
} from "../../core/index.ts";
import { urlUnder } from "../http/address.ts";
import type { Endpoint } from "../http/endpoint.ts";
import { headerIn } from "../http/rate-limits.ts";
import { BYTES_PER_TOKEN, type Outgoing } from "../http-model.ts";
import type { Provider } from "../providers.ts";
import { countIn, objectIn, parseJson } from "../wire/loose.ts";

/** Lengthens a prompt by a handful of tokens, fewer than any tool's definition takes. */
const PADDING = " one two three four five";
const PADDING_TOKENS = { least: 3, most: 9 };
/** A chat template's own markup and the shortest question take more than this. */
const FEWEST_REAL_TOKENS = 15;

/** What the server's /props says of its chat template. */
type Template = "tools" | "no tools" | "unknown" | "mock";

/** Looks for signs that the server did not show the model the tools that it was sent. */
export class PromptAudit {
  readonly #endpoint: Endpoint;
  readonly #write: (request: ModelRequest) => Buffer;
  #toolsArrive: boolean;
  #template?: Template;

  constructor(provider: Provider, endpoint: Endpoint, write: (request: ModelRequest) => Buffer) {
    this.#endpoint = endpoint;
    this.#write = write;
    this.#toolsArrive = provider.hosts?.test(endpoint.url.hostname) ?? false;
  }

  review(request: ModelRequest, sent: Outgoing, reply: ModelReply, options: StreamOptions): Promise<void> | undefined {
    if (reply.calls.length > 0) this.#toolsArrive = true;
    if (this.#toolsArrive || request.tools.length === 0 || request.toolChoice) return undefined;
    return this.#requireTools(request, sent, reply, options.signal);
  }

  /** A low count only raises the question, since servers report all sorts of numbers. The verdict needs proof. */
  async #requireTools(request: ModelRequest, sent: Outgoing, reply: ModelReply, signal: AbortSignal): Promise<void> {
    const counted = reply.usage?.inputTokens ?? 0;
    const toolTokens = sent.tools.bytes.length / BYTES_PER_TOKEN;
    const otherTokens = textTokens(request);
    const isLow = looksMeasured(counted, otherTokens) && counted < otherTokens * 1.1 + toolTokens / 2;
    if (!isLow && headerIn(this.#endpoint.headers, "server") !== "llama.cpp") return;

    this.#template ??= await this.#askTemplate(signal);
    // Some builds describe the tools themselves when the template cannot, and then the count shows it.
    const holdsTools = counted > otherTokens * 1.5 + toolTokens;
    if (this.#template === "no tools" && !holdsTools) throw dropped("its chat template has no place for them");
    if (this.#template === "unknown") {
      const namesTool = [...sent.tools.names.keys()].some((name) => reply.text.includes(name));
      if (namesTool || !isLow || counted <= otherTokens * 0.6) return;
      const growth = ((await this.#countWithoutTools(request, signal)) ?? counted) - counted;
      if (growth >= PADDING_TOKENS.least && growth <= PADDING_TOKENS.most) {
        throw dropped(`the prompt is ${counted} tokens with or without them`);
      }
    }
    this.#toolsArrive = true;
  }

  async #askTemplate(signal: AbortSignal): Promise<Template> {
    const url = urlUnder(this.#endpoint.url, "/props", /(\/v1)?\/chat\/completions$/);
    try {
      const { chat_template_caps: abilities, choices } = objectIn(await this.#endpoint.look(url, signal));
      const supportsTools = objectIn(abilities).supports_tools;
      if (typeof supportsTools === "boolean") return supportsTools ? "tools" : "no tools";
      return choices ? "mock" : "unknown";
    } catch (error) {
      signal.throwIfAborted();
      // A success that is not JSON is a stream: this server gives a reply at any path.
      return error instanceof ModelError && error.code === "not_found" && !error.status ? "mock" : "unknown";
    }
  }

  /**
   * Has the server count the same prompt with a few more words and no tools. The count falls if the tools were in it,
   * stays if it is made up, and grows by those words only if the tools never counted.
   */
  async #countWithoutTools(request: ModelRequest, signal: AbortSignal): Promise<number | undefined> {
    const padded = request.instructions
      ? { instructions: request.instructions + PADDING }
      : { messages: [...request.messages, runtimeNote("ok", 0)] };
    const body = this.#write({ ...request, ...padded, tools: [], outputSchema: undefined, maxOutputTokens: 1 });
    let counted: number | undefined;
    const note = (chunk: unknown): void => {
      counted = countIn(objectIn(objectIn(chunk).usage).prompt_tokens) ?? counted;
    };
    const reader = { read: (data: string) => note(parseJson(data)), progress: 0, state: "open" } as const;
    await this.#endpoint.post(body, 1, { signal, onDelta() {} }, reader).then(note, () => signal.throwIfAborted());
    return counted;
  }
}

/** Mock servers report a small or round constant, and any extra request would use up one of their scripted replies. */
function looksMeasured(counted: number, expected: number): boolean {
  return counted % 10 !== 0 && counted > Math.max(FEWEST_REAL_TOKENS, expected / 4);
}

/** About how many tokens the prompt takes without its tools, with a few for each message's framing. */
function textTokens({ instructions, messages }: ModelRequest): number {
  const texts = messages.map((message) => {
    const calls =
      message.role === "assistant" ? message.calls.map((call) => call.tool + JSON.stringify(call.input)) : [];
    return textOf(message.parts) + calls.join("");
  });
  return [instructions, ...texts].reduce((sum, text) => sum + Buffer.byteLength(text) / BYTES_PER_TOKEN + 5, 0);
}

function dropped(proof: string): ModelError {
  return new ModelError("tools_unsupported", `The server takes tools but never shows them to the model: ${proof}.`);
}
