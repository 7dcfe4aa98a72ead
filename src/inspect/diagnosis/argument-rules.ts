import { type CallState, leavesOf } from "../../core/index.ts";
import { excerpt } from "../../core/text.ts";
import { stepOfCall } from "../history.ts";
import { type Case, groupsOf } from "./case.ts";
import type { Pace } from "./read-cases.ts";
import { effectOf } from "./sources.ts";
import type { FindingFacts, Sighting } from "./types.ts";

type Suspect = FindingFacts["ungrounded_argument"] & { readonly seq: number };

const ID_NAME =
  /(?:^|_)(?:ids?|uuid|iban|sku|account|(?:account|order|invoice|tracking)_(?:number|no))$|编号|单号|账号/;
const AMOUNT_NAME = /(?:^|_)(?:amount|price|cost|fee)(?:_(?:in_)?cents|_usd|_cny|_eur)?$|金额|价格/;
/** The model is meant to choose these. */
const FRESH_NAME = /(?:^|_)(?:new|request|client|correlation|idempotency|trace|external)_/;
const MAKING = /(?:^|_)(?:create|add|new|insert|put|set|upsert|write|register|save|todo)(?:_|$)/;
const SHORTEST_ID = 3;
const SMALLEST_AMOUNT = 10;

function snake(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, "$1_$2")
    .replace(/[-. ]/g, "_")
    .toLowerCase();
}

/** The model's own writes. Arguments that a tool's code gave were computed, and a schema's refusal has its own finding. */
export function writesToCheck({ calls, thread }: Case): CallState[] {
  return calls.filter((call) => {
    const effect = effectOf(thread, call) ?? (thread.run.imported && "write");
    return effect === "write" && !call.parentId && call.verdict?.ok !== false;
  });
}

/** Ids and amounts in a write that nothing before it held. */
export async function unfoundedArguments(run: Case, pace: Pace): Promise<Sighting[]> {
  const { sources } = run;
  const found: Suspect[] = [];
  for (const suspect of sources.sawImage ? [] : writesToCheck(run).flatMap(suspectsIn)) {
    const { kind, value, seq } = suspect;
    if (
      kind === "id"
        ? !isKnownId(run, suspect)
        : !isKnownAmount(await sources.numbers(pace), Math.abs(Number(value)), seq)
    )
      found.push(suspect);
    await pace();
  }
  return groupsOf(found, ({ tool, kind }) => `${tool} ${kind}`).map(({ first: { seq: _seq, value, ...facts } }) => ({
    code: "ungrounded_argument",
    severity: "warning",
    step: stepOfCall(facts.callId),
    phase: "acting",
    facts: { ...facts, value: excerpt(value, 80), argument: excerpt(facts.argument, 80) },
  }));
}

function suspectsIn({ call: { id: callId, tool, input }, seq }: CallState): Suspect[] {
  return [...leavesOf(input)].flatMap(({ path: argument, text: value }): Suspect[] => {
    const name = snake(
      argument
        .replace(/(?:\.\d+)+$/, "")
        .split(".")
        .at(-1) ?? "",
    );
    const common = { tool, callId, argument, value, seq };
    if (AMOUNT_NAME.test(name))
      return Math.abs(Number(value)) >= SMALLEST_AMOUNT ? [{ ...common, kind: "amount" }] : [];
    const noun = name.replace(/_?ids?$/, "");
    const isChosen = FRESH_NAME.test(name) || (MAKING.test(snake(tool)) && snake(tool).endsWith(noun));
    const looksLikeId = value.length >= SHORTEST_ID && /\d/.test(value) && !/\s/.test(value);
    return ID_NAME.test(name) && looksLikeId && !isChosen ? [{ ...common, kind: "id" }] : [];
  });
}

function isKnownId({ sources }: Case, { value, seq: before }: Suspect): boolean {
  if (sources.holds(value, { before })) return true;
  // An earlier call that took it has made it, or shown it to be real.
  if (sources.deeds.some(({ seq, input }) => seq < before && JSON.stringify(input).includes(value))) return true;
  // People write "DE89 3704" for DE893704, and "order 1042" for ORD-1042.
  const digits = value.replace(/^\D+/, "");
  const core = [...(/^\d{3,}$/.test(digits) ? digits : value).toLowerCase().replace(/[^\p{L}\p{N}]/gu, "")];
  return core.length <= 64 && sources.holds(new RegExp(core.join("[ _.-]?"), "u"), { before });
}

/** It may be in cents, or rounded to them. */
function isKnownAmount(
  known: Awaited<ReturnType<Case["sources"]["numbers"]>>,
  amount: number,
  before: number,
): boolean {
  return [amount, amount / 100, amount * 100].some((each) => known.has(each, 0.005, before));
}
