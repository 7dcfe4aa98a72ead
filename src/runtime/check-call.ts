import {
  type ApprovalRequest,
  type CallState,
  cloneJson,
  type JsonObject,
  messageOf,
  type NewEvent,
  observationText,
  type Tool,
  type ToolContext,
  type Validation,
  type Verdict,
} from "../core/index.ts";
import { placeholdersIn } from "../safety/index.ts";
import { type Execution, execute, type OnRetry, rehearsalOf } from "../tools/execute.ts";
import { asCall } from "../tools/stray-errors.ts";
import { screenResult } from "./screen-result.ts";
import { hookContext, redactText, type Session, warn } from "./session.ts";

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
      (redacted) => warn(session, { code: "stray_error", message: redacted }),
      () => {},
    );
  };
  return asCall({ runId, threadId, callId: call.id, tool, warn: onStray }, run);
}

export function executeCall(
  session: Session,
  call: CallState,
  tool: Tool,
  input: unknown,
  signal: AbortSignal,
  onRetry?: OnRetry,
): Promise<Execution> {
  const run: Tool["run"] = (value, context) => traced(session, call, () => tool.run(value, context));
  return execute({ ...tool, run }, input, toolContext(session, call, signal), onRetry);
}

function toolContext(session: Session, { call }: CallState, signal: AbortSignal): ToolContext {
  return { ...hookContext(session), signal, callId: call.id, idempotencyKey: call.key };
}

/** The value that the tool's functions are given. It is a copy, so no tool can change the history. */
export async function prepareInput({ secrets }: Session, tool: Tool, input: JsonObject): Promise<Validation<unknown>> {
  const real = tool.restoreRedacted ? await secrets.restore(input) : input;
  const [placeholder] = tool.spec.effect === "write" && tool.spec.kind !== "agent" ? placeholdersIn(real) : [];
  if (!placeholder) return tool.validate(cloneJson(real));
  return {
    ok: false,
    problem: `${placeholder} stands for a hidden value, and this tool would write it in that value's place`,
  };
}

export async function checkCall(session: Session, call: CallState): Promise<NewEvent[]> {
  const callId = call.call.id;
  const early = call.verdict || call.tool !== call.call.tool ? undefined : session.headStarts.get(callId);
  const verdict = await (early?.verdict ?? verdictOn(session, call));
  const { fallback } = toolOf(session, call);
  if (verdict.ok || verdict.code !== "unavailable" || !fallback) return [{ type: "tool.checked", callId, verdict }];
  return [{ type: "tool.replaced", callId, tool: fallback.spec.name, error: verdict.problem }];
}

/** Asks the hook, the schema, the breaker and the approval function. If any of them throws, the call does not run. */
export async function verdictOn(session: Session, call: CallState): Promise<Verdict> {
  const tool = toolOf(session, call);
  const { name } = tool.spec;
  const refuse = async (code: "invalid_input" | "denied" | "unavailable", problem: string): Promise<Verdict> => ({
    ok: false,
    code,
    problem: await redactText(session, problem),
  });
  try {
    const { beforeTool } = session.agent.options.hooks ?? {};
    const hooked = await beforeTool?.(
      { id: call.call.id, tool: name, input: cloneJson(call.input) },
      hookContext(session),
    );
    if (hooked && "deny" in hooked) return await refuse("denied", `${name} was not allowed to run: ${hooked.deny}`);
    // Once a call has been checked, a person may have seen its arguments.
    const input = hooked && !call.verdict ? cloneJson(hooked.input) : undefined;
    const prepared = await prepareInput(session, tool, input ?? call.input);
    if (!prepared.ok) return await refuse("invalid_input", `Invalid arguments for ${name}: ${prepared.problem}`);
    const refusal = tool.breaker?.refusal(call.call.key);
    if (refusal) return await refuse("unavailable", `${name} did not run: ${refusal}.`);
    const { run, taint } = session.journal.thread;
    const sources = run.asking ? taint : (run.steps?.last.taint ?? taint);
    const needsApproval = await traced(session, call, () =>
      tool.needsApproval?.(prepared.value, { tainted: sources.length > 0, sources }),
    );
    // A host that a person allowed for fetching must not let a write through.
    const declared = tool.spec.effect === "fetch" ? tool.address?.(prepared.value) : undefined;
    const address = declared && (await redactText(session, declared));
    return { ok: true, input, address, needsApproval: tool.needsApproval && needsApproval !== false };
  } catch (error) {
    return refuse("invalid_input", `${name} did not run, because checking the call failed: ${messageOf(error)}`);
  }
}

export async function askApproval(
  session: Session,
  { call, request }: { readonly call: CallState; readonly request: ApprovalRequest },
  signal: AbortSignal,
): Promise<NewEvent[]> {
  const tool = toolOf(session, call);
  const callId = call.call.id;
  if (!tool.preview) return [{ type: "approval.requested", callId, ...request }];
  const prepared = await prepareInput(session, tool, call.input);
  const execution = prepared.ok && (await executeCall(session, call, rehearsalOf(tool), prepared.value, signal));
  const returned = execution && execution.end === "returned" ? execution : undefined;
  const observation = returned?.outcome.observation;
  // The tool has said that it would refuse these arguments, so nobody need be troubled.
  if (returned && observation?.ok === false && observation.code === "failed" && !returned.transient) {
    return [{ type: "tool.finished", ...(await screenResult(session, call, returned.outcome)) }];
  }
  const preview = observation?.ok
    ? observationText(observation)
    : `No preview: ${observation?.error ?? "it took too long."}`;
  return [{ type: "approval.requested", callId, ...request, preview: await redactText(session, preview) }];
}
