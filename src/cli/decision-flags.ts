import { type Decision, isJsonObject, type JsonObject, type Pending, UsageError } from "../core/index.ts";
import { nameOf, parseJson, readText } from "./read-input.ts";

export interface DecisionFlags {
  readonly approve?: readonly string[];
  readonly deny?: readonly string[];
  readonly reason?: string;
  readonly edit?: string;
  readonly remember?: "tool" | "host";
  readonly answer?: readonly string[];
  readonly input?: readonly string[];
  readonly inputFile?: readonly string[];
  readonly happened?: readonly string[];
  readonly retry?: readonly string[];
}

const ALL = "all";
/** After these a write may have been made, which the model might make again if it is told that the call failed. */
const ONLY_BY_ID: readonly Pending["type"][] = ["unknown_outcome", "code_changed"];

/** A call that is named wins over `all`, and `all` never settles an unknown outcome or changed code. */
export async function decisionsOf(
  flags: DecisionFlags,
  pending: readonly Pending[],
): Promise<Record<string, Decision>> {
  const { approve = [], deny = [], happened = [], retry = [], answer = [], reason, edit, remember } = flags;
  checkCombination(flags);
  const decisions = new Map<string, Decision>();
  const decide = (id: string, decision: Decision): void => {
    if (decisions.has(id)) throw new UsageError(`${id} is given two decisions. Give it one.`);
    decisions.set(id, decision);
  };
  const approval: Decision = { type: "approve", input: edit === undefined ? undefined : editedInput(edit), remember };
  const denial: Decision = { type: "deny", reason };
  const named = (ids: readonly string[]): string[] => [...new Set(ids)].filter((id) => id !== ALL);
  for (const id of named(approve)) decide(id, approval);
  for (const id of named(deny)) decide(id, denial);
  for (const id of named(happened)) decide(id, { type: "happened" });
  for (const id of named(retry)) decide(id, { type: "retry" });
  const questions = pending.filter(({ type, id }) => type === "question" && !decisions.has(id)).map(({ id }) => id);
  for (const given of answer) decide(...answerTo(questions, given));
  for (const [id, json] of (flags.input ?? []).map((given) => addressed(pending, given))) {
    decide(id, { type: "input", data: parseJson(json, "--input") });
  }
  for (const [id, file] of (flags.inputFile ?? []).map((given) => addressed(pending, given))) {
    decide(id, { type: "input", data: parseJson(await readText(file), nameOf(file)) });
  }
  for (const { id, type } of pending.filter((each) => !decisions.has(each.id))) {
    if (approve.includes(ALL) && type === "approval") decide(id, approval);
    if (deny.includes(ALL) && !ONLY_BY_ID.includes(type)) decide(id, denial);
  }
  return Object.fromEntries(decisions);
}

function checkCombination({
  approve = [],
  deny = [],
  happened = [],
  retry = [],
  reason,
  edit,
  remember,
}: DecisionFlags): void {
  const refuseIf = (wrong: boolean, message: string): void => {
    if (wrong) throw new UsageError(message);
  };
  refuseIf(approve.includes(ALL) && deny.includes(ALL), "--approve all and --deny all contradict each other.");
  refuseIf([...happened, ...retry].includes(ALL), "--happened and --retry settle a call by its own id, never by all.");
  refuseIf(reason !== undefined && deny.length === 0, "--reason goes with --deny.");
  refuseIf(remember !== undefined && approve.length === 0, "--remember goes with --approve.");
  refuseIf(![undefined, "tool", "host"].includes(remember), "--remember takes tool or host.");
  refuseIf(edit !== undefined && (approve.length !== 1 || approve[0] === ALL), "--edit goes with one --approve ID.");
}

function answerTo(questions: readonly string[], given: string): [string, Decision] {
  const addressed = questions.find((id) => given.startsWith(`${id}=`));
  if (addressed) return [addressed, { type: "answer", text: given.slice(addressed.length + 1) }];
  const [only, ...others] = questions;
  if (only === undefined) throw new UsageError("The run has no question to answer.");
  if (others.length > 0)
    throw new UsageError(`The run has the questions ${questions.join(", ")}. Use --answer ID=TEXT.`);
  return [only, { type: "answer", text: given }];
}

/** Splits "ID=VALUE" or "NAME=VALUE". An id need not be waiting, since input that is sent again counts once. */
function addressed(pending: readonly Pending[], given: string): [id: string, value: string] {
  const [, id, value = ""] = /^(\d+\.[\d./]+)=(.*)$/s.exec(given) ?? [];
  if (id) return [id, value];
  const inputs = pending.filter((each) => each.type === "input");
  const named = inputs.filter(({ name }) => given.startsWith(`${name}=`));
  const [only, ...others] = named.length > 0 ? named : inputs;
  if (!only) throw new UsageError("The run waits for no input.");
  if (others.length === 0) return [only.id, named.length > 0 ? given.slice(only.name.length + 1) : given];
  const all = inputs.map((each) => `${each.id} (${each.name})`).join(", ");
  throw new UsageError(`The run waits for the inputs ${all}. Put one's id and = first.`);
}

function editedInput(json: string): JsonObject {
  const value = parseJson(json, "--edit");
  if (isJsonObject(value)) return value;
  throw new UsageError("--edit takes all the call's arguments, as a JSON object.");
}
