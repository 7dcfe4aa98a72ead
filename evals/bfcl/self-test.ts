import { isDict, type Value } from "./python-json.ts";
import { type BfclRecord, CATEGORIES } from "./records.ts";
import { type Call, passes } from "./score.ts";

/** What upstream's checker refuses: two have no accepted value, and greedy matching loses one when it is reversed. */
const REFUSED = ["live_simple_106-63-0", "live_simple_112-68-0"];
const REFUSED_REVERSED = [...REFUSED, "parallel_178"];

/** Scores the answers against themselves, and throws unless the verdicts are upstream's. Gives a line of counts. */
export function selfTest(records: readonly BfclRecord[]): string {
  const disputed = records.filter((record) => {
    const calls = idealCalls(record);
    return (
      passes(record, calls) === REFUSED.includes(record.id) ||
      passes(record, calls.toReversed()) === REFUSED_REVERSED.includes(record.id)
    );
  });
  if (disputed.length > 0)
    throw new Error(`The scorer and BFCL's disagree on ${disputed.map(({ id }) => id).join(", ")}.`);
  const counts = CATEGORIES.map((category) => {
    const own = records.filter((record) => record.category === category);
    return `${category} ${own.filter((record) => passes(record, idealCalls(record))).length}/${own.length}`;
  });
  return `The scorer gives upstream's verdicts on the answers themselves: ${counts.join(", ")}.`;
}

function idealCalls({ functions, expected }: BfclRecord): Call[] {
  return expected.map(({ name, accepted }) => {
    const required = functions.find((each) => each.name === name)?.parameters.required ?? [];
    const needed = Object.entries(accepted).filter(([key, values]) => required.includes(key) || !values.includes(""));
    return { name, input: Object.fromEntries(needed.flatMap(firstAccepted)) };
  });
}

function firstAccepted([key, values]: [string, Value | readonly Value[]]): [string, Value][] {
  const first = (values as Value[]).find((each) => each !== "");
  return first === undefined ? [] : [[key, Array.isArray(first) ? first.map(filledIn) : filledIn(first)]];
}

function filledIn(value: Value): Value {
  const isTemplate = isDict(value) && Object.values(value).every(Array.isArray);
  return isTemplate ? Object.fromEntries(Object.entries(value).flatMap(firstAccepted)) : value;
}
