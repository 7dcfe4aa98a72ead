import { toArray } from "../chain.ts";
import type { ImageRef, Message, Part } from "../messages.ts";
import { notes } from "../notes.ts";
import type { ThreadState } from "../state.ts";

/** How many images are each tried alone as the culprit, before all of them are left out. */
const SINGLED_OUT = 6;
const OMITTED: Part = { type: "text", text: notes.omittedImage, note: "runtime" };

/**
 * A refused image would fail every later turn too. Providers rarely say which image it was, or even that it was one,
 * so these are the sets to try without, from least to most. An image that a reply has followed was good then, but its
 * address may expire.
 */
export function imagesToTryWithout({ history, omittedImages }: ThreadState): ImageRef[][] {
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

/** Those that are out for good, and those that the step in hand is being tried without. */
export function omittedImagesOf({ omittedImages, run }: ThreadState): readonly ImageRef[] {
  const tried = run?.asking?.omitting?.images;
  return tried ? [...omittedImages, ...tried] : omittedImages;
}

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

function isAmong(images: readonly ImageRef[], seq: number, index: number): boolean {
  return images.some((image) => image.seq === seq && image.index === index);
}
