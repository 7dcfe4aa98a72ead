// How events get from the worker that drives a run to the servers that stream it. Servers say which runs they watch,
// and workers send nothing about any other. Nothing is stored: a server reads what it missed from the journal.
import { LARGEST_NOTIFICATION_BYTES } from "../../stores/postgres/notifications.ts";

/** Servers to workers. A message is an `Interest` a line. */
export const INTERESTS = "relay/1 interests";
/** Workers to servers: say again what you watch. */
export const ROLL_CALL = "relay/1 roll call";
/** An interest lapses unless it is repeated, so a server that dies leaves none behind. */
export const REPEAT_MS = 2000;
export const LEASE_MS = 3 * REPEAT_MS;

/** A feed is one server's view of one run. */
export type Interest = readonly [server: string, feed: number, runId: string];

/** A piece of a feed's events, which are JSON Lines, cut anywhere. */
export interface Chunk {
  readonly feed: number;
  /** The sender's claim, so that a driver that has been replaced is not listened to. */
  readonly epoch: number;
  /** From 0, which starts the feed afresh. */
  readonly index: number;
  readonly text: string;
}

/** Workers to one server. A message is a `Chunk`. */
export function topicOf(server: string): string {
  return `relay/1 to ${server}`;
}

export function encodeChunk({ feed, epoch, index, text }: Chunk): string {
  return `${feed} ${epoch} ${index} ${text}`;
}

export function decodeChunk(message: string): Chunk {
  const head = message.split(" ", 3);
  const [feed = 0, epoch = 0, index = 0] = head.map(Number);
  return { feed, epoch, index, text: message.slice(head.join(" ").length + 1) };
}

const encoder = new TextEncoder();
const room = new Uint8Array(LARGEST_NOTIFICATION_BYTES - 64);

/** The longest start of `text` that a notification holds beside a chunk's head. */
export function whatFits(text: string): string {
  return text.slice(0, encoder.encodeInto(text, room).read);
}
