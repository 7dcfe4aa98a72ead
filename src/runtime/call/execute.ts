import {
  type CallContext,
  type CallState,
  cloneJson,
  messageOf,
  type RuntimeAccess,
  type Tool,
  type Validation,
} from "../../core/index.ts";
import { asCall } from "../../tools/stray-errors.ts";
import { usersWordsOn } from "../memory/index.ts";
import type { MayRestore } from "../secrets.ts";
import { redactText, runContext, type Session, warn } from "../session.ts";
import { type AttemptControl, type Execution, type OnRetry, withRetries } from "./attempt.ts";
import { Children } from "./children.ts";
import { askOf, operationsOf, requestFor } from "./context.ts";
import { reportProgress, resultOfRun } from "./progress.ts";

export function toolOf({ agent }: Session, { tool: name }: CallState): Tool {
  const tool = agent.toolbox.get(name);
  if (!tool) throw new Error(`The journal's configuration lists ${name}, and the agent does not.`);
  return tool;
}

/** Runs a tool's own code, and nothing of ours that could outlive it, so that its stray errors are known for its. */
export function traced<Result>(session: Session, { call, tool }: CallState, run: () => Result): Result {
  const { runId, threadId } = session.journal.thread.run;
  const onStray = (error: unknown): void => {
    const message = `Call ${call.id} to ${tool} left an error that nothing handled: ${messageOf(error)}`;
    redactText(session, message).then(
      (redacted) => warn(session, { code: "stray_error", message: redacted, facts: { callId: call.id, tool } }),
      () => {},
    );
  };
  return asCall({ runId, threadId, callId: call.id, tool, warn: onStray }, run);
}

export interface ExecuteOptions {
  readonly onRetry?: OnRetry;
  /** For an early start: resolves when the journal knows the call, and so can take its children. */
  readonly confirmed?: () => Promise<void>;
}

/** Runs the tool's code. When this gives any end but `suspended` or `diverged`, each child has its observation. */
export async function executeCall(
  session: Session,
  call: CallState,
  input: unknown,
  signal: AbortSignal,
  { onRetry, confirmed }: ExecuteOptions = {},
): Promise<Execution> {
  const tool = toolOf(session, call);
  let latest: Children | undefined;
  const run = async (control: AttemptControl): Promise<unknown> => {
    // Most tools have no children, and pay nothing for them.
    let children: Children | undefined;
    const open = (): Children => {
      children ??= new Children(session, call, control, confirmed?.());
      latest = children;
      return children;
    };
    if (latest || call.children.length > 0) open();
    const { signal } = control;
    let hasEnded = false;
    const progress = (data: unknown): void => {
      if (!hasEnded && !signal.aborted) reportProgress(session, call.call.id, tool, data, confirmed?.());
    };
    const base = callContext(session, call, signal);
    const runtime: RuntimeAccess = {
      child: (name, given) => open().ask(requestFor(tool.spec, name, given), (child) => child) as Promise<CallState>,
      ...base.runtime,
      ask: askOf(session, open),
      work: (busy) => open().work(busy),
      async charsToShow(text) {
        // A result's share of the window depends on how many calls the reply makes, which an early start cannot know yet.
        control.setClock(false);
        await confirmed?.();
        control.setClock(true);
        return session.agent.charsToShow(text, session.journal.thread);
      },
    };
    const context = { progress, ...base, ...operationsOf(session, tool, open, control), runtime };
    try {
      return await traced(session, call, () => resultOfRun(tool.run?.(input, context), progress, signal));
    } finally {
      hasEnded = true;
      children?.end();
    }
  };
  const execution = await withRetries(tool, run, signal, onRetry);
  return (await latest?.close(execution)) ?? execution;
}

/** Runs the tool's preview in place of its work. */
export function executePreview(
  session: Session,
  call: CallState,
  input: unknown,
  signal: AbortSignal,
): Promise<Execution> {
  const { spec, timeoutMs, validate, preview } = toolOf(session, call);
  const tool = { spec: { ...spec, trusted: spec.trusted || !preview, returnDirect: false }, timeoutMs, validate };
  const run = (control: AttemptControl): unknown =>
    preview
      ? traced(session, call, () => preview(input, callContext(session, call, control.signal)))
      : `${spec.name} has no preview.`;
  return withRetries(tool, run, signal);
}

function callContext(session: Session, state: CallState, signal: AbortSignal): CallContext {
  const { journal, redactor, secrets } = session;
  const { call, parentId } = state;
  const { restoreRedacted } = toolOf(session, state);
  const runtime = {
    thread: journal.thread,
    transcript: () => journal.transcript(),
    observed: (ref: number) => journal.observed(ref),
    usersWords: () => usersWordsOn(session),
    isChild: parentId !== undefined,
  };
  return {
    signal,
    ...runContext(session),
    callId: call.id,
    idempotencyKey: call.key,
    runtime,
    // A tool that writes values back must know of each one that it could lose.
    findHidden: (text) => (restoreRedacted ? secrets.locate(redactor, text) : redactor.locate(text)),
  };
}

/** The value that the tool's functions are given. It is a copy, so no tool can change the history. */
export async function prepareInput(session: Session, call: CallState): Promise<Validation<unknown>> {
  const tool = toolOf(session, call);
  const { input, hidden } = await session.secrets.reveal(call.input, tool.restoreRedacted, call.own, session.redactor);
  const [placeholder] = tool.spec.effect === "write" ? hidden : [];
  if (!placeholder) return tool.validate(cloneJson(input));
  const problem = (await session.secrets.open()).mayHaveGiven(placeholder)
    ? "stands for a hidden value that this tool may not have here, and would be written in its place. Leave that part as it is"
    : `looks like a placeholder, but no value in this thread has it. If you altered one, give it exactly as you read it. If you mean this very text, ${wayToSpell(tool.restoreRedacted)}`;
  return { ok: false, problem: `${placeholder} ${problem}` };
}

function wayToSpell(may: MayRestore | undefined): string {
  return typeof may === "function" && may.destination
    ? 'pass "verbatim": true'
    : "spell it another way, such as in two joined pieces";
}
