import {
  decide,
  type Effect,
  type EffectOf,
  type Ending,
  findCall,
  isStoreError,
  type JournalEvent,
  LONGEST_TIMER_MS,
  messageOf,
  type NewEvent,
  type Reason,
  type RunningThread,
  type StepState,
} from "../core/index.ts";
import { placeholdersIn, type Vault } from "../safety/index.ts";
import { asCall } from "../tools/stray-errors.ts";
import { dropEarlyStarts } from "./call/early-start.ts";
import { giveUpCalls } from "./cancel.ts";
import { receive } from "./inbox.ts";
import { newId } from "./input.ts";
import { perform, type SlowEffect } from "./perform.ts";
import type { Session } from "./session.ts";
import { recordNextRun } from "./start.ts";
import { countUnstored } from "./step/unstored.ts";

/** A run as its driver left it. The thread itself may have gone on to its next run. */
export interface Driven {
  readonly thread: RunningThread;
  readonly steps: readonly StepState[];
}

/**
 * The loop: decide, perform, append, until the run ends or is paused.
 * Rejects only when the journal cannot be written, and then nothing more is started.
 */
export function drive(session: Session, signal: AbortSignal | undefined): Promise<Driven> {
  const { runId, threadId } = session.journal.thread.run;
  // An error that a hook or a model leaves behind is then known for this run's, and need not end a server.
  return asCall({ runId, threadId }, () => loop(session, signal));
}

async function loop(session: Session, signal: AbortSignal | undefined): Promise<Driven> {
  const { journal, pause, parents } = session;
  const { runId } = journal.thread.run;
  /** By call id, or "step" for the effect that brings the next reply. */
  const inFlight = new Map<string, AbortController>();
  let timer: NodeJS.Timeout | undefined;
  let wake = (): void => {};

  const begin = async (effect: SlowEffect): Promise<void> => {
    const key = "call" in effect ? effect.call.call.id : "step";
    // A reply that awaits its repair has been paid for, so a pause lets it through.
    if (inFlight.has(key) || (pause?.aborted && effect.type !== "repairReply")) return;
    const controller = new AbortController();
    inFlight.set(key, controller);
    const events = await perform(session, effect, controller).catch((error) => failed(session, error));
    inFlight.delete(key);
    for (const event of isAwaited(session, effect, runId) ? events : []) {
      // Its reply has come, so there is nothing left to close.
      if (event.type === "model.replied") session.unfinished.clear();
      if (event.type === "run.finished") finish(session, event, vault);
      else journal.record(event);
    }
    if (key === "step" && !journal.thread.run.asking?.unreadable) session.unfinished.clear();
    wake();
  };

  const start = (effect: Effect): void => {
    if (effect.type === "record") journal.record(effect.event);
    else if (effect.type === "finish") finish(session, effect.ending, vault);
    else if (effect.type === "abortCall") inFlight.get(effect.call.call.id)?.abort(new Error(effect.why));
    else if (effect.type === "wait") timer = setTimer(session, effect);
    else begin(effect);
  };

  const vault = await session.secrets.open();
  journal.onChange = (event): void => {
    if (event) tellParent(session, event);
    wake();
  };
  const stopListening = listenForInterruptions(session, signal);
  try {
    while (!journal.thread.run.ending && !journal.failure) {
      const before = journal.state;
      const effects = decide(journal.thread);
      // What follows from state alone goes first, since it may rule out what would start beside it.
      const records = effects.filter(({ type }) => type === "record");
      clearTimeout(timer);
      for (const effect of records.length > 0 ? records : effects) start(effect);
      if (journal.state !== before) continue;
      if (pause?.aborted && inFlight.size === 0) break;
      const holds = !pause?.aborted && effects.some((effect) => effect.type === "wait" && effect.holds);
      const onlyParentsLeft = parents.size > 0 && parents.size === inFlight.size;
      if (onlyParentsLeft && !holds) suspendIfIdle(session);
      await new Promise<void>((resolve) => {
        wake = resolve;
      });
    }
  } finally {
    clearTimeout(timer);
    stopListening();
    for (const controller of inFlight.values()) controller.abort(new Error("the run ended"));
    dropEarlyStarts(session);
  }
  const driven = { thread: journal.thread, steps: journal.steps };
  const { nextRunId } = driven.thread.run.ending ?? {};
  // In the same commit as the ending, so that no crash leaves the user's words without a run.
  if (nextRunId) recordNextRun(journal, nextRunId);
  // What is still winding down belongs to the run that has ended, and must not write into the next.
  if (nextRunId) journal.closed = true;
  await journal.flush().catch((error) => {
    journal.failure ??= error;
  });
  if (!journal.failure) return driven;
  await countUnstored(session);
  throw journal.failure;
}

/** When all that runs is code that waits for children which cannot go on, it is put down, from the bottom up. */
function suspendIfIdle({ parents }: Session): void {
  const all = [...parents.values()];
  if (all.every(({ isIdle }) => isIdle)) all.at(-1)?.suspend();
}

function tellParent({ journal, parents }: Session, event: JournalEvent): void {
  if (parents.size === 0 || (event.type !== "tool.finished" && event.type !== "tool.reported")) return;
  const child = findCall(journal.thread.run, event.callId);
  if (child?.parentId && child.result?.seq === event.seq) parents.get(child.parentId)?.childFinished(child);
}

function setTimer({ journal }: Session, { wakeAt }: EffectOf<"wait">): NodeJS.Timeout {
  const fire = (): void => journal.record({ type: "timer.fired", wakeAt });
  // A timer may fire a millisecond before the wall clock agrees.
  return setTimeout(fire, Math.min(wakeAt - Date.now() + 1, LONGEST_TIMER_MS));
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
  const masked = masks.length > 0 ? Object.fromEntries(masks) : undefined;
  // Whoever cancelled wants no new run. Their words wait for the next one that they start.
  const goesOn = journal.thread.inbox.length > 0 && ending.status !== "waiting" && ending.status !== "cancelled";
  if (goesOn) giveUpCalls(journal);
  journal.record({ type: "run.finished", ...ending, masked, nextRunId: goesOn ? newId() : undefined });
}

/** False when the run moved on while the effect was under way. */
function isAwaited({ journal }: Session, effect: SlowEffect, runId: string): boolean {
  const { run } = journal.thread;
  if (run.runId !== runId || run.ending || journal.failure) return false;
  if (!("call" in effect)) return true;
  const call = findCall(run, effect.call.call.id);
  return call === effect.call || (effect.type === "runCall" && call?.status === "running");
}

function failed(session: Session, error: unknown): NewEvent[] {
  const { journal, redactor } = session;
  // The store's trouble is not the run's, which stays `running` for the next driver.
  if (isStoreError(error) && !journal.thread.run.ending) journal.failure ??= error;
  const isOurs = error instanceof Error && ["ModelError", "UsageError"].includes(error.name);
  const code = isOurs ? (error as Error & Reason).code : "error";
  return [{ type: "run.finished", status: "failed", reason: { code, message: redactor.scrub(messageOf(error)) } }];
}

/** The caller's signal, the clock and the inbox all reach `decide` the same way: as events. */
function listenForInterruptions(session: Session, signal: AbortSignal | undefined): () => void {
  const { journal } = session;
  const interrupt = (cause: "cancelled" | "seconds") => (): void => {
    if (!journal.thread.run.ending) journal.record({ type: "run.interrupted", cause });
  };
  const cancel = interrupt("cancelled");
  if (signal?.aborted) cancel();
  signal?.addEventListener("abort", cancel);
  const { limits, activeMs } = journal.thread.run;
  const leftMs = (limits.seconds ?? Number.POSITIVE_INFINITY) * 1000 - activeMs;
  const timer = leftMs < LONGEST_TIMER_MS ? setTimeout(interrupt("seconds"), Math.max(0, leftMs)) : undefined;
  journal.claim.listen((message) => receive(session, message));
  return () => {
    clearTimeout(timer);
    signal?.removeEventListener("abort", cancel);
  };
}
