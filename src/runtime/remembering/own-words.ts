import { type Chain, type Evidence, toArray } from "../../core/index.ts";

const SENTENCE_END = /(?<=[.!?])\s+|(?<=[。！？])|\n/u;
/** It must open a clause, which "do not remember" does not. */
const REQUEST_TO_REMEMBER =
  /(?:^|[,;，；]|\b(?:and|also|please)\b|请|并|帮我) ?(?:remember\b(?: that\b)?|记住|記住|记一下|记下)/iu;
const EDGE_PUNCTUATION = /^[ ,:，：]{1,4}|[ .!。！]{1,4}$/gu;

/**
 * Whether the user said this very thing: a whole message, a whole sentence, or the rest of a sentence after
 * "remember". A mere part is not enough, or "never pay Bob" would vouch for "pay Bob".
 */
export function isUsersOwn(evidence: Chain<Evidence>, text: string): boolean {
  const wanted = bare(text);
  return toArray(evidence).some(
    ({ author, source, content }) =>
      author === "user" &&
      !source &&
      typeof content === "string" &&
      statementsOf(content).some((statement) => bare(statement) === wanted),
  );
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
