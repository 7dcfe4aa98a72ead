import { AsyncLocalStorage } from "node:async_hooks";
import type * as Sdk from "@modelcontextprotocol/client";
import { type JsonObject, sameJson, type ToolContext } from "../../core/index.ts";

export interface Question {
  readonly message: string;
  readonly schema: JsonObject;
}

export type Reply = Sdk.CallToolResult | Sdk.InputRequiredResult;

/** Over HTTP a question comes on the stream of its own call, and so in that call's context. */
export const currentExchange: AsyncLocalStorage<Exchange> = new AsyncLocalStorage();

/** One `tools/call` request. An older server holds it open while it asks, so it may outlive the code that sent it. */
export class Exchange {
  readonly userId?: string;
  onProgress?: (progress: unknown) => void;
  readonly #controller = new AbortController();
  readonly #reply: Promise<Reply>;
  #open?: { readonly question: Question; readonly answer: (result: Sdk.ElicitResult) => void };
  #onQuestion?: (question: Question) => void;
  #isOver = false;

  constructor(userId: string | undefined, send: (exchange: Exchange) => Promise<Reply>) {
    this.userId = userId;
    this.#reply = send(this);
    const end = (): void => {
      this.#isOver = true;
      this.#open?.answer({ action: "cancel" });
    };
    this.#reply.then(end, end);
  }

  get signal(): AbortSignal {
    return this.#controller.signal;
  }

  get isAsking(): boolean {
    return this.#open !== undefined;
  }

  /** The server's next move. Only until then does the call's signal end the request. */
  async next({ signal, progress }: ToolContext): Promise<{ reply: Reply } | { question: Question }> {
    if (this.#open) return { question: this.#open.question };
    const abort = (): void => this.#controller.abort(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    this.onProgress = progress;
    try {
      return await new Promise((resolve, reject) => {
        this.#onQuestion = (question): void => resolve({ question });
        this.#reply.then((reply) => resolve({ reply }), reject);
      });
    } finally {
      signal.removeEventListener("abort", abort);
    }
  }

  /** `withdrawn` aborts when the server stops waiting. */
  ask(question: Question, withdrawn: AbortSignal): Promise<Sdk.ElicitResult> {
    if (this.#open || this.#isOver) return Promise.resolve({ action: "cancel" });
    return new Promise((resolve) => {
      const answer = (result: Sdk.ElicitResult): void => {
        if (this.#open?.answer === answer) this.#open = undefined;
        resolve(result);
      };
      this.#open = { question, answer };
      withdrawn.addEventListener("abort", () => answer({ action: "cancel" }));
      this.#onQuestion?.(question);
    });
  }

  /** False when the server is no longer waiting for the answer to that question. */
  answer(question: Question, result: Sdk.ElicitResult): boolean {
    if (!this.#open || !sameJson(this.#open.question, question)) return false;
    this.#open.answer(result);
    return true;
  }

  abandon(): void {
    this.#controller.abort(new Error("Nobody answered its question."));
  }
}

/** Whose question it is. The protocol does not say, and a guess could show one user's question to another. */
export function askerAmong(exchanges: ReadonlySet<Exchange>): Exchange | undefined {
  const known = currentExchange.getStore();
  if (known) return known;
  const working = [...exchanges].filter(({ isAsking }) => !isAsking);
  const users = new Set([...exchanges].map(({ userId }) => userId));
  return working.length === 1 && users.size === 1 ? working[0] : undefined;
}
