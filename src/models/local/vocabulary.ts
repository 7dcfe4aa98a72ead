import { randomUUID } from "node:crypto";
import type { LlamaModel } from "./engine-api.ts";
import type { TemplateTokens } from "./format/template.ts";

/** GGUF's kinds of token that the tokenizer finds by their spelling: unknown, control and user-defined. */
const SPELT_KINDS = [2, 3, 4];
/** Tokens may end inside a character several times in a row. After this many, the bytes are taken to be broken. */
const MOST_PENDING = 16;

/** Turns prompts into tokens so that only the template, and nothing that it quotes, can write a control token. */
export class Vocabulary {
  readonly templateTokens: TemplateTokens;
  readonly #model: LlamaModel;
  readonly #special: RegExp;
  /** Marks where the prompt is cut before it is tokenised. No text can know it. */
  readonly #seam = randomUUID();

  constructor(model: LlamaModel) {
    const { tokens = [], token_type: kinds = [] } = model.fileInfo.metadata.tokenizer?.ggml ?? {};
    const special = tokens.filter((text, id) => SPELT_KINDS.includes(kinds[id] ?? 0) && /^[^\s▁]./u.test(text));
    const ends = tokens.filter((_, id) => kinds[id] !== 1 && model.isEogToken(id));
    const escaped = special.map((text) => text.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"));
    this.#model = model;
    this.#special = new RegExp(`(?=${escaped.join("|") || "$."}).`, "gu");
    this.templateTokens = { bos: model.tokens.bosString ?? "", eos: model.tokens.eosString ?? "", ends };
  }

  /** Puts a seam inside each control token that a text spells, so that it reaches the model as the same plain text. */
  readonly shield = (text: string): string => text.replace(this.#special, `$&${this.#seam}`);

  tokenize(prompt: string): number[] {
    const { bos, shouldPrependBosToken } = this.#model.tokens;
    const tokens = prompt
      .split(this.#seam)
      .flatMap((piece, at) => this.#model.tokenize(piece, true, at > 0 ? "trimLeadingSpace" : undefined));
    return shouldPrependBosToken && bos !== null && tokens[0] !== bos ? [bos, ...tokens] : tokens;
  }

  /** Gives each generated token's text, or nothing while a character is incomplete. */
  decoder(prompt: readonly number[]): (token: number) => string {
    let before = prompt.slice(-1);
    let pending: number[] = [];
    return (token) => {
      pending.push(token);
      const text = this.#model.detokenize(pending, true, before);
      if (text.endsWith("\uFFFD") && pending.length < MOST_PENDING) return "";
      [before, pending] = [pending, []];
      return text;
    };
  }
}
