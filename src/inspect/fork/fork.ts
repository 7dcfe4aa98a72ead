import {
  type Claim,
  foldAll,
  type KeysOf,
  type NewEvent,
  type RunningThread,
  refuseUnknown,
  Transcript,
  UsageError,
} from "../../core/index.ts";
import type { Agent } from "../../runtime/agent.ts";
import { ResolvedAgent } from "../../runtime/config.ts";
import { checkIds, newId } from "../../runtime/input.ts";
import { isBusy, Journal } from "../../runtime/journal.ts";
import type { AgentOptions } from "../../runtime/options.ts";
import { requireOwnAgent } from "../../runtime/ownership.ts";
import { findOwnRun, openSession } from "../../runtime/run.ts";
import type { Session } from "../../runtime/session.ts";
import { ofType, readHistory, secretsOf, stepOfCall } from "../history.ts";
import { eventsBefore, restamped } from "./cut.ts";
import { type ObservationEdit, withEdit } from "./edit.ts";

export interface ForkOptions {
  /** The step to take again. The steps before it are copied. */
  readonly step: number;
  /** "provider/name", or the id of one of the agent's own models. */
  readonly model?: string;
  readonly instructions?: string;
  /** Another result for a copied call. A call of `step` itself keeps that step too, and the fork goes on after it. */
  readonly observation?: ObservationEdit;
  /** An id of your own. A second fork with it is refused. */
  readonly runId?: string;
  /** Whose it is, and so whom its tools and memory act for. The default is the original's user. */
  readonly userId?: string;
  /** Leaves it for the agent's servers and workers to drive, as `enqueue` does. */
  readonly queued?: boolean;
}

const OPTIONS: KeysOf<ForkOptions> = {
  step: 1,
  model: 1,
  instructions: 1,
  observation: 1,
  runId: 1,
  userId: 1,
  queued: 1,
};

/** Journals a copy of a run up to one step, in a thread of its own. Drive it with `resume`. */
export async function fork<Output, Context>(
  agent: Agent<Output, Context>,
  from: string,
  options: ForkOptions,
): Promise<{ runId: string; threadId: string }> {
  const { store } = agent;
  refuseUnknown(options, OPTIONS, "fork()");
  const { runId = newId(), observation, queued, userId } = options;
  checkOptions(options);
  await findOwnRun(store, from);
  const history = await readHistory(store, from);
  const step = observation && stepOfCall(observation.callId) === options.step ? options.step + 1 : options.step;
  let events = restamped([...history.earlier, ...eventsBefore(history, step)], { from, runId, queued, userId });

  const copied = foldAll(events) as RunningThread;
  const forked = ofType(history.own, "run.forked").at(-1);
  // Past that event the copy knows best, since a handoff ends a fork's instructions.
  const inherited = (forked && forked.seq > copied.seq ? forked : copied.run.overrides) ?? {};
  const { model = inherited.model, instructions = inherited.instructions } = options;
  const owner = new ResolvedAgent(agent.options as AgentOptions<unknown>);
  const active = owner.activeOn(copied, { overrides: { model, instructions }, client: copied.run.client });
  // Resolves the model, so one that cannot be used is refused before anything is written.
  const { redactor } = active;
  requireOwnAgent(owner, copied.run, {});
  const secrets = await secretsOf(store, history.summary.threadId, events);

  const exists = new UsageError(`The run ${runId} exists already.`, "conflict");
  if (await store.getRun(runId)) throw exists;
  const claim = await store.claim(runId).catch((error: unknown) => Promise.reject(isBusy(error) ? exists : error));
  try {
    if (claim.events.length > 0) throw exists;
    await claim.addSecrets(secrets);
    if (observation) {
      const copy: Claim = { ...claim, events };
      // The edit replaces what the model saw, which the hooks had been through already.
      const unhooked = new ResolvedAgent({ ...active.options, hooks: undefined });
      const sessionAt = (thread: RunningThread): Session =>
        openSession({
          agent: unhooked,
          redactor,
          store,
          journal: new Journal(copy, runId, [], new Transcript([], thread)),
        });
      events = await withEdit(sessionAt, events, observation);
    }
    const changes = { model, instructions: instructions && redactor.scrub(instructions), edited: observation?.callId };
    const closing: NewEvent[] = [{ type: "run.forked", from, step, ...changes }];
    if (copied.run.ending) closing.unshift({ type: "run.resumed" });
    for (const event of closing)
      events.push({ ...event, threadId: runId, runId, seq: events.length + 1, at: Date.now() });
    await claim.append(events, { sync: true });
    return { runId, threadId: runId };
  } catch (error) {
    if (claim.events.length === 0) await store.deleteThread(runId).catch(() => {});
    throw error;
  } finally {
    await claim.release();
  }
}

function checkOptions({ step, model, instructions, observation, runId, userId }: ForkOptions): void {
  checkIds({ runId, userId });
  refuseUnknown(observation, { callId: 1, data: 1 }, "An edited observation", "key");
  if (!Number.isInteger(step) || step < 1) throw new UsageError("The step to fork at is a whole number from 1.");
  if (model !== undefined && typeof model !== "string") {
    throw new UsageError("A fork's model is journalled, so give its name. An object goes in the agent's `model` list.");
  }
  if (instructions !== undefined && typeof instructions !== "string") {
    throw new UsageError("A fork's instructions are journalled, so they must be text.");
  }
  if (observation && typeof observation.callId !== "string") {
    throw new UsageError('An edited observation needs its `callId`, such as "2.1".');
  }
}
