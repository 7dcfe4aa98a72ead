import {
  type ImageRef,
  type Message,
  type ModelError,
  notes,
  type Part,
  type ThreadState,
  toArray,
} from "../../core/index.ts";
import { type Session, warn } from "../session.ts";

/** How many images are each tried alone as the culprit, before all of them are left out. */
const SINGLED_OUT = 6;

/**
 * A refused image would fail every later turn too. Providers rarely say which image it was, or even that it was one,
 * so this finds out by leaving images out. If that does not help, they are all put back.
 */
export async function withoutRefusedImages<Reply>(session: Session, ask: () => Promise<Reply>): Promise<Reply> {
  const { journal, unfinished } = session;
  const before = journal.thread.omittedImages;
  const putBack = { type: "images.omitted", images: before } as const;
  let refusal: ModelError | undefined;
  let guesses: ImageRef[][] | undefined;
  try {
    for (;;) {
      try {
        const reply = await ask();
        if (unfinished.delete("images")) {
          const count = journal.thread.omittedImages.length - before.length;
          const what = count === 1 ? "An image is" : `${count} images are`;
          warn(session, { code: "image_omitted", message: `${what} left out from here on. ${refusal?.message}` });
        }
        return reply;
      } catch (error) {
        if (!mayBeAboutAnImage(error as ModelError) || journal.thread.run.ending) throw error;
        refusal ??= error as ModelError;
        guesses ??= guessesAt(journal.thread);
        const guess = guesses.shift();
        if (!guess) throw refusal;
        unfinished.set("images", () => putBack);
        journal.record({ type: "images.omitted", images: [...before, ...guess] });
      }
    }
  } finally {
    if (unfinished.delete("images")) journal.record(putBack);
  }
}

function mayBeAboutAnImage(error: ModelError): boolean {
  return error?.code === "image_refused" || error?.code === "bad_request";
}

/** What to leave out, from least to most. An image that a reply has followed was good then, but its address may expire. */
function guessesAt({ history, omittedImages }: ThreadState): ImageRef[][] {
  const messages = toArray(history);
  const all = messages.flatMap(({ parts, seq }) =>
    parts.flatMap(({ type }, index) =>
      type === "image" && !isAmong(omittedImages, seq, index) ? [{ seq, index }] : [],
    ),
  );
  const answered = messages.findLast((message) => message.role === "assistant" && message.provider)?.seq ?? 0;
  const untried = all.filter(({ seq }) => seq > answered);
  const suspects = untried.length > 0 ? untried : all;
  return [
    ...(suspects.length <= SINGLED_OUT ? suspects.map((image) => [image]) : []),
    ...(suspects.length > 1 ? [suspects] : []),
    ...(all.length > suspects.length ? [all] : []),
  ];
}

function isAmong(images: readonly ImageRef[], seq: number, index: number): boolean {
  return images.some((image) => image.seq === seq && image.index === index);
}

const OMITTED: Part = { type: "text", text: notes.omittedImage, note: "runtime" };

/** The history with a note in the place of each image that is left out. */
export function omitImages(history: readonly Message[], omitted: readonly ImageRef[]): readonly Message[] {
  if (omitted.length === 0) return history;
  return history.map((message) => {
    const isOmitted = (part: Part, index: number): boolean =>
      part.type === "image" && isAmong(omitted, message.seq, index);
    if (!message.parts.some(isOmitted)) return message;
    return { ...message, parts: message.parts.map((part, index) => (isOmitted(part, index) ? OMITTED : part)) };
  });
}
