import { AssertionError } from "node:assert";
import type { Recording, ReplayOptions } from "../inspect/replay/replay.ts";
import type { Agent } from "../runtime/agent.ts";

/** A file from `glassloop export` as a regression test, under any test runner. Rejects with the first difference. */
export async function assertReplays<Output, Context>(
  agent: Agent<Output, Context>,
  recording: Recording,
  options?: ReplayOptions,
): Promise<void> {
  const { replay } = await import("../inspect/replay/replay.ts");
  const { passed, unchecked, report } = await replay(agent, recording, options);
  if (!passed || unchecked.length > 0) throw new AssertionError({ message: report, stackStartFn: assertReplays });
}
