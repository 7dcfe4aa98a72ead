import type { CallState } from "../calls/state.ts";
import type { ApprovalRequest, Premise, RunPolicy, StepControl, Verdict } from "../events.ts";
import { type Failure, failure, READ_RESULT_TOOL } from "../observation.ts";
import { type RunningThread, specOf, type ThreadState } from "../state.ts";
import { SEARCH_TOOLS, type ToolSpec } from "../tool-spec.ts";

export function isOffered(spec: ToolSpec, policy: RunPolicy): boolean {
  return !isHidden(spec) && isAllowed(spec, policy);
}

/** Whether the step in hand lets the model call a tool. A result that was cut can be read on beside any other. */
export function isInStep(name: string, control: StepControl | undefined): boolean {
  const { tools } = control ?? {};
  return !tools || tools.includes(name) || (name === READ_RESULT_TOOL && tools.length > 0);
}

function isHidden({ hidden, kind }: ToolSpec): boolean {
  return hidden === true || kind === "fallback";
}

function isAllowed(spec: ToolSpec, policy: RunPolicy): boolean {
  const listed =
    policy.allowTools?.includes(spec.name) !== false || spec.name === READ_RESULT_TOOL || spec.forDeferred === true;
  return listed && !isBarred(spec, policy);
}

function isBarred(spec: ToolSpec, policy: RunPolicy): boolean {
  return policy.readOnly === true && writesItself(spec);
}

/** The first release wrote a sub-agent as a write when one of its tools was. */
export function writesItself(spec: ToolSpec | undefined): boolean {
  return spec?.effect === "write" && spec.kind !== "agent";
}

/** Why a call may not run at all, whatever its arguments and whoever would approve. */
export function refusalOf(thread: RunningThread, { call, tool, parentId }: CallState): Failure | undefined {
  const { policy, previewed } = thread.run;
  const [asked, spec] = [specOf(thread, call.tool), specOf(thread, tool)];
  const hint = (): string | undefined => (parentId ? undefined : toolsOnOffer(thread));
  if (!asked || !spec || (isHidden(asked) && !parentId)) {
    return failure(tool, "unknown_tool", `There is no tool named ${JSON.stringify(tool)}.`, hint());
  }
  if (!isAllowed(asked, policy) || isBarred(spec, policy)) {
    return failure(tool, "not_allowed", `${tool} is not allowed in this run, and did not run.`, hint());
  }
  const { control } = thread.run.asking ?? thread.run.step ?? {};
  if (!parentId && (control?.toolChoice === "none" || !(asked.forDeferred || isInStep(call.tool, control)))) {
    return failure(tool, "not_allowed", `${tool} was not on offer in this step, and did not run.`);
  }
  const missing = spec.requires?.filter((name) => !thread.succeeded.includes(name) && !previewed.includes(name));
  if (!missing?.length) return undefined;
  const error = `${tool} did not run: ${missing.join(" and ")} must succeed first.`;
  return failure(tool, "out_of_order", error, `Call ${missing[0]}, read its result, then try again.`);
}

function toolsOnOffer({ config, run }: RunningThread): string {
  const offered = (config?.tools ?? []).filter((each) => isOffered(each, run.policy));
  if (offered.some(({ deferred }) => deferred)) return `Find the tool that you need with ${SEARCH_TOOLS}.`;
  const names = offered.filter(({ forDeferred }) => !forDeferred).map(({ name }) => name);
  return names.length > 0 ? `The tools are: ${names.join(", ")}.` : "There are no tools. Answer directly.";
}

/** Whether a checked call may run before the reply that holds it is complete: only what nobody would need to undo. */
export function mayStartEarly(thread: RunningThread, call: CallState): boolean {
  const spec = specOf(thread, call.tool);
  if (spec?.effect !== "read" || spec.kind || spec.uses || spec.handsTo || thread.run.asking?.last !== false)
    return false;
  return !call.problem && !refusalOf(thread, call) && !approvalNeeded(thread, spec, call);
}

/** What to ask a person before a checked call runs; undefined when nobody need be asked. */
export function approvalNeeded(thread: RunningThread, spec: ToolSpec, call: CallState): ApprovalRequest | undefined {
  const { approved, verdict, changed, taint } = call;
  if (approved || !verdict?.ok) return undefined;
  const code = changed ? "changed" : reasonToAsk(thread, spec, verdict, taint.length > 0);
  if (!code) return undefined;
  const request = { why: whyOf(code, spec.name, changed), code, address: verdict.address, changed };
  return taint.length > 0 ? { ...request, taintedBy: taint } : request;
}

type AskCode = NonNullable<ApprovalRequest["code"]>;

function reasonToAsk(
  thread: RunningThread,
  spec: ToolSpec,
  { address, addressGiven, needsApproval, mustAsk }: Verdict & { readonly ok: true },
  tainted: boolean,
): AskCode | undefined {
  const { policy } = thread.run;
  if (writesItself(spec) && policy.dryRun) return undefined;
  if (mustAsk) return "instructions";
  if (policy.confirmTools?.includes(spec.name)) return "repeat";
  if (thread.allowedTools.includes(spec.name)) return undefined;
  if (writesItself(spec) && (thread.forked || policy.confirmWrites)) return "fork";
  switch (spec.approval) {
    case "never":
      return undefined;
    case "always":
      return isAllowedHost(thread.allowedHosts, address) ? undefined : "always";
    case "function":
      return needsApproval === false ? undefined : "rule";
    case "unless-tainted":
      if (!tainted) return undefined;
      if (spec.effect !== "fetch" || address === undefined) return "tainted";
      return addressGiven || isKnownHost(thread, address) ? undefined : "composed_address";
  }
}

const PREMISES: Readonly<Record<Premise, string>> = {
  input: "what the tool would be given",
  preview: "its preview",
  approver: "who may approve it",
};

function whyOf(code: AskCode, tool: string, changed: readonly Premise[] = []): string {
  const what = changed.map((premise) => PREMISES[premise]).join(" and ");
  return {
    always: `${tool} always asks first.`,
    rule: `The approval rule of ${tool} asks for these arguments.`,
    tainted: "The thread has read untrusted text.",
    composed_address: "The thread has read untrusted text, and the model composed this address itself.",
    instructions: "This would change the project's instructions, which later runs take for your words.",
    fork: "Every write in a fork asks first.",
    repeat: `${tool} ran in a turn that was taken back, and what it did still stands. This would run it again.`,
    changed: `This call was approved, but ${what} changed after it was shown. Look at it again.`,
  }[code];
}

function isKnownHost({ config, allowedHosts }: ThreadState, address: string): boolean {
  return isAllowedHost([...(config?.allowHosts ?? []), ...allowedHosts], address);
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
