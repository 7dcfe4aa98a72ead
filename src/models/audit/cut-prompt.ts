import { type Message, ModelError, type ModelRequest, type Usage } from "../../core/index.ts";
import { fewestInMessages, fewestInRequest, fewestTokens } from "./fewest-tokens.ts";
import { padded, type Recount } from "./recount.ts";

/** Hardly a server has a smaller window, so a lower count is what whole dropped messages left, or a wrong one. */
const SMALLEST_WINDOW = 2_000;
const SMALLEST_EDGE = 1_024;
/** A cut prompt is counted as the window, give or take the few tokens that the server keeps aside. */
const EDGE_TOKENS = 8;
/** How far under the fewest tokens a true count may still be. */
const MARGIN = 0.9;
/** And how far over, for text alone. */
const MOST_RATIO = 2.5;
/** And how far over it usually is, at most. */
const USUAL_RATIO = 1.35;
const OLLAMA_SMALLEST_DEFAULT = 4_096;

export interface Server {
  readonly modelId: string;
  /** Ollama drops whole messages, so what is left may be of any size. */
  readonly isOllama: boolean;
  /** The model is served only by providers that refuse what is too long, so only a count at a usual window is doubted. */
  readonly isHosted: boolean;
  /** The user has not said how large the window is, so requests may pass it. */
  readonly lacksWindow?: boolean;
}

interface Whole {
  readonly first: Message | undefined;
  readonly counted: number;
  readonly fewest: number;
}

/**
 * Finds out when a server answered from part of the prompt. A low count only raises the question, since tokenizers
 * differ and some servers leave cached tokens out. The proof is that a longer prompt gets the same count.
 */
export class CutPromptCheck {
  readonly #server: Server;
  /** Requests that were read whole, by their last message. */
  readonly #whole = new WeakMap<Message, Whole>();
  #largestWhole = 0;
  /** The last count that was not the size of a window. If it comes again, the server is not counting. */
  #fixedCount?: number;
  /** Lowered by each false alarm, so that a server with an efficient tokenizer is not recounted twice. */
  #margin = MARGIN;

  constructor(server: Server) {
    this.#server = server;
  }

  async review(request: ModelRequest, { inputTokens: counted }: Usage, recount: Recount): Promise<void> {
    const last = request.messages.at(-1);
    const { isHosted } = this.#server;
    const isAtEdge = edgeNear(counted) !== undefined;
    if (!last || (isHosted && !isAtEdge) || counted === this.#fixedCount) return;
    const isSmall = counted < SMALLEST_WINDOW && !isAtEdge;
    const fewest = isSmall && !this.#mayBeRemainder(counted, last) ? 0 : fewestInRequest(request);
    if (counted > fewest * MOST_RATIO) {
      this.#fixedCount = counted;
      return;
    }

    if (isAtEdge && counted < fewest * MARGIN) throw this.#cut(counted);
    const expected = Math.max(fewest * this.#margin, this.#grownFromEarlier(request, fewest));
    const isLow = counted < expected && expected >= SMALLEST_WINDOW;
    const mayBeWindow = (isAtEdge || isRound(counted)) && counted > this.#largestWhole;
    if (isLow || mayBeWindow) {
      const why = `counted ${counted} tokens, which may be only part of the prompt`;
      const where = isLow || this.#server.isOllama ? "oldest" : "newest";
      if ((await recount(padded(request, where), why)) === counted) throw this.#cut(counted);
      if (isLow) this.#margin = Math.min(this.#margin, counted / fewest) * MARGIN;
    }
    this.#whole.set(last, { first: request.messages[0], counted, fewest });
    this.#largestWhole = Math.max(this.#largestWhole, counted);
    if (isSmall) this.#fixedCount = counted;
  }

  /** With no count a cut cannot be seen, so a server that is known to cut is taken to have its smallest window. */
  reviewUncounted(request: ModelRequest): void {
    const { modelId, isOllama, lacksWindow } = this.#server;
    const contextWindow = Math.max(OLLAMA_SMALLEST_DEFAULT, this.#largestWhole);
    if (!isOllama || !lacksWindow || fewestInRequest(request) * USUAL_RATIO <= contextWindow) return;
    const message =
      `${modelId} did not say how much of the prompt it read, and may keep only ${contextWindow} tokens, so its reply ` +
      "was discarded. Set the model's contextWindow to the server's (OLLAMA_CONTEXT_LENGTH).";
    throw new ModelError("context_overflow", message, { contextWindow });
  }

  /** Whether a small count could be what is left once older messages are dropped. The last one never is. */
  #mayBeRemainder(counted: number, last: Message): boolean {
    const isCredible = this.#server.isOllama || counted >= SMALLEST_WINDOW / 2 || this.#largestWhole >= SMALLEST_WINDOW;
    return isCredible && counted >= fewestInMessages([last]);
  }

  /** An earlier count of the start of this prompt is exact, which leaves only what is new to be estimated. */
  #grownFromEarlier({ messages }: ModelRequest, fewest: number): number {
    const at = messages.findLastIndex((message) => this.#whole.has(message));
    const earlier = at < 0 ? undefined : this.#whole.get(messages[at] as Message);
    if (!earlier || earlier.first !== messages[0] || this.#margin < MARGIN) return 0;
    // Chat templates drop old reasoning once the user has spoken again.
    const hasNewTurn = messages.slice(at + 1).some(({ role }) => role === "user");
    const thoughts = hasNewTurn ? messages.map((each) => (each.role === "assistant" && each.reasoning) || "") : [];
    return earlier.counted + (fewest - earlier.fewest) * MARGIN - 2 * fewestTokens(thoughts.join(" "));
  }

  #cut(counted: number): ModelError {
    const { modelId, isOllama } = this.#server;
    const held = Math.max(counted, this.#largestWhole);
    const edge = edgeNear(held);
    // Ollama's own windows are powers of two, and of a prompt that overflows it keeps half or drops whole messages.
    const roundedUp = Math.max(OLLAMA_SMALLEST_DEFAULT, 2 ** Math.ceil(Math.log2(held)));
    const contextWindow = isOllama && !(edge && held <= edge) ? roundedUp : (edge ?? held);
    const message =
      `${modelId} read only ${counted} tokens of a longer prompt, so its reply was discarded. Its server's window is ` +
      `about ${contextWindow} tokens: raise it (OLLAMA_CONTEXT_LENGTH for Ollama), and set the model's contextWindow.`;
    return new ModelError("context_overflow", message, { contextWindow });
  }
}

/** The usual size of window that a count is right beside, if any. */
function edgeNear(counted: number): number | undefined {
  const edge = 2 ** Math.round(Math.log2(counted));
  return edge >= SMALLEST_EDGE && Math.abs(counted - edge) <= EDGE_TOKENS ? edge : undefined;
}

/** Whether a count is a size that a person might give a window, or just under one. */
function isRound(counted: number): boolean {
  const isJustUnder = (step: number): boolean => Math.ceil(counted / step) * step - counted <= EDGE_TOKENS;
  return counted > SMALLEST_WINDOW && (counted % 100 === 0 || counted % 256 === 0 || [1_000, 1_024].some(isJustUnder));
}
