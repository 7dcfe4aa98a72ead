import { type CallState, isOpen, positionsIn } from "./state.ts";

/** What `decide` asks of a list of siblings after every event. */
export interface Tally {
  /** In call order. */
  readonly open: readonly CallState[];
  /** How many of those have no children and no time to wake at. */
  readonly plain: number;
  /** How many of the plain ones only wait for their own code to return. */
  readonly atWork: number;
  /** At least this many of the open ones have been noted as queued. */
  queued: number;
  /** Each tool's latest failure, oldest first. */
  readonly failures: readonly Failed[];
}

interface Failed {
  readonly tool: string;
  readonly seq: number;
}

/** A shorter list is counted sooner than it is looked up. */
const LEAST_KEPT = 16;
const EMPTY: Tally = { open: [], plain: 0, atWork: 0, queued: 0, failures: [] };

/** Carried from each list to the next, or a thousand calls would be read again for each of their events. */
const tallies = new WeakMap<readonly CallState[], Tally>();

/**
 * Calls that were found to lack only their turn. Whatever could change that makes a new `CallState`, so the queue is not
 * gone through again for each call that leaves it. A call is judged afresh when its turn comes.
 */
const queued = new WeakSet<CallState>();

export function wasQueued(call: CallState): boolean {
  return queued.has(call);
}

export function noteQueued(tally: Tally, call: CallState): void {
  if (!queued.has(call)) tally.queued++;
  queued.add(call);
}

export function tallyOf(siblings: readonly CallState[]): Tally {
  if (siblings.length === 0) return EMPTY;
  if (siblings.length < LEAST_KEPT) return count(siblings);
  const tally = tallies.get(siblings) ?? count(siblings);
  tallies.set(siblings, tally);
  return tally;
}

/** The tree with one of its calls in a new state. */
export function replacing(calls: readonly CallState[], changed: CallState): readonly CallState[] {
  const within = (siblings: readonly CallState[], [position = 0, ...deeper]: number[]): readonly CallState[] => {
    const old = siblings[position] as CallState;
    const call = deeper.length > 0 ? { ...old, children: within(old.children, deeper) } : changed;
    return withSibling(siblings, position, call);
  };
  return within(calls, positionsIn(changed.call.id));
}

/** The list with `call` in place of the open one at `position`, or added if that is the list's end. */
export function withSibling(siblings: readonly CallState[], position: number, call: CallState): readonly CallState[] {
  const old = siblings[position];
  const changed = old ? spliced(siblings, position, call) : siblings.concat(call);
  const tally = siblings.length < LEAST_KEPT || (old && !isOpen(old)) ? undefined : tallies.get(siblings);
  if (!tally) return changed;
  const at = old ? tally.open.indexOf(old) : tally.open.length;
  tallies.delete(siblings);
  tallies.set(changed, {
    open: isOpen(call) ? spliced(tally.open, at, call) : tally.open.toSpliced(at, 1),
    plain: tally.plain + gain(isPlain, old, call),
    atWork: tally.atWork + gain(isAtWork, old, call),
    queued: tally.queued - Number(old !== undefined && wasQueued(old)),
    failures: withFailure(tally.failures, call),
  });
  return changed;
}

/** As `with`, which V8 does an item at a time. */
function spliced(calls: readonly CallState[], position: number, call: CallState): CallState[] {
  const copy = calls.slice();
  copy[position] = call;
  return copy;
}

function count(siblings: readonly CallState[]): Tally {
  const open = siblings.filter(isOpen);
  return {
    open,
    plain: open.filter(isPlain).length,
    atWork: open.filter(isAtWork).length,
    queued: open.filter(wasQueued).length,
    failures: siblings.reduce(withFailure, EMPTY.failures),
  };
}

function gain(counts: (call: CallState) => boolean, old: CallState | undefined, call: CallState): number {
  return Number(counts(call)) - Number(old !== undefined && counts(old));
}

function isPlain(call: CallState): boolean {
  return isOpen(call) && call.children.length === 0 && call.wakeAt === undefined;
}

function isAtWork(call: CallState): boolean {
  return call.status === "running" && isPlain(call);
}

function withFailure(failures: readonly Failed[], { tool, result }: CallState): readonly Failed[] {
  if (result?.observation.ok !== false) return failures;
  const { seq } = result;
  if (failures.some((each) => each.tool === tool && each.seq > seq)) return failures;
  return [...failures.filter((each) => each.tool !== tool), { tool, seq }].sort((left, right) => left.seq - right.seq);
}
