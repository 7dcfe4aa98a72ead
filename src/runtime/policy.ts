import { type RunPolicy, type Tool, UsageError } from "../core/index.ts";
import { isSubagent } from "./call/delegation.ts";
import { partsOfRule } from "./call/rules.ts";
import type { ResolvedAgent } from "./config.ts";
import { handoffTargets } from "./handoff.ts";
import type { StartOptions } from "./options.ts";

/** What a run's options allow it. A switch that is "true" or 1 would otherwise read as off, and let the writes through. */
export function policyOf(agent: ResolvedAgent, options: StartOptions): RunPolicy | undefined {
  const { allowTools, readOnly, dryRun, autoApprove, background } = options;
  for (const [name, value] of Object.entries({ readOnly, dryRun, background })) {
    if (value !== undefined && typeof value !== "boolean") throw new UsageError(`${name} must be true or false.`);
  }
  for (const [name, value] of Object.entries({ allowTools, autoApprove })) {
    if (value === undefined || (Array.isArray(value) && value.every((each) => typeof each === "string"))) continue;
    throw new UsageError(`${name} must be a list of names.`);
  }
  const unknown = allowTools?.find((name) => !toolsOnThread(agent).some(({ spec }) => spec.name === name));
  if (unknown !== undefined) throw new UsageError(`allowTools names ${unknown}, which is not one of the tools.`);
  for (const rule of autoApprove ?? []) checkRule(agent, rule);
  return allowTools || readOnly || dryRun || autoApprove?.length
    ? { allowTools, readOnly, dryRun, autoApprove }
    : undefined;
}

/** A rule that can never match would leave a job waiting with nobody there. */
function checkRule(agent: ResolvedAgent, rule: string): void {
  const { tool: name, glob } = partsOfRule(rule);
  const named = toolsAtAnyDepth(agent).filter(({ spec }) => spec.name === name);
  if (named.length === 0) throw new UsageError(`autoApprove names ${name}, which is not one of the tools.`);
  if (glob === undefined) return;
  if (!named.some(({ paths }) => paths)) {
    throw new UsageError(
      `The rule ${rule} has a glob, and ${name} does not say which paths it touches. Give the tool \`paths\`.`,
    );
  }
  if (/^$|^[!/~]|^[A-Za-z]:|(?:^|\/)\.\.(?:\/|$)/.test(glob)) {
    throw new UsageError(`The glob of ${rule} must be a pattern from the tool's root, such as ${name}:reports/**.`);
  }
}

/** The agent's own, and those of every agent that it can hand to. */
export function toolsOnThread(agent: ResolvedAgent): Tool[] {
  return [...handoffTargets(agent.options).keys()].flatMap((name) => [
    ...(agent.handedTo(name)?.toolbox.values() ?? []),
  ]);
}

function toolsAtAnyDepth(agent: ResolvedAgent): Tool[] {
  return toolsOnThread(agent).flatMap((tool) => (isSubagent(tool) ? [tool, ...toolsAtAnyDepth(tool.agent)] : tool));
}
