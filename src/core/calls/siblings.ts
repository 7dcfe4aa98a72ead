import { type CallState, isOpen, positionsIn } from "./state.ts";

/** What `decide` asks of a list of siblings after every event. */
export interface Tally {
  /** In call order. */
  readonly open: readonly CallState[];
  /** How many of those only wait for their own code to return. */
  readonly atWork: number;
  /** Each tool's latest failure, oldest first. */
  readonly failures: readonly Failed[];
}

interface Failed {
  readonly tool: string;
  readonly seq: number;
}

/** A shorter list is counted sooner than it is looked up. */
const LEAST_KEPT = 16;
const EMPTY: Tally = { open: [], atWork: 0, failures: [] };

/** Carried from each list to the next, or a thousand calls would be read again for each of their events. */
const tallies = new WeakMap<readonly CallState[], Tally>();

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
  const changed = old ? siblings.with(position, call) : siblings.concat(call);
  const tally = siblings.length < LEAST_KEPT || (old && !isOpen(old)) ? undefined : tallies.get(siblings);
  if (!tally) return changed;
  const at = old ? tally.open.indexOf(old) : tally.open.length;
  tallies.set(changed, {
    open: isOpen(call) ? tally.open.toSpliced(at, 1, call) : tally.open.toSpliced(at, 1),
    atWork: tally.atWork + Number(isAtWork(call)) - Number(old !== undefined && isAtWork(old)),
    failures: withFailure(tally.failures, call),
  });
  return changed;
}

function count(siblings: readonly CallState[]): Tally {
  const open = siblings.filter(isOpen);
  return { open, atWork: open.filter(isAtWork).length, failures: siblings.reduce(withFailure, EMPTY.failures) };
}

function isAtWork({ status, children, wakeAt }: CallState): boolean {
  return status === "running" && children.length === 0 && wakeAt === undefined;
}

function withFailure(failures: readonly Failed[], { tool, result }: CallState): readonly Failed[] {
  if (result?.observation.ok !== false) return failures;
  const { seq } = result;
  if (failures.some((each) => each.tool === tool && each.seq > seq)) return failures;
  return [...failures.filter((each) => each.tool !== tool), { tool, seq }].sort((left, right) => left.seq - right.seq);
}
