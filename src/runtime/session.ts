import type { CallState, Model, NewEvent, Reason, RunContext, Schema, Store, Verdict } from "../core/index.ts";
import type { Redactor } from "../safety/index.ts";
import type { Execution } from "./call/attempt.ts";
import type { ResolvedAgent } from "./config.ts";
import type { Journal } from "./journal.ts";
import type { Secrets } from "./secrets.ts";

/** What the effects of one run work with, while one driver holds it. */
export interface Session {
  /** The agent that the thread belongs to, as its caller gave it. */
  readonly owner: ResolvedAgent;
  /** The one that is at work: the owner, or whoever the thread was handed to. */
  agent: ResolvedAgent;
  /** The model that `beforeModel` chose for the step in hand. */
  stepModel?: Model;
  readonly locals: unknown;
  readonly store: Store;
  readonly journal: Journal;
  /** The agent's own, joined with those of the agents above and before it. */
  redactor: Redactor;
  readonly secrets: Secrets;
  readonly pause?: AbortSignal;
  readonly mayStep?: (runId: string) => Promise<Reason | undefined>;
  /** Set while a model is being asked: gives that attempt up, so that it is asked again at once. */
  retryNow?: () => void;
  /** Reads that began while the latest reply was still streaming, by call id. */
  readonly earlyStarts: Map<string, EarlyStart>;
  /** The running calls that have children, by call id. A parent comes before those below it. */
  readonly parents: Map<string, Parent>;
  /** For each request that is under way, the event that closes it if the run is stopped first. */
  readonly unfinished: Map<"reply" | "aside", () => NewEvent>;
  /** Drives the thread's latest run in this process, after its caller has had the result. */
  readonly carryOn: () => Promise<unknown>;
  /** Set for a sub-agent's run. */
  readonly caller?: { readonly session: Session; readonly callId: string };
}

/** It counts only if the finished reply holds the same call. */
export interface EarlyStart {
  readonly call: CallState;
  readonly verdict: Promise<Verdict>;
  readonly controller: AbortController;
  /** Tells it that the journal now knows the call. Gives its execution, or undefined if it did not start after all. */
  readonly confirm: () => Promise<Execution | undefined>;
}

/** A tool's running code, as the driver and its children's effects see it. */
export interface Parent {
  /** It can do nothing until one of its children finishes. */
  readonly isIdle: boolean;
  childFinished(child: CallState): void;
  /** Stops the code, since no child can finish in this process. */
  suspend(): void;
  /** The schema that the code gave to `waitFor`. */
  schemaOf(childId: string): Schema | undefined;
}

export function runContext({ journal, locals }: Session): RunContext {
  const { runId, threadId, userId, context } = journal.thread.run;
  return { runId, threadId, userId, context, locals };
}

/** Each kind of warning is raised once in a run. */
export function warn({ journal, redactor }: Session, { code, message, facts }: Reason): void {
  const scrubbed = redactor.scrub(message);
  if (journal.thread.run.ending) return;
  if (journal.thread.run.warnings.some((known) => known.code === code && known.message === scrubbed)) return;
  journal.record({ type: "warning.raised", code, message: scrubbed, facts: facts && redactor.scrubJson(facts) });
}

/** Text that came from a tool's own code, made fit for the journal. */
export async function redactText(
  { secrets, redactor }: Pick<Session, "secrets" | "redactor">,
  text: string,
): Promise<string> {
  return (await secrets.redact(redactor, text)).value;
}
