import { grouped, type ModelDelta, ModelError, type Repair } from "../../core/index.ts";

/** Text, reasoning and arguments together. */
export const MAX_REPLY_CHARS = 8_000_000;

export const CUT_OFF =
  "The reply reached the output limit inside this call, so it did not run. Send it again with shorter arguments, or split the work into smaller calls.";

export function replyTooLarge(): ModelError {
  const limit = grouped(MAX_REPLY_CHARS);
  return new ModelError("reply_too_large", `The reply is over the limit of ${limit} characters. Set maxOutputTokens.`);
}

/** What a reply holds so far, in either API: it passes deltas on and keeps to the size limit. */
export class Draft {
  text = "";
  reasoning = "";
  /** Characters of content so far. It grows exactly when the reply makes progress. */
  size = 0;
  /** Whether a listener has seen anything that a failure would have to take back. */
  shown = false;
  readonly repairs: Repair[] = [];
  readonly #onDelta: (delta: ModelDelta) => void;
  #gathered?: { readonly type: "text" | "reasoning"; text: string };

  constructor(onDelta: (delta: ModelDelta) => void) {
    this.#onDelta = onDelta;
  }

  /** The part of `size` that is neither text nor reasoning that has been shown. */
  get callChars(): number {
    return this.size - this.text.length - this.reasoning.length;
  }

  /** Tokens that arrive together go on as one delta, at the next `flush`, so a client that falls behind catches up. */
  add(type: "text" | "reasoning", text: string): void {
    if (!text) return;
    this.grow(text.length);
    if (this.#gathered?.type !== type) this.flush();
    this.#gathered ??= { type, text: "" };
    this.#gathered.text += text;
  }

  flush(): void {
    const delta = this.#gathered;
    if (!delta) return;
    this.#gathered = undefined;
    this[delta.type] += delta.text;
    this.show(delta);
  }

  grow(characters: number): void {
    this.size += characters;
    if (this.size > MAX_REPLY_CHARS) throw replyTooLarge();
  }

  show(delta: ModelDelta): void {
    this.flush();
    this.shown = true;
    this.#onDelta(delta);
  }

  /** Records each kind of repair once. */
  mended(code: string, message: string): void {
    if (!this.repairs.some((repair) => repair.code === code)) this.repairs.push({ code, message });
  }
}
