import { isInStep, isOffered } from "./policy/approval.ts";
import type { RunningThread } from "./state.ts";
import type { ToolSpec } from "./tool-spec.ts";

/** The deferred tools that the model may find and call in the step in hand. */
export function findableTools({ config, run }: RunningThread): ToolSpec[] {
  const { control } = run.asking ?? run.step ?? {};
  return (config?.tools ?? []).filter(
    (spec) => spec.deferred && isOffered(spec, run.policy) && isInStep(spec.name, control),
  );
}
