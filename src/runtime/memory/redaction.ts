import { placeholdersIn, type Redactor } from "../../safety/index.ts";

export const REDACTED = "[redacted]";

/**
 * Texts of a thread as memory may keep them. The user's other words are read too, since a password that was labelled
 * there may stand bare here.
 */
export function redactedForGood(redactor: Redactor, usersWords: readonly string[], texts: readonly string[]): string[] {
  const all = redactor.erase([...texts, ...usersWords]);
  return all.slice(0, texts.length).map(withoutPlaceholders);
}

/** Each thread numbers its own placeholders, so in another thread one would be restored to the wrong value. */
export function withoutPlaceholders(text: string): string {
  return placeholdersIn(text).reduce((plain, each) => plain.replaceAll(each, REDACTED), text);
}
