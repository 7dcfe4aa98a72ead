import {
  type JournalEvent,
  type Json,
  type Model,
  type ModelRequest,
  modelsOf,
  type ProtocolName,
  type RunningThread,
  refuseUnknown,
  type Store,
  toArray,
  UsageError,
} from "../core/index.ts";
import { requestBuilder } from "../runtime/step/request.ts";
import { Marking } from "../safety/index.ts";
import { FIRST_MARKING, FIRST_STOP } from "./first-marking.ts";
import { type History, ofType, readHistory, transcriptOf } from "./history.ts";
import { bodyOf, recordOf } from "./request-body.ts";

export interface SentRequest {
  readonly runId: string;
  readonly step: number;
  readonly model: string;
  readonly protocol: ProtocolName;
  /** How many requests the step made. This is the last of them. */
  readonly attempts: number;
  /** What the model was given, before its provider's wire format. */
  readonly request: ModelRequest;
  /** The body on the wire. A local or custom model, or a run of the first release, has one only among `models`. */
  readonly body?: Json;
  /** Whether `body` agrees with the checksum that was journalled when it was sent. Unset if there is none. */
  readonly exact?: boolean;
}

/** Exactly what the model was sent at one step, rebuilt from the journal. */
export async function requestAt(
  store: Store,
  runId: string,
  step: number,
  options: { readonly models?: readonly Model[] } = {},
): Promise<SentRequest> {
  refuseUnknown(options, { models: 1 }, "requestAt()");
  const { earlier, own } = await whereSent(store, await readHistory(store, runId), step);
  const requests = requestsByStep(own);
  const attempts = requests.get(step) ?? [];
  const asked = attempts.at(-1);
  if (!asked) {
    const made = requests.size > 0 ? `Its last was at step ${[...requests.keys()].at(-1)}.` : "It has sent none.";
    throw new UsageError(`The run ${runId} sent no request at step ${step}. ${made}`, "not_found");
  }
  const thread = transcriptOf({ earlier, own }, asked.seq).thread as RunningThread;
  const request = requestOf(thread, asked);
  const { model, protocol } = asked;
  const info = modelsOf(thread).find(({ id }) => id === model) ?? { id: model };
  const given = options.models?.find(({ id }) => id === model);
  const wire = await bodyOf(request, info, recordOf([...earlier, ...own], asked), given);
  return { runId, step, model, protocol, attempts: attempts.length, request, ...wire };
}

/** A step that a fork copied was sent by the original, whose call ids and observations may differ from the copy's. */
async function whereSent(store: Store, history: History, step: number, seen = new Set<string>()): Promise<History> {
  const forked = ofType(history.own, "run.forked").at(-1);
  const original = history.summary.copyOf ?? (forked && step < forked.step ? forked.from : undefined);
  if (original === undefined || seen.has(original) || !(await store.getRun(original))) return history;
  return whereSent(store, await readHistory(store, original), step, seen.add(original));
}

/** The request that this state gives, without the parts of a tool that no model sees. */
export function requestOf(
  thread: RunningThread,
  { model: id, protocol }: JournalEvent<"model.requested">,
): ModelRequest {
  const model = modelsOf(thread).find((each) => each.id === id) ?? { id };
  const marking = thread.fence ? new Marking(thread.fence, model, protocol) : FIRST_MARKING;
  const { sent } = requestBuilder(thread, protocol, marking)(toArray(thread.history));
  return {
    ...sent,
    ...(!thread.fence && sent.stop && { stop: FIRST_STOP }),
    tools: sent.tools.map(({ name, description, inputSchema }) => ({ name, description, inputSchema })),
  };
}

function requestsByStep(events: readonly JournalEvent[]): Map<number, JournalEvent<"model.requested">[]> {
  const requests = new Map<number, JournalEvent<"model.requested">[]>();
  let step = 0;
  for (const event of events) {
    if (event.type === "step.started") step = event.step;
    if (event.type === "model.requested") requests.set(step, [...(requests.get(step) ?? []), event]);
  }
  return requests;
}
