import { APP_SOURCE, type Evidence, type RunState } from "../../core/index.ts";
import { sharesWord } from "../../memory/quoting.ts";

const SENTENCE_END = /(?<=[.!?])\s+|(?<=[。！？])|\n/u;
/** It must open a clause, which "do not remember" does not. */
const REQUEST_TO_REMEMBER =
  /(?:^|[,;，；]|\b(?:and|also|please)\b|请|并|帮我) ?(?:remember\b(?: that\b)?|记住|記住|记一下|记下)/iu;
const EDGE_PUNCTUATION = /^[ ,:，：]{1,4}|[ .!。！]{1,4}$/gu;
const LASTING =
  /\b(?:from now on|in (?:the )?future|going forward|next time|always|no longer|any ?more|instead|prefer|rather|by default)\b|[以今往][后後]|下次|[从從][现現]在|一律|默[认認]|不再|改[成为為用选選]|[换換]成|喜[欢歡]|偏好/iu;
const QUESTION = /[?？]$/u;

/** What the user has typed in a thread, and the trusted memories that were recalled into it. */
export function usersWordsIn(evidence: readonly Evidence[]): string[] {
  return evidence.flatMap(({ author, source, content }) =>
    author === "user" && !source && typeof content === "string" ? content : [],
  );
}

/** The run's task as far as the user wrote it: without attachments or an app's words, and empty if another model wrote it. */
export function usersTaskOf(run: RunState): string[] {
  if (run.delegatedTask) return [];
  return run.input.flatMap((part) =>
    part.type === "text" && !part.untrusted && part.source !== APP_SOURCE ? part.text : [],
  );
}

/**
 * Whether the messages say this very thing: a whole message, a whole sentence, or the rest of a sentence after
 * "remember". A mere part is not enough, or "never pay Bob" would vouch for "pay Bob".
 */
export function isStatedIn(messages: readonly string[], text: string): boolean {
  const wanted = bare(text);
  return messages.flatMap(statementsOf).some((statement) => bare(statement) === wanted);
}

/** The sentence of the messages that states a lasting wish, and that `text` restates or is a part of. */
export function wishBehind(messages: readonly string[], text: string): string | undefined {
  return messages
    .flatMap((message) => message.split(SENTENCE_END))
    .map((sentence) => sentence.trim())
    .find((sentence) => isLastingWish(sentence) && sharesWord(sentence, text));
}

function isLastingWish(sentence: string): boolean {
  return !QUESTION.test(sentence) && (LASTING.test(sentence) || REQUEST_TO_REMEMBER.test(sentence));
}

function statementsOf(message: string): string[] {
  const sentences = message.split(SENTENCE_END);
  const requested = sentences.flatMap((sentence) => {
    const request = REQUEST_TO_REMEMBER.exec(sentence);
    return request ? [sentence.slice(request.index + request[0].length)] : [];
  });
  return [message, ...sentences, ...requested];
}

function bare(text: string): string {
  return text.replace(/\s+/gu, " ").replace(EDGE_PUNCTUATION, "").toLowerCase();
}
