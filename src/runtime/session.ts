import type { NewEvent, Reason, Store } from "../core/index.ts";
import type { Redactor } from "../safety/index.ts";
import type { HeadStart } from "./call/early-start.ts";
import type { Blueprint } from "./config.ts";
import type { Journal } from "./journal.ts";
import type { HookContext } from "./options.ts";
import type { Secrets } from "./secrets.ts";

/** What the effects of one run work with, while one driver holds it. */
export interface Session {
  readonly agent: Blueprint;
  readonly store: Store;
  readonly journal: Journal;
  /** The agent's own, joined with those of the agents above it. */
  readonly redactor: Redactor;
  readonly secrets: Secrets;
  readonly pause?: AbortSignal;
  /** Reads that began while the latest reply was still streaming, by call id. */
  readonly headStarts: Map<string, HeadStart>;
  /** For each request that is under way, the event that closes it if the run is stopped first. */
  readonly unfinished: Map<"reply" | "aside" | "images", () => NewEvent>;
  /** Drives the run again in this process, after its caller has had the result. */
  readonly carryOn: () => Promise<unknown>;
  /** Set for a sub-agent's run. */
  readonly parent?: { readonly session: Session; readonly callId: string };
}

export function hookContext({ journal: { thread } }: Session): HookContext {
  const { runId, threadId, userId, context } = thread.run;
  return { runId, threadId, userId, context, thread };
}

/** Each kind of warning is raised once in a run. */
export function warn({ journal, redactor }: Session, { code, message }: Reason): void {
  const scrubbed = redactor.scrub(message);
  if (journal.thread.run.ending) return;
  if (journal.thread.run.warnings.some((known) => known.code === code && known.message === scrubbed)) return;
  journal.record({ type: "warning.raised", code, message: scrubbed });
}

/** Text that came from a tool's own code, made fit for the journal. */
export async function redactText({ secrets, redactor }: Session, text: string): Promise<string> {
  return (await secrets.redact(redactor, text)).value;
}
