// The memories that a thread's next answer could repeat. Each saved answer is compared with these, so they must not
// grow with the thread's age.
import { leavesOf, type Message, textOf } from "../../core/index.ts";
import { type Gist, wordsIn } from "../../memory/quoting.ts";

export interface Shown extends Gist {
  readonly id: string;
  /** Of the latest event that showed it. */
  readonly seq: number;
  /** It is in a tool's result, which the model can read again however old it is. */
  readonly isResult?: boolean;
}

/** A summary may hold a memory in other words or another language, so the latest of each sort stay whatever it says. */
const KEPT_WHOLE = 100;
/** Forgetting a further holder of a word would not take that word out of memory, so it need not reach an answer. */
const HOLDERS_OF_A_WORD = 3;
const ORDER: readonly Gist["kind"][] = ["statement", "task", "answer"];

/**
 * Once compaction has dropped the events up to `through`, a memory that they showed lives on only in the words that a
 * summary or a later message took from it. It keeps those, and goes when none is left.
 */
export function stillInView(shown: readonly Shown[], through: number, window: readonly Message[]): Shown[] {
  // A task outlasts a compaction in its own run, and so does what was recalled with it.
  const pinned = textOf(window.flatMap(({ seq, parts }) => (seq > 0 && seq <= through ? parts : [])));
  const isInWindow = ({ id, seq }: Shown): boolean => seq > through || pinned.includes(`[${id}] `);
  const dropped = shown.filter((each) => !isInWindow(each)).sort((left, right) => left.seq - right.seq);
  const isExchange = ({ kind, isResult }: Shown): boolean => kind !== "statement" && !isResult;
  const sorts = [dropped.filter(isExchange), dropped.filter((each) => !isExchange(each))];
  const whole = new Set(sorts.flatMap((sort) => sort.slice(-KEPT_WHOLE)));
  const places = new Map([...wordsIn(window.map(carriedBy).join("\n"))].map((word) => [word, HOLDERS_OF_A_WORD]));
  const takesPlace = (word: string): boolean => {
    const left = places.get(word) ?? 0;
    if (left > 0) places.set(word, left - 1);
    return left > 0;
  };
  const trimmed = ORDER.flatMap((kind) => dropped.filter((each) => each.kind === kind && !whole.has(each)))
    .map((each) => ({ ...each, words: each.words.split(" ").filter(takesPlace).join(" ") }))
    .filter(({ words }) => words !== "");
  return [...trimmed, ...whole, ...shown.filter(isInWindow)];
}

/** Without what the user typed and what was recalled beside it, which came from no memory that has been dropped. */
function carriedBy(message: Message): string {
  if (message.role === "user")
    return textOf(message.parts.filter((part) => part.type === "text" && part.note === "summary"));
  if (message.role === "tool") return textOf(message.parts);
  const said = [textOf(message.parts), message.reasoning ?? "", ...message.calls.map(({ input }) => input)];
  return Array.from(leavesOf(said), ({ text }) => text).join("\n");
}
