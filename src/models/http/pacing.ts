// When more replies stream in than the process can keep up with, Node reads every socket in each turn of the event
// loop, and accepts one connection a turn: a health check then waits for many seconds. So replies take turns instead.
// What waits stays in the kernel and is read in one piece, which also costs far less for each token.
import type { Readable } from "node:stream";

/** Nothing waits until one turn of the event loop has spent this long on replies. */
const BUSY_MS = 20;
export const REPLIES_PER_TURN = 32;
/** Fewer are let in when each has much to read, so that a turn stays short however far behind the process is. */
const BYTES_PER_TURN = 32_768;

export interface PacedSink {
  data(chunk: Uint8Array): void;
  /** While it is held, a reply's silence is not the server's. */
  held(isHeld: boolean): void;
}

interface Reply {
  readonly body: Readable;
  readonly sink: PacedSink;
  firstTurn?: number;
  lastTurn?: number;
}

const waiting = new Set<Reply>();
const admitted = new Set<Reply>();
let turn = 0;
let turnBeganAt: number | undefined;
/** What the admitted replies have read in this turn. */
let admittedBytes = 0;

/** Passes all of the body to the sink, in order, and before any later listener hears of an error. */
export function readInTurns(body: Readable, sink: PacedSink): void {
  const reply: Reply = { body, sink };
  body.on("data", (chunk: Buffer) => {
    const busyMs = performance.now() - beginTurn();
    reply.lastTurn = turn;
    reply.firstTurn ??= turn;
    if (admitted.has(reply)) admittedBytes += chunk.length;
    // A reply that comes all at once is let through, so that its connection is free for the next request.
    if (reply.firstTurn !== turn && !admitted.has(reply) && (waiting.size > 0 || busyMs > BUSY_MS)) {
      hold(reply);
      body.unshift(chunk);
    } else sink.data(chunk);
  });
  body.on("error", () => {
    const rest = body.read();
    if (rest) sink.data(rest);
  });
}

function beginTurn(): number {
  if (turnBeganAt === undefined) setImmediate(endTurn);
  turnBeganAt ??= performance.now();
  return turnBeganAt;
}

function hold(reply: Reply): void {
  reply.body.pause();
  reply.sink.held(true);
  waiting.add(reply);
}

function endTurn(): void {
  for (const reply of admitted) if (waiting.size > 0 && reply.lastTurn === turn && reply.body.readable) hold(reply);
  const fitting = admittedBytes > 0 ? Math.ceil((admitted.size * BYTES_PER_TURN) / admittedBytes) : Infinity;
  admitted.clear();
  admittedBytes = 0;
  turn++;
  turnBeganAt = undefined;
  for (const reply of waiting) {
    if (admitted.size >= Math.min(fitting, REPLIES_PER_TURN)) break;
    waiting.delete(reply);
    admitted.add(reply);
    reply.sink.held(false);
    reply.body.resume();
  }
  if (admitted.size > 0) beginTurn();
}
