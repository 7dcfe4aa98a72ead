import { type CallState, cloneJson, messageOf, type NewEvent, type Verdict } from "../../core/index.ts";
import { isGivenOnThread } from "../evidence.ts";
import { checkedChange } from "../known-options.ts";
import { redactText, runContext, type Session } from "../session.ts";
import { changedPremises } from "./approve.ts";
import { prepareInput, toolOf, traced } from "./execute.ts";

export async function checkCall(session: Session, call: CallState, controller: AbortController): Promise<NewEvent[]> {
  const callId = call.call.id;
  const early = call.verdict || call.tool !== call.call.tool ? undefined : session.earlyStarts.get(callId);
  const verdict = await (early?.verdict ?? verdictOn(session, call));
  const changed = verdict.ok && call.approved && (await changedPremises(session, call, verdict, controller.signal));
  if (changed) return [{ type: "tool.checked", callId, verdict: { ...verdict, changed } }];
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
    const hooked = checkedChange(
      "beforeTool",
      await beforeTool?.({ id: call.call.id, tool: name, input: cloneJson(call.input) }, runContext(session)),
    );
    if (hooked && "deny" in hooked) return await refuse("denied", `${name} was not allowed to run: ${hooked.deny}`);
    // Once a call has been checked, a person may have seen its arguments.
    const input = hooked && !call.verdict ? cloneJson(hooked.input) : undefined;
    const prepared = await prepareInput(session, { ...call, input: input ?? call.input });
    if (!prepared.ok) return await refuse("invalid_input", `Invalid arguments for ${name}: ${prepared.problem}`);
    // A call that is half done is let through, or its children's work would be lost.
    const refusal = call.children.length === 0 && tool.breaker?.refusal(call.call.key);
    if (refusal) return await refuse("unavailable", `${name} did not run: ${refusal}.`);
    const sources = call.taint;
    const needsApproval = await traced(session, call, () =>
      tool.needsApproval?.(prepared.value, { tainted: sources.length > 0, sources, ...runContext(session) }),
    );
    // A host that a person allowed for fetching must not let a write through.
    const declared = tool.spec.effect === "fetch" ? tool.address?.(prepared.value) : undefined;
    const address = declared && (await redactText(session, declared));
    const addressGiven =
      (address && sources.length > 0 && (await isGivenOnThread(session.journal, address))) || undefined;
    const asks = {
      needsApproval: tool.needsApproval && needsApproval !== false,
      mustAsk: (tool.mustAsk && (await tool.mustAsk(prepared.value))) || undefined,
    };
    return { ok: true, input, address, addressGiven, ...asks };
  } catch (error) {
    return refuse("invalid_input", `${name} did not run, because checking the call failed: ${messageOf(error)}`);
  }
}
