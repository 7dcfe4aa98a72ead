import { setTimeout as sleep } from "node:timers/promises";
import {
  type ApprovalRequest,
  approverOf,
  type CallState,
  isBehindWrite,
  isJsonObject,
  type Json,
  type NewEvent,
  observationText,
  type Premise,
  type Shown,
  sameJson,
  type ToolOutcome,
} from "../../core/index.ts";
import { placeholdersIn } from "../../safety/index.ts";
import { toJson } from "../../tools/to-json.ts";
import { taintedOnThread } from "../evidence.ts";
import { redactText, type Session } from "../session.ts";
import { executePreview, prepareInput, toolOf } from "./execute.ts";
import { screenResult } from "./result.ts";
import { ruleFor } from "./rules.ts";

/** What a call would do just now. */
interface Prospect extends Pick<ApprovalRequest, "validated" | "preview"> {
  /** Set when the tool's preview says that it would refuse these arguments. */
  readonly refusal?: ToolOutcome;
}

/** Long enough for a clock that shows milliseconds to move, and one that shows seconds. */
const SECOND_LOOK_MS = { first: 2, again: 1000 } as const;
const WORD = /[\w:.+-]+|./gs;
const QUANTITY = /^[+-]?\d{1,9}(?:\.\d{1,4})?\.?$/;

export async function askApproval(
  session: Session,
  { call, request }: { readonly call: CallState; readonly request: ApprovalRequest },
  signal: AbortSignal,
): Promise<NewEvent[]> {
  // A fork or a turn taken again may repeat a write, and a request that has changed was put to a person.
  const needsPerson = ["fork", "repeat", "changed", "instructions"].includes(request.code ?? "");
  const rule = needsPerson ? undefined : await ruleFor(session, call);
  if (rule) return [{ type: "approval.granted", callId: call.call.id, rule }];
  const { thread } = session.journal;
  const { refusal, ...prospect } = await prospectOf(session, call, signal);
  // The file that it lacks may be the very one that the earlier write makes.
  if (refusal && call.verdict?.ok && !call.verdict.asksInTurn && isBehindWrite(thread, call))
    return [{ type: "tool.checked", callId: call.call.id, verdict: { ...call.verdict, asksInTurn: true } }];
  // Nobody need be troubled.
  if (refusal && call.children.length === 0)
    return [{ type: "tool.finished", ...(await screenResult(session, call, refusal)) }];
  const { approvalTimeoutMs } = toolOf(session, call).spec;
  const asked = {
    ...request,
    ...prospect,
    taintedValues: request.taintedBy && (await taintedOnThread(session.journal, call.input)),
    expiresAt: approvalTimeoutMs === undefined ? undefined : Date.now() + approvalTimeoutMs,
  };
  return [{ type: "approval.requested", callId: call.call.id, ...asked, ...(await shownOf(session, call, asked)) }];
}

/** What any request to a person says of its call. */
export async function shownOf(
  { journal, secrets }: Session,
  { tool, input }: CallState,
  said: Pick<ApprovalRequest, "preview" | "address" | "validated"> & { readonly why?: string },
): Promise<Shown> {
  const { why, preview, address, validated } = said;
  const masked = await secrets.masks({ input, why, preview, address, validated });
  return { approver: approverOf(journal.thread, tool), input, masked };
}

/** What is no longer as the person who approved this call saw it; undefined when all is. */
export async function changedPremises(
  session: Session,
  call: CallState,
  { address, mustAsk }: { readonly address?: string; readonly mustAsk?: boolean },
  signal: AbortSignal,
): Promise<Premise[] | undefined> {
  const { shown, rule } = call;
  // An earlier write may have put a link where the path leads.
  if (rule) return !mustAsk && (await ruleFor(session, call)) ? undefined : ["input"];
  if (!shown) return undefined;
  // An edit was made to what was shown, so that is what must still hold.
  const look = (): Promise<Prospect> => prospectOf(session, { ...call, input: shown.input }, signal);
  const textOf = (premise: Premise, { validated = shown.input, preview = "" }: Prospect): string =>
    premise === "preview" ? preview : JSON.stringify(validated, inKeyOrder);
  // A write that has started may itself have changed its preview.
  const bound = [shown.hasValidated && "input", call.startedAt === undefined && "preview"] as const;
  const now = await look();
  let changed: Premise[] = bound.filter((each) => !!each).filter((each) => textOf(each, shown) !== textOf(each, now));
  if (changed.length > 0) {
    await sleep(shown.changed ? SECOND_LOOK_MS.again : SECOND_LOOK_MS.first);
    const later = await look();
    changed = changed.filter((each) => !differsByChance(textOf(each, shown), textOf(each, now), textOf(each, later)));
  }
  if (!call.edited && address !== shown.address && !changed.includes("input")) changed.unshift("input");
  if (shown.approver !== approverOf(session.journal.thread, call.tool)) changed.push("approver");
  return changed.length > 0 ? changed : undefined;
}

/**
 * Whether a text differs from what was shown only in words that are new at every look, such as a clock or a random
 * id. Bound to those, a call could never be approved. A quantity is never one of them, however fast it moves.
 */
function differsByChance(shown: string, now: string, later: string): boolean {
  const [was = [], is = [], next = []] = [shown, now, later].map((text) => text.match(WORD) ?? []);
  if (was.length !== is.length || is.length !== next.length) return false;
  return is.every((word, at) => word === was[at] || (word !== next[at] && !QUANTITY.test(word)));
}

function inKeyOrder(_key: string, value: unknown): unknown {
  return isJsonObject(value) ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1))) : value;
}

async function prospectOf(session: Session, call: CallState, signal: AbortSignal): Promise<Prospect> {
  const tool = toolOf(session, call);
  const prepared = await prepareInput(session, call);
  const validated = prepared.ok ? await validatedOf(session, call, prepared.value) : undefined;
  if (!tool.preview) return { validated };
  const execution = prepared.ok && (await executePreview(session, call, prepared.value, signal));
  const returned = execution && execution.end === "returned" ? execution : undefined;
  const observation = returned?.outcome.observation;
  const refuses = returned && observation?.ok === false && observation.code === "failed" && !returned.transient;
  // A tool's error may name internal hosts, and a server's user is shown the preview of what is theirs to approve.
  const isUsers = approverOf(session.journal.thread, call.tool) === "user";
  const preview = observation?.ok
    ? observationText(observation)
    : `No preview: ${observation ? (isUsers ? "it failed." : observation.error) : "it took too long."}`;
  return { validated, preview: await redactText(session, preview), refusal: refuses ? returned.outcome : undefined };
}

/** What the tool would be given, as JSON; undefined when that is just the call's input. */
async function validatedOf(
  { secrets, redactor }: Session,
  { input }: CallState,
  value: unknown,
): Promise<Json | undefined> {
  let json: Json;
  try {
    json = toJson(value);
  } catch {
    return undefined;
  }
  // The real values behind placeholders stay out of the journal, whatever the schema has made of them.
  const hidden = Object.entries(input).filter(([, member]) => placeholdersIn(member ?? null).length > 0);
  if (hidden.length > 0) {
    if (!isJsonObject(json) || hidden.some(([name]) => !Object.hasOwn(json as object, name))) return undefined;
    json = { ...json, ...Object.fromEntries(hidden) };
  }
  return sameJson(json, input) ? undefined : (await secrets.redact(redactor, json)).value;
}
