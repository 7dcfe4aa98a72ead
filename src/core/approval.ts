import type { ApprovalRequest, Premise, RunPolicy } from "./events.ts";
import type { RunningThread } from "./fold.ts";
import { type Failure, failure, READ_RESULT_TOOL } from "./observation.ts";
import { type CallState, specOf, type ThreadState } from "./state.ts";
import { isGivenAddress, type TaintSource, taintedValues } from "./taint.ts";
import type { ToolSpec } from "./tool.ts";

export function isOffered(spec: ToolSpec, policy: RunPolicy): boolean {
  const listed = policy.allowTools?.includes(spec.name) !== false || spec.name === READ_RESULT_TOOL;
  return listed && spec.kind !== "fallback" && !isBarred(spec, policy);
}

/** A sub-agent inherits read-only mode, so it may run even when some of its tools write. */
function isBarred(spec: ToolSpec, policy: RunPolicy): boolean {
  return policy.readOnly === true && spec.effect === "write" && spec.kind !== "agent";
}

/** Why a call may not run at all, whatever its arguments and whoever would approve. */
export function refusalOf(thread: RunningThread, call: Pick<CallState, "tool" | "call">): Failure | undefined {
  const { policy, rehearsed } = thread.run;
  const specs = thread.config?.tools ?? [];
  const asked = specs.find(({ name }) => name === call.call.tool);
  const spec = specs.find(({ name }) => name === call.tool);
  if (!asked || !spec || !isOffered(asked, policy) || isBarred(spec, policy)) {
    const names = specs.filter((each) => isOffered(each, policy)).map(({ name }) => name);
    const hint = names.length > 0 ? `The tools are: ${names.join(", ")}.` : "There are no tools. Answer directly.";
    return spec && asked?.kind !== "fallback"
      ? failure(call.tool, "not_allowed", `${call.tool} is not allowed in this run, and did not run.`, hint)
      : failure(call.tool, "unknown_tool", `There is no tool named ${JSON.stringify(call.tool)}.`, hint);
  }
  const missing = spec.requires?.filter((name) => !thread.succeeded.includes(name) && !rehearsed.includes(name));
  if (!missing?.length) return undefined;
  const error = `${call.tool} did not run: ${missing.join(" and ")} must succeed first.`;
  return failure(call.tool, "out_of_order", error, `Call ${missing[0]}, read its result, then try again.`);
}

/** Whether a checked call may run before the reply that holds it is complete: only what nobody would need to undo. */
export function mayStartEarly(thread: RunningThread, call: CallState): boolean {
  const spec = specOf(thread, call.tool);
  if (spec?.effect !== "read" || spec.kind || thread.run.asking?.last !== false) return false;
  return !call.problem && !refusalOf(thread, call) && !approvalNeeded(thread, spec, call, thread.taint);
}

/** What to ask a person before a checked call runs; undefined when nobody need be asked. */
export function approvalNeeded(
  thread: RunningThread,
  spec: ToolSpec,
  call: Pick<CallState, "input" | "approved" | "verdict" | "changed">,
  taint: readonly TaintSource[],
): ApprovalRequest | undefined {
  if (call.approved || !call.verdict?.ok) return undefined;
  const { address, needsApproval } = call.verdict;
  const { changed } = call;
  const why = changed
    ? reasonToAskAgain(changed)
    : reasonToAsk(thread, spec, { address, needsApproval, tainted: taint.length > 0 });
  if (!why) return undefined;
  if (taint.length === 0) return { why, address, changed };
  return { why, address, changed, taintedBy: taint, taintedValues: taintedValues(thread.evidence, call.input) };
}

const PREMISES: Readonly<Record<Premise, string>> = {
  input: "what the tool would be given",
  preview: "its preview",
  approver: "who may approve it",
};

function reasonToAskAgain(changed: readonly Premise[]): string {
  const what = changed.map((premise) => PREMISES[premise]).join(" and ");
  return `This call was approved, but ${what} changed after it was shown. Look at it again.`;
}

function reasonToAsk(
  thread: RunningThread,
  spec: ToolSpec,
  { address, needsApproval, tainted }: { address?: string; needsApproval?: boolean; tainted: boolean },
): string | undefined {
  const { policy } = thread.run;
  // A sub-agent's writes ask for themselves, under the same policy.
  const writes = spec.effect === "write" && spec.kind !== "agent";
  if (writes && policy.dryRun) return undefined;
  if (thread.allowedTools.includes(spec.name)) return undefined;
  if (writes && (thread.forked || policy.confirmWrites)) return "Every write in a fork asks first.";
  switch (spec.approval) {
    case "never":
      return undefined;
    case "always":
      return isAllowedHost(thread.allowedHosts, address) ? undefined : `${spec.name} always asks first.`;
    case "function":
      return needsApproval === false ? undefined : `The approval rule of ${spec.name} asks for these arguments.`;
    case "unless-tainted":
      if (!tainted) return undefined;
      if (spec.effect !== "fetch" || address === undefined) return "The thread has read untrusted text.";
      return isKnownAddress(thread, address)
        ? undefined
        : "The thread has read untrusted text, and the model composed this address itself.";
  }
}

function isKnownAddress(thread: ThreadState, address: string): boolean {
  const hosts = [...(thread.config?.allowHosts ?? []), ...thread.allowedHosts];
  return isAllowedHost(hosts, address) || isGivenAddress(thread.evidence, address);
}

function isAllowedHost(patterns: readonly string[], address: string | undefined): boolean {
  const host = hostOf(address);
  if (!host) return false;
  return patterns.some((pattern) =>
    pattern.startsWith("*.") ? host.endsWith(pattern.slice(1).toLowerCase()) : host === pattern.toLowerCase(),
  );
}

/** With its port, when that is not the scheme's own. A wildcard is no host, or granting it would cover many. */
export function hostOf(address: string | undefined): string | undefined {
  const host = address !== undefined && URL.canParse(address) ? new URL(address).host : "";
  return host && !host.includes("*") ? host : undefined;
}
