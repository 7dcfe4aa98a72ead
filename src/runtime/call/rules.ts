import type { CallState } from "../../core/index.ts";
import type { Session } from "../session.ts";
import { prepareInput, toolOf, traced } from "./execute.ts";

/** "write_file:reports/**" is a tool and a glob. */
export function partsOfRule(rule: string): { readonly tool: string; readonly glob?: string } {
  const at = rule.indexOf(":");
  return at < 0 ? { tool: rule } : { tool: rule.slice(0, at), glob: rule.slice(at + 1) };
}

/** The run's `autoApprove` rule that covers a call just now, if one does. */
export async function ruleFor(session: Session, call: CallState): Promise<string | undefined> {
  for (const rule of session.journal.thread.run.policy.autoApprove ?? []) {
    const { tool, glob } = partsOfRule(rule);
    if (tool === call.tool && (glob === undefined || (await pathsMatch(session, call, glob)))) return rule;
  }
  return undefined;
}

/** A wildcard matches no name that starts with a dot, so `**` does not reach `.git` or `.github`. */
async function pathsMatch(session: Session, call: CallState, glob: string): Promise<boolean> {
  const { default: picomatch } = await import("picomatch");
  const matches = picomatch(glob, { nonegate: true });
  try {
    const input = await prepareInput(session, call);
    const paths = (input.ok && (await traced(session, call, () => toolOf(session, call).paths?.(input.value)))) || [];
    return paths.length > 0 && paths.every((path) => !path.split(/[\\/]/).includes("..") && matches(path));
  } catch {
    // A person is asked instead, and the preview shows them what is wrong.
    return false;
  }
}
