import {
  type CallState,
  cloneJson,
  type JsonObject,
  messageOf,
  type Tool,
  type ToolContext,
  type Validation,
} from "../../core/index.ts";
import { type Execution, execute, type OnRetry } from "../../tools/execute.ts";
import { asCall } from "../../tools/stray-errors.ts";
import { hookContext, redactText, type Session, warn } from "../session.ts";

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
  const findHidden = session.redactor.locate;
  return { ...hookContext(session), signal, callId: call.id, idempotencyKey: call.key, findHidden };
}

/** The value that the tool's functions are given. It is a copy, so no tool can change the history. */
export async function prepareInput({ secrets }: Session, tool: Tool, input: JsonObject): Promise<Validation<unknown>> {
  const { input: real, hidden } = await secrets.reveal(input, tool.restoreRedacted);
  const [placeholder] = tool.spec.effect === "write" && tool.spec.kind !== "agent" ? hidden : [];
  if (!placeholder) return tool.validate(cloneJson(real));
  return {
    ok: false,
    problem: `${placeholder} stands for a hidden value that this tool may not have here, and would be written in its place. Leave that part as it is`,
  };
}
