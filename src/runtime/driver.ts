import {
  decide,
  type Effect,
  type Ending,
  findCall,
  isStoreError,
  LONGEST_TIMER_MS,
  messageOf,
  type NewEvent,
  type Reason,
} from "../core/index.ts";
import { placeholdersIn, type Vault } from "../safety/index.ts";
import { asCall } from "../tools/stray-errors.ts";
import { askApproval } from "./call/approve.ts";
import { checkCall } from "./call/check.ts";
import { dropHeadStarts } from "./call/early-start.ts";
import { runCall } from "./call/run.ts";
import { receive } from "./inbox.ts";
import type { Session } from "./session.ts";
import { callModel } from "./step/ask.ts";
import { checkOutput } from "./step/output.ts";
import { countUnstored } from "./step/unstored.ts";

type SlowEffect = Exclude<Effect, { type: "record" | "finish" | "abortCall" }>;

/**
 * The loop: decide, perform, append, until the run ends or is paused.
 * Rejects only when the journal cannot be written, and then nothing more is started.
 */
export function drive(session: Session, signal: AbortSignal | undefined): Promise<void> {
  const { runId, threadId } = session.journal.thread.run;
  // An error that a hook or a model leaves behind is then known for this run's, and need not end a server.
  return asCall({ runId, threadId }, () => loop(session, signal));
}

async function loop(session: Session, signal: AbortSignal | undefined): Promise<void> {
  const { journal, pause } = session;
  const inFlight = new Map<string, AbortController>();
  let wake = (): void => {};

  const perform = (effect: Effect): void => {
    if (effect.type === "record") journal.record(effect.event);
    else if (effect.type === "finish") finish(session, effect.ending, vault);
    else if (effect.type === "abortCall") inFlight.get(effect.call.call.id)?.abort(new Error(effect.why));
    else if (!pause?.aborted) begin(effect);
  };

  const begin = async (effect: SlowEffect): Promise<void> => {
    const key = "call" in effect ? effect.call.call.id : "model";
    if (inFlight.has(key)) return;
    const controller = new AbortController();
    inFlight.set(key, controller);
    const events = await outcomeOf(session, effect, controller).catch((error) => failed(session, error));
    inFlight.delete(key);
    if (effect.type === "callModel") session.unfinished.clear();
    if (isAwaited(session, effect)) for (const event of events) journal.record(event);
    wake();
  };

  const vault = await session.secrets.open();
  journal.onChange = (): void => wake();
  const stopListening = listenForInterruptions(session, signal);
  try {
    while (!journal.thread.run.ending && !journal.failure) {
      const before = journal.state;
      for (const effect of decide(journal.thread)) {
        perform(effect);
        // The rest were decided from a state that is gone.
        if (journal.state !== before) break;
      }
      if (journal.state !== before) continue;
      if (pause?.aborted && inFlight.size === 0) break;
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  } finally {
    stopListening();
    for (const controller of inFlight.values()) controller.abort(new Error("the run ended"));
    dropHeadStarts(session);
  }
  await journal.flush().catch((error) => {
    journal.failure ??= error;
  });
  if (!journal.failure) return;
  await countUnstored(session);
  throw journal.failure;
}

function closeRequests({ journal, unfinished }: Session): void {
  for (const close of [...unfinished.values()].reverse()) journal.record(close());
  unfinished.clear();
}

function finish(session: Session, ending: Ending, vault: Vault): void {
  const { journal } = session;
  closeRequests(session);
  const masks = placeholdersIn(ending.output ?? null)
    .map((each) => [each, vault.maskOf(each)])
    .filter(([, mask]) => mask);
  journal.record({ type: "run.finished", ...ending, ...(masks.length > 0 && { masked: Object.fromEntries(masks) }) });
}

/**
 * Performs an effect, and gives the events that end it.
 * Takes the controller, not its signal, because creating a signal is slow and most effects need none.
 */
function outcomeOf(session: Session, effect: SlowEffect, controller: AbortController): Promise<readonly NewEvent[]> {
  switch (effect.type) {
    case "callModel":
      return callModel(session, effect, controller.signal);
    case "checkOutput":
      return checkOutput(session, effect.text);
    case "checkCall":
      return checkCall(session, effect.call, controller);
    case "askApproval":
      return askApproval(session, effect, controller.signal);
    case "runCall":
      return runCall(session, effect, controller.signal);
  }
}

/** False when the run moved on while the effect was under way. */
function isAwaited({ journal }: Session, effect: SlowEffect): boolean {
  const { run } = journal.thread;
  if (run.ending || journal.failure) return false;
  return effect.type === "runCall" || !("call" in effect) || findCall(run, effect.call.call.id) === effect.call;
}

function failed(session: Session, error: unknown): NewEvent[] {
  const { journal, redactor } = session;
  closeRequests(session);
  // The store's trouble is not the run's, which stays `running` for the next driver.
  if (isStoreError(error) && !journal.thread.run.ending) journal.failure ??= error;
  const isOurs = error instanceof Error && ["ModelError", "UsageError"].includes(error.name);
  const code = isOurs ? (error as Error & Reason).code : "error";
  return [{ type: "run.finished", status: "failed", reason: { code, message: redactor.scrub(messageOf(error)) } }];
}

/** The caller's signal, the clock and the inbox all reach `decide` the same way: as events. */
function listenForInterruptions({ journal }: Session, signal: AbortSignal | undefined): () => void {
  const interrupt = (cause: "cancelled" | "seconds") => (): void => {
    if (!journal.thread.run.ending) journal.record({ type: "run.interrupted", cause });
  };
  const cancel = interrupt("cancelled");
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  const { limits, activeMs } = journal.thread.run;
  const leftMs = (limits.seconds ?? Number.POSITIVE_INFINITY) * 1000 - activeMs;
  const timer = leftMs < LONGEST_TIMER_MS ? setTimeout(interrupt("seconds"), Math.max(0, leftMs)) : undefined;
  journal.claim.listen((message) => receive(journal, message));
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  };
}
