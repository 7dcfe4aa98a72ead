import { type Decision, isJsonObject, type JsonObject, messageOf, type Pending, UsageError } from "../core/index.ts";

export interface DecisionFlags {
  readonly approve?: readonly string[];
  readonly deny?: readonly string[];
  readonly reason?: string;
  readonly edit?: string;
  readonly remember?: "tool" | "host";
  readonly answer?: readonly string[];
  readonly happened?: readonly string[];
  readonly retry?: readonly string[];
}

const ALL = "all";

/** A call that is named wins over `all`, and `all` never settles an unknown outcome. */
export function decisionsOf(flags: DecisionFlags, pending: readonly Pending[]): Record<string, Decision> {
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
  for (const { id, type } of pending.filter((each) => !decisions.has(each.id))) {
    if (approve.includes(ALL) && type === "approval") decide(id, approval);
    if (deny.includes(ALL) && type !== "unknown_outcome") decide(id, denial);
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
  refuseIf([...happened, ...retry].includes(ALL), "An unknown outcome is settled by its own id, never by all.");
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

function editedInput(json: string): JsonObject {
  try {
    const value = JSON.parse(json);
    if (isJsonObject(value)) return value;
  } catch (cause) {
    throw new UsageError(`--edit is not JSON: ${messageOf(cause)}`, "invalid", { cause });
  }
  throw new UsageError("--edit takes all the call's arguments, as a JSON object.");
}
