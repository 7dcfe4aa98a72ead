import { type CallState, findCall, type Json, messageOf, type NewEvent, type Validation } from "../../core/index.ts";
import { toJsonSchema, validatorOf } from "../../tools/schema.ts";
import { redactText, type Session } from "../session.ts";
import { shownOf } from "./approve.ts";
import { toolOf } from "./execute.ts";
import { screenResult } from "./result.ts";

/** Runs a call that has no code: it waits for a time, an answer or input, and what comes is its result. */
export async function waitOutside(session: Session, call: CallState): Promise<NewEvent> {
  const { kind, tool, input, settledBy } = call;
  const callId = call.call.id;
  if (kind === "sleep") {
    const ms = session.journal.thread.run.policy.dryRun ? 0 : Number(input.ms);
    return { type: "timer.set", callId, wakeAt: Date.now() + ms };
  }
  if (!kind && toolOf(session, call).spec.kind === "question") {
    return { type: "question.asked", callId, question: String(input.question) };
  }
  const wanted = kind ? wantedByCode(session, call) : wantedByTool(session, call);
  if (settledBy?.type !== "input") return request(session, call, wanted, Date.now() + wanted.timeoutMs);

  // A schema may hold rules that its JSON Schema, which the input has passed already, cannot state.
  const { input: real } = await session.secrets.reveal({ data: settledBy.data }, true);
  // It may also throw on a stranger's input, and must not then fail the run at every resume.
  const checked = await Promise.resolve(structuredClone(real.data))
    .then((data) => wanted.validate?.(data))
    .catch((error) => ({ ok: false, problem: messageOf(error) }) as const);
  if (checked?.ok === false)
    return request(session, call, wanted, call.wakeAt, await redactText(session, checked.problem));
  const outcome = { observation: { tool, ok: true, data: settledBy.data } as const, untrusted: true };
  const returnDirect = kind ? undefined : toolOf(session, call).spec.returnDirect;
  return { type: "tool.finished", ...(await screenResult(session, call, { ...outcome, returnDirect })) };
}

interface Wanted {
  readonly name: string;
  /** The call that the request tells of. */
  readonly owner: CallState;
  readonly timeoutMs: number;
  readonly schema?: NewEvent<"input.requested">["schema"];
  readonly validate?: (data: Json | undefined) => Promise<Validation<unknown>>;
}

function wantedByCode({ journal, parents }: Session, call: CallState): Wanted {
  const { parentId = "", input } = call;
  const name = String(input.name);
  const schema = parents.get(parentId)?.schemaOf(call.call.id);
  return {
    name,
    owner: findCall(journal.thread.run, parentId) ?? call,
    timeoutMs: Number(input.timeoutMs ?? Infinity),
    schema: schema && toJsonSchema(schema, name),
    validate: schema && validatorOf(schema),
  };
}

function wantedByTool(session: Session, call: CallState): Wanted {
  const { timeoutMs, outputSchema, validateOutput } = toolOf(session, call);
  return { name: call.tool, owner: call, timeoutMs, schema: outputSchema, validate: validateOutput };
}

async function request(
  session: Session,
  { call }: CallState,
  { name, owner, schema }: Wanted,
  until: number | undefined,
  problem?: string,
): Promise<NewEvent> {
  const expiresAt = Number.isFinite(until) ? until : undefined;
  const shown = await shownOf(session, owner, {});
  return { type: "input.requested", callId: call.id, name, schema, expiresAt, problem, ...shown };
}
