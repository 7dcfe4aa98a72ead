// Judges a run that was killed and then finished, from its journal and from what the outside world saw.
import { isDeepStrictEqual } from "node:util";
import type { JournalEvent } from "glassloop";
import { type Entry, INPUT, OUTPUT, type Scenario } from "./scenario.ts";

export interface Evidence {
  readonly output: unknown;
  /** The journal and the ledger's length at the moment of the kill. */
  readonly stored: readonly JournalEvent[];
  readonly doneBefore: number;
  readonly events: readonly JournalEvent[];
  readonly ledger: readonly Entry[];
}

/** Empty when every promise was kept. */
export function violations({ writes, idempotent }: Scenario, evidence: Evidence): string[] {
  const { output, stored, doneBefore, events, ledger } = evidence;
  const entriesOf = (name: string): Entry[] => ledger.filter(({ tool }) => tool === name);
  const finishedBefore = callsIn(stored, "tool.finished");
  const timers = events.filter((event) => event.type === "timer.set");
  const isEarly = ({ runId, callId, wakeAt }: JournalEvent<"timer.set">): boolean =>
    events.some(
      (end) => end.type === "tool.finished" && end.runId === runId && end.callId === callId && end.at < wakeAt,
    );
  const inputs = events.filter((event) => event.type === "decision.made" && event.decision.type === "input");
  const promises: [broken: string, isKept: boolean][] = [
    ["the run did not complete", output === OUTPUT],
    ...writes.map((name): [string, boolean] => [
      `${name} happened ${entriesOf(name).length} times`,
      entriesOf(name).length === 1,
    ]),
    [`${idempotent} did not have one key`, new Set(entriesOf(idempotent).map(({ key }) => key)).size === 1],
    ["a finished call ran again", !ledger.slice(doneBefore).some(({ key }) => finishedBefore.includes(key))],
    ["a call has two observations", isDistinct(callsIn(events, "tool.finished"))],
    ["a stored event is lost", stored.every((old) => events.some((event) => isDeepStrictEqual(event, old)))],
    ["`once` did not give one value", new Set(ledger.flatMap(({ order }) => order ?? [])).size === 1],
    ["a timer was lost or set again", timers.length > 0 && isDistinct(callsIn(events, "timer.set"))],
    ["a timer fired early", !timers.some(isEarly)],
    ["input was not taken once", inputs.length === 1],
    ["input did not reach its tool", ledger.some(({ signedBy }) => signedBy === INPUT.signedBy)],
  ];
  return promises.filter(([, isKept]) => !isKept).map(([broken]) => broken);
}

/** As idempotency keys. */
function callsIn(events: readonly JournalEvent[], type: "tool.finished" | "timer.set"): string[] {
  return events.flatMap((event) => (event.type === type ? `${event.runId}:${event.callId}` : []));
}

function isDistinct(keys: readonly string[]): boolean {
  return new Set(keys).size === keys.length;
}
